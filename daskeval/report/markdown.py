"""A result as Markdown that is fit for a pull request.

Backslashes do not stop GitHub from acting on a mention, a link or an issue's number, but a code span does. So every
word goes in one, unless it is plainly a word or a number.
"""

import re
from collections.abc import Iterable, Sequence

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
_BETWEEN_WORDS = re.compile(r"(?<![<>=]) (?![<>=])")  # a comparison stays in one piece
_LIST_MARKER = re.compile(r"\d+[.)]")
_CLOSING_MARKS = ".,;:"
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
    totals = [table for table in digest.totals if table.rows]
    repeated = 1 if len(totals) > 1 else 0  # the comparisons repeat the first table's values
    blocks += map(_table, [*digest.grounds, *totals[repeated:]])
    folded = [*totals[:repeated], *digest.details]
    summary = _within(_MOST_BYTES, blocks)
    details = _within(_MOST_BYTES - len(summary.encode()), map(_table, folded))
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
    name = printable(cell.text).strip()
    text = name if all(map(_PLAIN.fullmatch, name.split(" "))) else _code(name)
    if text and cell.tone in _STRONG_TONES:
        text = f"**{text}**"
    indent = "&emsp;" if cell.text.startswith(" ") else ""
    return indent + text


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_text(text)}" for text in texts)


def _text(text: str) -> str:
    """Write prose so that it shows as it is, and does nothing."""
    words: list[str] = []
    for word in _BETWEEN_WORDS.split(printable(text).strip()):
        starts_list = not words and _LIST_MARKER.fullmatch(word)
        if starts_list or not _PLAIN.fullmatch(word):
            core = word.rstrip(_CLOSING_MARKS) or word
            words.append(_code(core) + word[len(core) :])
        else:
            words.append(word)
    return " ".join(words)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return fence + padding + text + padding + fence
