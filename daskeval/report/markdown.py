"""A result as Markdown that is fit for a pull request.

Backslashes do not stop GitHub from acting on a mention, a link or an issue's number, but a code span does. So every
word goes in one, unless it is plainly a word or a number.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from daskeval.report.digest import EXCERPT, digest_of
from daskeval.report.facts import Reportable, facts_of
from daskeval.report.tables.table import ReportTable, TableCell
from daskeval.report.text import counted, printable

_MOST_BYTES = 60_000  # a comment on GitHub holds 65,536 characters
_MOST_METRICS = 6
_LONGEST_NAME = 80
_WORD = r"[^\W\d_]+(?:[-'/][^\W\d_]+)*"
_NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?%?"
_PLAIN = re.compile(rf"[(']?(?:{_WORD}|{_NUMBER})[)']?[.,;:]?|")
_LIST_MARKER = re.compile(r"\d+[.)]")
_CLOSING_MARKS = (".", ",", ";", ":")
_STRONG_TONES = ("bad", "strong")


def as_markdown(result: Reportable) -> str:
    """The conclusion comes first, and the details are folded away."""
    facts = facts_of(result)
    digest = digest_of(result, _MOST_METRICS)
    blocks = [f"### {_text(facts.title)}"]
    if digest.decision is not None:
        blocks.append(f"**{digest.decision.word}:** {_text(digest.decision.line)}")
    blocks += map(_text, [*digest.conclusions, f"{facts.extent}."])
    blocks.append(_bullets(facts.first_remarks(EXCERPT)))
    blocks += map(_table, [*digest.grounds, *digest.totals])
    summary = _within(_MOST_BYTES, blocks)
    details = _within(_MOST_BYTES - len(summary.encode()), map(_table, digest.details))
    if not details:
        return f"{summary}\n"
    return f"{summary}\n\n<details><summary>More tables</summary>\n\n{details}\n\n</details>\n"


def _within(room: int, blocks: Iterable[str]) -> str:
    """Join those of the blocks that fit in so many bytes, and say if any did not."""
    kept = []
    left_out = 0
    for block in filter(None, blocks):
        size = len(f"{block}\n\n".encode())
        if size <= room:
            kept.append(block)
            room -= size
        else:
            left_out += 1
    if left_out:
        kept.append(f"There is no room for {counted(left_out, 'more table')}. `--output` writes a page with them.")
    return "\n\n".join(kept)


def _table(table: ReportTable) -> str:
    if not table.rows:
        return ""
    lines = [
        _line(_text(column.name) for column in table.columns),
        _line(":--" if column.is_text else "--:" for column in table.columns),
        *(_line(map(_cell, row)) for row in table.with_names_within(_LONGEST_NAME).rows),
    ]
    notes = _bullets(list(filter(None, [table.order, *table.notes])))
    return "\n\n".join(filter(None, [f"#### {_text(table.title)}", "\n".join(lines), notes]))


def _line(cells: Iterable[str]) -> str:
    """A bar would end its cell, even within a code span."""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _cell(cell: TableCell) -> str:
    text = _text(cell.text)
    if text and cell.tone in _STRONG_TONES:
        text = f"**{text}**"
    indent = "&emsp;" if cell.text.startswith(" ") else ""
    return indent + text


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_text(text)}" for text in texts)


def _text(text: str) -> str:
    """Write text so that it shows as it is, and does nothing."""
    words = printable(text).strip().split(" ")
    parts = []
    for is_plain, run in groupby(enumerate(words), _is_plain):
        phrase = " ".join(word for _, word in run)
        parts.append(phrase if is_plain else _code(phrase))
    return " ".join(parts)


def _is_plain(numbered: tuple[int, str]) -> bool:
    position, word = numbered
    starts_list = position == 0 and _LIST_MARKER.fullmatch(word)
    return not starts_list and _PLAIN.fullmatch(word) is not None


def _code(phrase: str) -> str:
    """Put a phrase in a code span, but for the punctuation that closes it."""
    code = phrase[:-1] if len(phrase) > 1 and phrase.endswith(_CLOSING_MARKS) else phrase
    fence = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
    padding = " " if "`" in code else ""
    return fence + padding + code + padding + fence + phrase[len(code) :]
