"""Numbers written as text, with either decimal mark. One that can be read in two ways is refused."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.blocks import BadNotation, BadValue
from daskeval.sources.values.buffers import flags, from_texts
from daskeval.sources.values.numbers import parse_plain
from daskeval.sources.values.spelling import MISSING

_OTHER = {".": ",", ",": "."}
_NUMERAL = r"^(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _either_way(mark: str) -> str:
    """1,234 is a little over one, or over a thousand."""
    return rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}%?$"


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}{_SPACERS}]\d{{3}})+([{mark}]\d*)?%?$"


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _first(cells: pa.Array, where: pa.Array) -> str | None:
    chosen = flags(where)
    return cells[int(chosen.argmax())].as_py() if chosen.any() else None


def decimal_marks(cells: pa.Array) -> dict[str, str]:
    """Each decimal mark that some cell proves, with that cell."""
    proofs = {}
    for mark in ".,":
        fits = _matches(cells, rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?%?$|{_grouped(mark)}")
        unsure = _matches(cells, rf"{_either_way('.,')}|^[^.,]*$")
        if proof := _first(cells, pc.and_not(fits, unsure)):
            proofs[mark] = proof
    return proofs


def parse_numerals(cells: pa.Array, expected: str) -> pa.Array:
    """Of cells that are not all plain. `expected` is the decimal mark that their file suggests."""
    written = pc.utf8_trim(cells.cast(pa.string()), ' \t"\N{NO-BREAK SPACE}')
    written = pc.if_else(pc.is_in(written, from_texts(MISSING)), pa.nulls(1, pa.string())[0], written)
    with suppress(pa.ArrowInvalid):
        return parse_plain(written, expected)
    cells = _with_decimal_points(pc.replace_substring(written, "\N{MINUS SIGN}", "-"), expected)
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64())
    for pattern, replacement in ((r" ?%$", "e-2"), ("^(?i)true$", "1"), ("^(?i)false$", "0")):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    if (bad := _first(written, pc.invert(_matches(cells, _NUMERAL)))) is not None:
        raise BadValue(f"holds {bad[:60]!r}, which is not a number. Correct it, or leave it empty if unknown.", bad)
    return cells.cast(pa.float64())


def _with_decimal_points(cells: pa.Array, expected: str) -> pa.Array:
    proofs = decimal_marks(cells)
    if len(proofs) > 1:
        problem = f"has both decimal points ({proofs['.']!r}) and decimal commas ({proofs[',']!r}). Use one of them."
        raise BadNotation(problem, proofs[_OTHER[expected]])
    if not proofs and (unsure := _first(cells, _matches(cells, _either_way(_OTHER[expected])))):
        raise BadNotation(
            f"holds {unsure!r}, where {_OTHER[expected]!r} may mark decimals or thousands. "
            "Save the file with commas between cells, decimal points, and no thousands separators.",
            unsure,
        )
    mark = next(iter(proofs), expected)
    grouped = _matches(cells, _grouped(mark))
    if grouped.true_count:
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, f"[{_OTHER[mark]}{_SPACERS}]", ""), cells)
    return pc.replace_substring(cells, ",", ".") if mark == "," else cells
