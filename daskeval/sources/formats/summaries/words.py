"""The words that label rows of totals and averages. The patterns serve both Python and Arrow."""

_GAP = r"[ -/:-@\[-`{-~：]"
_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|le|al|ux)(?: général| general| geral)?|sum(?:me|ma|a)?|somme|gesamt[a-z]*"
    r"|zwischensumme|insgesamt|итого|всего|[合总總総小][计計]|합계|Σ"
)
_MEAN = r"average|avg|mean|overall|mittelwert|moyenne|平均值?"
IS_TOTAL = rf"(?i)^{_GAP}*(?:{_TOTAL}){_GAP}*(?:\(.*\){_GAP}*)?$"
SAYS_TOTAL, SAYS_MEAN = (rf"(?i)^(?:.*{_GAP})?(?:{words})(?:{_GAP}.*)?$" for words in (_TOTAL, _MEAN))
IS_SUMMARY = (
    rf"(?i)^{_GAP}*(?:grand )?(?:{_TOTAL}|{_MEAN}|median|all|count|min|max|std)(?:{_GAP}.*)?$|^.* total{_GAP}*$"
)
# Three bytes of each word, by which a whole file can be searched quickly.
TOTAL_STEMS = (b"ota", b"sum", b"omm", b"amt", "го".encode()[1:], *(sign.encode() for sign in "计計계"))
MEAN_STEMS = (b"era", b"mea", "均".encode())
