"""Numbers written as text, with either decimal mark. One that can be read in two ways is refused."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import flags, from_texts
from daskeval.sources.values.faults import BadNotation, BadValue
from daskeval.spelling import NULL_SPELLINGS, SPACERS

OTHER_MARK = {".": ",", ",": "."}

_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_NUMERAL = r"^(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_REWRITES = {r" ?%$": "e-2", "^(?i)true$": "1", "^(?i)false$": "0"}
# By decimal mark, the pattern of a number that has separators between its thousands.
_GROUPED = {
    mark: rf"^[-+]?[1-9]\d{{0,2}}([{other}{SPACERS}]\d{{3}})+([{mark}]\d*)?%?$" for mark, other in OTHER_MARK.items()
}

AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}%?$"
# By decimal mark, the pattern of the numbers that prove it, if they have a point or a comma and are not ambiguous.
PROOFS = {mark: rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?%?$|{_GROUPED[mark]}" for mark in OTHER_MARK}
REMEDY = "Save all files with commas between cells, decimal points, and no thousands separators."


def parse_numerals(cells: pa.Array, notation: Notation) -> pa.Array:
    """Parse a text column as float64. Each step is slower than the last, and is taken only if that one failed."""
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells, notation.mark)
    written = with_nulls(pc.utf8_trim(cells.cast(pa.string()), ' \t"\N{NO-BREAK SPACE}'))
    with suppress(pa.ArrowInvalid):
        return _parse_plain(written, notation.mark)
    cells = _with_decimal_points(pc.replace_substring(written, "\N{MINUS SIGN}", "-"), notation)
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64())
    for pattern, replacement in _REWRITES.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    bad = _first(written, pc.invert(_matches(cells, _NUMERAL)))
    if bad is not None:
        raise BadValue(f"holds {bad[:60]!r}, which is not a number. Correct it, or leave it empty if unknown.", bad)
    return cells.cast(pa.float64())


def with_nulls(cells: pa.Array) -> pa.Array:
    """Replace `NA` and its like by null."""
    return pc.if_else(pc.is_in(cells, from_texts(NULL_SPELLINGS)), pa.nulls(1, pa.string())[0], cells)


def decimal_marks(cells: pa.Array) -> dict[str, str]:
    """Return each decimal mark that some cell proves, with that cell."""
    proves_nothing = _matches(cells, rf"{AMBIGUOUS}|^[^.,]*$")
    proofs = {}
    for mark, pattern in PROOFS.items():
        proof = _first(cells, pc.and_not(_matches(cells, pattern), proves_nothing))
        if proof:
            proofs[mark] = proof
    return proofs


def both_marks(proofs: dict[str, str]) -> str:
    """Say what is wrong with a column that proves both marks."""
    return f"has both decimal points ({proofs['.']!r}) and decimal commas ({proofs[',']!r}). Use one of them."


def first_ambiguous(cells: pa.Array, mark: str) -> str | None:
    """Find a cell like `1,234`, where this mark may stand before decimals or between thousands."""
    return first_matching(cells, AMBIGUOUS.replace("[.,]", f"[{mark}]"))


def first_matching(cells: pa.Array, pattern: str) -> str | None:
    return _first(cells, _matches(cells, pattern))


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _first(cells: pa.Array, where: pa.Array) -> str | None:
    chosen = flags(where)
    return cells[int(chosen.argmax())].as_py() if chosen.any() else None


def _parse_plain(cells: pa.Array, mark: str) -> pa.Array:
    """Raise ArrowInvalid unless every cell is a bare number with this decimal mark."""
    if mark == ",":
        validity, offsets, data = cells.buffers()
        swapped = pa.py_buffer(bytes(data or b"").translate(_SWAP_MARKS))
        cells = pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, swapped], offset=cells.offset)
    return cells.cast(pa.float64())


def _with_decimal_points(cells: pa.Array, notation: Notation) -> pa.Array:
    """Rewrite numbers with a decimal point, and without separators between thousands."""
    unexpected = OTHER_MARK[notation.mark]
    proofs = decimal_marks(cells)
    if len(proofs) > 1:
        raise BadNotation(both_marks(proofs), proofs[unexpected])
    cell = None if proofs else first_ambiguous(cells, unexpected)
    if cell:
        raise BadNotation(f"holds {cell!r}, where {unexpected!r} may mark decimals or thousands. {REMEDY}", cell)
    mark = next(iter(proofs), notation.mark)
    grouped = _matches(cells, _GROUPED[mark])
    if grouped.true_count:
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, f"[{OTHER_MARK[mark]}{SPACERS}]", ""), cells)
    return pc.replace_substring(cells, ",", ".") if mark == "," else cells
