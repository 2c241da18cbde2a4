"""Blocks to batches: drops the rows that `--where` rejects, and gives each column the kind that was asked for."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import Batch, Column, Kind
from daskeval.errors import InputError
from daskeval.sources.blocks import BadValue, Block, Notation
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.ids import to_ids
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.times import TimeReader
from daskeval.sources.values.vectors import VectorReader
from daskeval.sources.where import Condition, RowTest

Reader = Callable[[pa.Array, Notation | None], Any]


def to_raw(array: pa.Array, notation: Notation | None, is_number: bool = False, is_untyped: bool = False) -> pa.Array:
    """Gives a column one type in every text file. JSON counts as untyped, since its types change from line to line."""
    if not (notation or is_untyped):
        return array
    if is_number:
        numbers = to_numbers(array, notation)
        return from_numpy(numbers.astype(np.float64, copy=False), numbers == numbers)
    codes, values = CategoryReader()(array, notation)
    return from_texts(values).take(from_numpy(codes))


_READERS: dict[Kind, Callable[[], Reader]] = {
    Kind.NUMBER: lambda: to_numbers,
    Kind.VECTOR: VectorReader,
    Kind.CATEGORY: CategoryReader,
    Kind.TIME: TimeReader,
    Kind.ID: lambda: to_ids,
    Kind.RAW: lambda: to_raw,
}


class Converter:
    """Serves all the blocks of one pack, so that codes keep their meaning from file to file."""

    def __init__(
        self, columns: Sequence[Column], where: Sequence[Condition], raw: Mapping[Column, Reader] | None = None
    ) -> None:
        self._readers = {column: (raw or {}).get(column) or _READERS[column.kind]() for column in columns}
        self._tests = [RowTest(condition) for condition in where]
        self.kinds: dict[str, set[Kind]] = {}  # every column to be read, and what for
        for column in [*columns, *(Column(condition.column, Kind.CATEGORY) for condition in where)]:
            self.kinds.setdefault(column.name, set()).add(column.kind)
        self._dates = [(column.name, read) for column, read in self._readers.items() if isinstance(read, TimeReader)]
        self._dates += [(test.condition.column, test.times) for test in self._tests if test.times]
        self._rejected = 0  # rows of the file, so far

    def start_file(self) -> None:
        self._rejected = 0
        for _, reader in self._dates:  # that one file puts days before months says nothing of the next
            reader.forget_order()

    def may_join(self, block: Block) -> bool:
        """Whether this block would be read alike among those of other files."""
        kinds = (block.arrays[name].type for name, _ in self._dates if name in block.arrays)
        return not any(is_text(getattr(kind, "value_type", kind)) for kind in kinds)

    def __call__(self, block: Block, origin: str, start: int) -> Batch | None:
        """None if no row is left. `start` is the position of the file's first row."""
        if not block.rows:
            return None
        arrays, rows = block.arrays, block.rows
        # Rejected rows take no position, or else hashed folds would move with the size of blocks. Text counts bytes.
        position = start + block.place - (0 if block.is_text else self._rejected)
        if self._tests:
            passed = (_applied(test, test.condition.column, arrays, block, origin) for test in self._tests)
            kept = reduce(np.logical_and, passed)
            rows = int(np.count_nonzero(kept))
            self._rejected += block.rows - rows
            if not rows:
                return None
            if rows < block.rows:
                chosen = np.flatnonzero(kept)
                arrays = {name: _taken(arrays[name], chosen) for name in {column.name for column in self._readers}}
        columns = {column: _applied(read, column.name, arrays, block, origin) for column, read in self._readers.items()}
        return Batch(rows, columns, origin, position)


def _taken(array: pa.Array, rows: np.ndarray) -> pa.Array:
    return (array if pa.types.is_dictionary(array.type) else plain(array)).take(from_numpy(rows))


def _applied(read: Reader, name: str, arrays: dict[str, pa.Array], block: Block, origin: str) -> Any:
    try:
        return read(arrays[name], block.notation_of(name))
    except BadValue as bad:
        line = block.line_of(name, bad.cell) if block.line_of and bad.cell else None
        raise InputError(f"{origin}{f', line {line:,}' if line else ''}: column {name!r} {bad}") from None
    except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"{origin}: column {name!r} ({arrays[name].type}) cannot be read: {error}") from None
