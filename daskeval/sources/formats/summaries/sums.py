"""Tests whether the numbers of one row are the sums, or the means, of other rows."""

import math

import numpy as np
import pyarrow.compute as pc

from daskeval.sources.blocks import Notation
from daskeval.sources.formats.cells import read_columns
from daskeval.sources.formats.dialect import Dialect
from daskeval.sources.formats.scanning import PaddedBytes
from daskeval.sources.formats.shapes import Row
from daskeval.sources.values.buffers import from_texts
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.numbers import to_numbers

_FEWEST_TERMS = 2
_MANY_TERMS = 8
_FIRST_CELLS = 8
_ORDINARY_ROWS = 30  # so many show how large a column's numbers get
_OUTLIER_FACTOR = 3


class RowRun:
    """A run is a stretch of consecutive rows, which another row may sum up."""

    def __init__(self, text: bytes, dialect: Dialect, notation: Notation) -> None:
        self._columns = read_columns(PaddedBytes.of(text).buffer, dialect, range(dialect.width), strict=False)
        self._notation = notation

    def __len__(self) -> int:
        return len(self._columns[0])

    def holds_numbers(self, column: int) -> bool:
        return len(self._numbers(column)) >= _FEWEST_TERMS

    def holds(self, column: int, cell: str) -> bool:
        return pc.equal(self._columns[column], from_texts([cell])[0]).true_count > 0

    def is_summed_up_by(self, row: Row, is_mean: bool) -> bool:
        """Tell whether most of a row's numbers, or one with too many digits for chance, are sums or means."""
        pairs = self._beside(row)
        matched = []
        for value, terms in pairs:
            exact = terms.mean() if is_mean else terms.sum()
            if _is_near(value, exact) and (is_precise(value) or value not in terms):
                matched.append(value)
        return 2 * len(matched) > len(pairs) or any(map(is_precise, matched))

    def is_dwarfed_by(self, row: Row) -> bool:
        """Tell whether a number dwarfs its column, as a sum does even if not all of its terms are at hand."""
        return any(
            len(terms) >= _ORDINARY_ROWS and abs(value) > _OUTLIER_FACTOR * np.abs(terms).max() > 0
            for value, terms in self._beside(row)
        )

    def is_outweighed_by(self, row: Row) -> bool:
        """Tell whether a number is at least the sum of its column, so that it may be that of a longer run."""
        return any(terms.min() >= 0 and value >= terms.sum() > terms.max() for value, terms in self._beside(row))

    def has_unnamed_total(self, row: Row, is_odd: bool) -> bool:
        """Tell whether a row holds only sums. Unless it looks odd too, one must be too exact for chance."""
        pairs = [(value, terms) for value, terms in self._beside(row) if np.count_nonzero(terms) >= _FEWEST_TERMS]
        if len(self) <= _FEWEST_TERMS or not pairs:
            return False
        is_exact = any(is_precise(value) and len(terms) >= _MANY_TERMS for value, terms in pairs)
        return (is_odd or is_exact) and all(_is_near(value, terms.sum()) for value, terms in pairs)

    def _beside(self, row: Row) -> list[tuple[float, np.ndarray]]:
        """Pair each number of a row with the numbers that the run has in its column."""
        shown = {column: number_in(cell, self._notation.mark) for column, cell in enumerate(row)}
        pairs = [(value, self._numbers(column)) for column, value in shown.items() if value is not None]
        return [(value, terms) for value, terms in pairs if len(terms) >= _FEWEST_TERMS]

    def _numbers(self, column: int) -> np.ndarray:
        """Return a column's numbers without the missing ones. There are none if it holds anything else."""
        cells = self._columns[column]
        try:
            to_numbers(cells[:_FIRST_CELLS], self._notation)  # failing on every row of a column is slow
            numbers = to_numbers(cells, self._notation)
        except BadValue:
            return np.zeros(0)
        return numbers[np.isfinite(numbers)]


def is_precise(value: float) -> bool:
    """Tell whether a number is a fraction of three digits or more."""
    return value % 1 != 0 and len(str(value).strip("-0.").replace(".", "")) >= 3


def _is_near(shown: float, exact: float) -> bool:
    """Tell whether `shown` is `exact`, perhaps rounded to no fewer than three digits."""
    roundings = [float(f"{exact:.{digits}g}") for digits in range(3, 10)]
    return math.isclose(shown, exact, rel_tol=1e-9) or shown in roundings


def number_in(cell: str, mark: str) -> float | None:
    """Read a cell as a finite number, or return None."""
    if not cell[-1:].isdigit():
        return None
    try:
        value = float(cell.replace(".", "").replace(",", ".") if mark == "," else cell.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
