"""Blocks of rows as they are stored, before they are converted to batches."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.values.buffers import taken
from daskeval.sources.values.faults import BadValue

T = TypeVar("T")

BATCH_ROWS = 1 << 19  # enough to hide the Python around a batch, and few enough to stay in the processor's cache
BATCH_VALUES = 1 << 21  # the same, for rows that are wide
FEW_ROWS = 1 << 13  # below this, the Python around an array costs more than its rows
_ROWS_PER_ARRAY = 1 << 15  # at which that Python is a small part of the work
_MOST_VALUES = 1 << 23


class Notation(NamedTuple):
    """How a delimited file writes its numbers. It decides only cells like `1,234`, which can be read in two ways."""

    mark: str = "."  # the decimal mark that is expected
    holds_numbers: bool = False  # known of a joined column, from its table's first rows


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
    origin: str = ""  # for messages
    made: Mapping[str, Notation | None] = field(default_factory=dict)  # the columns that steps have added

    def notation_of(self, name: str) -> Notation | None:
        """Return None but for a delimited file's cells. A dictionary among those is a folder key."""
        if name in self.made:
            return self.made[name]
        if self.notation is None or pa.types.is_dictionary(self.arrays[name].type):
            return None
        return self.notation

    def read(self, name: str, reader: Callable[[pa.Array, Notation | None], T]) -> T:
        """Apply a reader to a column, and add the file, the line and the column to any complaint."""
        array = self.arrays[name]
        try:
            return reader(array, self.notation_of(name))
        except BadValue as bad:
            line = self.line_of(name, bad.cell) if self.line_of and bad.cell and name not in self.made else None
            place = f"{self.origin}, line {line:,}" if line else self.origin
            raise InputError(f"{place}: column {name!r} {bad}") from None
        except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
            raise InputError(f"{self.origin}: column {name!r} ({array.type}) cannot be read: {error}") from None

    def with_columns(self, arrays: Mapping[str, pa.Array], notations: Mapping[str, Notation] | None = None) -> "Block":
        """Add or replace some columns. Their values have types, but for those that are given a notation."""
        made = {name: notations.get(name) if notations else None for name in arrays}
        return replace(self, arrays={**self.arrays, **arrays}, made={**self.made, **made})

    def only(self, names: Iterable[str]) -> "Block":
        return replace(self, arrays={name: self.arrays[name] for name in names})

    def taken(self, rows: np.ndarray) -> "Block":
        """Keep the rows at these places."""
        return replace(self, rows=len(rows), arrays={name: taken(array, rows) for name, array in self.arrays.items()})


def for_each_file(make: Callable[[], T]) -> Callable[[Block], T]:
    """Keep one reader for the blocks of a file. That one file puts days before months says nothing of the next."""
    make_once = lru_cache(1)(lambda _origin: make())
    return lambda block: make_once(block.origin)


def batch_rows(values_per_row: float, columns: int = 1) -> int:
    """Choose how many rows a batch should have. Many columns get more values, to spread the cost of each array."""
    values = max(BATCH_VALUES, columns * _ROWS_PER_ARRAY)
    rows = int(min(values, _MOST_VALUES) / max(values_per_row, 1))
    return max(1, min(rows, BATCH_ROWS))
