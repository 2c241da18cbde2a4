"""Blocks to batches: runs an input's steps, and gives each column the kind that was asked for."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import Batch, Column, Kind
from daskeval.sources.blocks import Block, Notation
from daskeval.sources.steps import Pipeline, Step, Transform
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, python_values
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.ids import to_ids
from daskeval.sources.values.keys import to_keys
from daskeval.sources.values.numbers import to_numbers
from daskeval.sources.values.operands import operand_reader, stored_column, to_texts
from daskeval.sources.values.tags import TagReader
from daskeval.sources.values.times import TimeReader
from daskeval.sources.values.vectors import VectorReader
from daskeval.tallies import Tally

Reader = Callable[[pa.Array, Notation | None], Any]

_EXACT_LIMIT = 2**53  # up to here, a float64 holds every integer
_THOUSANDS_POINT = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+$"
_INTEGER = re.compile(r"[-+]?\d{1,300}", re.ASCII)


def to_raw(array: pa.Array, notation: Notation | None, is_number: bool = False, is_untyped: bool = False) -> pa.Array:
    """Give a column one type in every text file. JSON counts as untyped, since its types change from line to line."""
    if not (notation or is_untyped):
        return array
    if is_number or (notation and notation.holds_numbers):
        numbers = to_numbers(array, notation)
        _refuse_rounding(array, numbers)
        return from_numpy(numbers.astype(np.float64, copy=False), numbers == numbers)
    codes, values = CategoryReader()(array, notation)
    return from_texts(values).take(from_numpy(codes))


def to_cells(array: pa.Array, notation: Notation | None) -> pa.Array:
    """Leave cells as they are, unless they have decimal commas. Their rows will part from their file."""
    if notation is None or notation.mark == ".":
        return array
    texts = to_raw(array, notation)
    if pc.any(pc.match_substring_regex(texts, _THOUSANDS_POINT)).as_py():
        with suppress(BadValue):
            return to_raw(array, notation, is_number=True)
    return texts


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
    Kind.TAGS: TagReader,
    Kind.TIME: TimeReader,
    Kind.ID: lambda: to_ids,
    Kind.KEY: lambda: to_keys,
    Kind.TEXT: lambda: to_texts,
    Kind.CELL: lambda: to_cells,
    Kind.RAW: lambda: to_raw,
}


def _reader_of(column: Column) -> Reader:
    if column.kind is Kind.OPERAND:
        from daskeval.expressions.program import as_series

        read = operand_reader(column.type)
        return lambda array, notation: as_series(read(array, notation))
    return CategoryReader(are_ids=True) if column.are_ids else _READERS[column.kind]()


def _stored(column: Column) -> Column:
    if column.kind is Kind.TEXT:
        return Column(column.name, Kind.CATEGORY)
    return stored_column(column.name, column.type) if column.kind is Kind.OPERAND else column


class Converter:
    """Turns blocks into batches. One serves a whole partition, so that codes keep their meaning between files."""

    def __init__(
        self,
        columns: Sequence[Column],
        steps: Sequence[Step],
        raw: Mapping[Column, Reader] | None = None,
        tally: Tally | None = None,
    ) -> None:
        raw = raw or {}
        self._readers = {column: raw.get(column) or _reader_of(column) for column in columns}
        self._pipeline = Pipeline(steps, map(_stored, columns))
        self.kinds = self._pipeline.kinds  # every stored column to be read, and what for
        self._tally = tally or Tally()
        self._rejected = 0  # rows of the file, so far

    @cached_property
    def _apply_steps(self) -> Transform:
        return self._pipeline.start(self._tally)

    def start_file(self) -> None:
        self._rejected = 0
        for column, reader in self._readers.items():
            if isinstance(reader, TimeReader):  # that one file puts days before months says nothing of the next
                reader.forget_order()
            elif column.kind is Kind.OPERAND:
                self._readers[column] = _reader_of(column)

    def may_coalesce(self, block: Block) -> bool:
        """Tell whether this block would be read alike among those of other files."""
        types = (array.type for name, array in block.arrays.items() if Kind.TIME in self.kinds[name])
        return not any(is_text(getattr(kind, "value_type", kind)) for kind in types)

    def __call__(self, block: Block, origin: str, start: int) -> Batch | None:
        """Convert a block, or return None if no row is left. `start` is the position of the file's first row."""
        # Rejected rows take no position, or else hashed folds would move with the size of blocks. Text counts bytes.
        position = start + block.place - (0 if block.is_text else self._rejected)
        kept = self._apply_steps(replace(block, origin=origin))
        self._rejected += block.rows - kept.rows
        return self.batch(kept, position) if kept.rows else None

    def batch(self, block: Block, position: int) -> Batch:
        """Convert a block that has been through the steps."""
        columns = {column: block.read(column.name, reader) for column, reader in self._readers.items()}
        return Batch(block.rows, columns, block.origin, position)
