"""Blocks of rows as they are stored, before they are converted to batches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

BATCH_ROWS = 1 << 19  # enough to hide the Python around a batch, and few enough to stay in the processor's cache
BATCH_VALUES = 1 << 21  # the same, for rows that are wide
FEW_ROWS = 1 << 13  # below this, the Python around an array costs more than its rows
_MOST_VALUES = 1 << 23


class Notation(NamedTuple):
    """How a delimited file writes its numbers. It decides only cells like `1,234`, which can be read in two ways."""

    mark: str = "."  # the decimal mark that is expected
    is_assumed: bool = False  # such cells were read with nothing to support the mark, so the other must not turn up
    is_disputed: bool = False  # the run's other files show both marks, and this one neither


@dataclass
class Block:
    """A block holds consecutive rows of the wanted columns, in the types that they were stored in."""

    rows: int
    arrays: dict[str, pa.Array]
    place: int  # the row or byte of the file at which it starts
    notation: Notation | None = None  # None where values have types
    line_of: Callable[[str, str], int | None] | None = None  # finds a column's cell, for a message
    is_text: bool = False  # from a text file, where a column's type may change from block to block
    spans: tuple[tuple[Any, int], ...] = ()  # each File that its rows come from, and how many do

    def notation_of(self, name: str) -> Notation | None:
        """Return None for a folder key, which is the only dictionary beside a delimited file's cells."""
        if self.notation is None or pa.types.is_dictionary(self.arrays[name].type):
            return None
        return self.notation


class BadValue(Exception):
    """A column cannot be read as asked. Whoever knows the file and the column words the InputError."""

    def __init__(self, problem: str, cell: str | None = None) -> None:
        super().__init__(problem)
        self.cell = cell


class BadNotation(BadValue):
    """A column holds numbers or dates, but it is not clear which."""


def batch_rows(values_per_row: float, columns: int = 1) -> int:
    """Choose how many rows a batch should have. Many columns get more values, to spread the cost of each array."""
    values = max(BATCH_VALUES, columns * FEW_ROWS)
    rows = int(min(values, _MOST_VALUES) / max(values_per_row, 1))
    return max(1, min(rows, BATCH_ROWS))
