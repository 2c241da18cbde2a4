"""Blocks to batches: drops the rows that `--where` rejects, and gives each column the kind that was asked for."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import Batch, Column, Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import BadValue, Block, Notation
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain, python_values
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.ids import to_ids
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.times import TimeReader
from daskeval.sources.values.vectors import VectorReader
from daskeval.sources.where import Condition, RowTest

Reader = Callable[[pa.Array, Notation | None], Any]

_EXACT_LIMIT = 2**53  # up to here, a float64 holds every integer
_INTEGER = re.compile(r"[-+]?\d{1,300}", re.ASCII)


def to_raw(array: pa.Array, notation: Notation | None, is_number: bool = False, is_untyped: bool = False) -> pa.Array:
    """Give a column one type in every text file. JSON counts as untyped, since its types change from line to line."""
    if not (notation or is_untyped):
        return array
    if is_number:
        numbers = to_numbers(array, notation)
        _refuse_rounding(array, numbers)
        return from_numpy(numbers.astype(np.float64, copy=False), numbers == numbers)
    codes, values = CategoryReader()(array, notation)
    return from_texts(values).take(from_numpy(codes))


def _refuse_rounding(array: pa.Array, numbers: np.ndarray) -> None:
    """Refuse an integer that lost digits when it was read as one of these floats."""
    large_rows = np.flatnonzero(np.abs(numbers.astype(np.float64, copy=False)) >= _EXACT_LIMIT)
    if not len(large_rows):
        return
    for cell in map(str, python_values(array, large_rows)):
        if _INTEGER.fullmatch(cell) and int(cell) != float(cell):
            raise BadValue(
                f"holds {cell}, which has more digits than a float keeps, though its first rows hold short numbers. "
                "Save the table as Parquet, where the column has a type.",
                cell,
            )


_READERS: dict[Kind, Callable[[], Reader]] = {
    Kind.NUMBER: lambda: to_numbers,
    Kind.VECTOR: VectorReader,
    Kind.CATEGORY: CategoryReader,
    Kind.TIME: TimeReader,
    Kind.ID: lambda: to_ids,
    Kind.RAW: lambda: to_raw,
}


class Converter:
    """Turns blocks into batches. One serves a whole partition, so that codes keep their meaning between files."""

    def __init__(
        self, columns: Sequence[Column], where: Sequence[Condition], raw: Mapping[Column, Reader] | None = None
    ) -> None:
        raw = raw or {}
        self._readers = {column: raw.get(column) or _READERS[column.kind]() for column in columns}
        self._tests = [RowTest(condition) for condition in where]
        self.kinds: dict[str, set[Kind]] = {}  # every column to be read, and what for
        tested = [Column(condition.column, Kind.CATEGORY) for condition in where]
        for column in [*columns, *tested]:
            self.kinds.setdefault(column.name, set()).add(column.kind)
        self._dates = [(column.name, read) for column, read in self._readers.items() if isinstance(read, TimeReader)]
        self._dates += [(test.condition.column, test.times) for test in self._tests if test.times]
        self._rejected = 0  # rows of the file, so far

    def start_file(self) -> None:
        self._rejected = 0
        for _, reader in self._dates:  # that one file puts days before months says nothing of the next
            reader.forget_order()

    def may_join(self, block: Block) -> bool:
        """Tell whether this block would be read alike among those of other files."""
        kinds = (block.arrays[name].type for name, _ in self._dates if name in block.arrays)
        return not any(is_text(getattr(kind, "value_type", kind)) for kind in kinds)

    def __call__(self, block: Block, origin: str, start: int) -> Batch | None:
        """Convert a block, or return None if no row is left. `start` is the position of the file's first row."""
        if not block.rows:
            return None
        arrays = block.arrays
        rows = block.rows
        # Rejected rows take no position, or else hashed folds would move with the size of blocks. Text counts bytes.
        position = start + block.place - (0 if block.is_text else self._rejected)
        if self._tests:
            kept = np.ones(rows, bool)
            for test in self._tests:
                kept &= _applied(test, test.condition.column, arrays, block, origin)
            rows = int(np.count_nonzero(kept))
            self._rejected += block.rows - rows
            if not rows:
                return None
            if rows < block.rows:
                chosen = np.flatnonzero(kept)
                names = {column.name for column in self._readers}
                arrays = {name: _taken(arrays[name], chosen) for name in names}
        columns = {column: _applied(read, column.name, arrays, block, origin) for column, read in self._readers.items()}
        return Batch(rows, columns, origin, position)


def _taken(array: pa.Array, rows: np.ndarray) -> pa.Array:
    if not (pa.types.is_dictionary(array.type) or is_period(array.type)):
        array = plain(array)  # Arrow cannot take rows from views or runs
    return array.take(from_numpy(rows))


def _applied(read: Reader, name: str, arrays: dict[str, pa.Array], block: Block, origin: str) -> Any:
    """Apply a reader to a column, and add the file, the line and the column to any complaint."""
    try:
        return read(arrays[name], block.notation_of(name))
    except BadValue as bad:
        line = block.line_of(name, bad.cell) if block.line_of and bad.cell else None
        place = f"{origin}, line {line:,}" if line else origin
        raise InputError(f"{place}: column {name!r} {bad}") from None
    except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"{origin}: column {name!r} ({arrays[name].type}) cannot be read: {error}") from None
