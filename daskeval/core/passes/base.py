"""The two shapes that a pass can have, and what all passes after the first share."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, ClassVar, Protocol

import numpy as np

from daskeval.batches import Batch, Column
from daskeval.chunks import Chunk, Columns
from daskeval.core.plan import Plan
from daskeval.core.rows import RowReader
from daskeval.core.slicer import FILES_CHANGED, SliceNumbers
from daskeval.core.slicing import SliceKey
from daskeval.core.state import EvaluationState
from daskeval.core.summary import PassOutput
from daskeval.errors import RunError
from daskeval.record import Record


class Pass(Record, kw_only=True):
    """One reading of all the rows. It can be pickled, and none of its methods changes its arguments."""

    title: ClassVar[str]  # for the progress bar
    output_type: ClassVar[type[PassOutput]] = PassOutput
    reads_query: ClassVar[bool] = False

    plan: Plan

    @property
    def columns(self) -> list[Column]:
        """The columns that its batches must have."""
        plan = self.plan
        required = plan.required_columns(self.reads_query)
        return list(dict.fromkeys([*required, *plan.slice_columns, *plan.side_columns, *self.carried]))

    @property
    def carried(self) -> Sequence[Column]:
        """The columns that come along with the rows, unchecked."""
        return ()

    @property
    @abstractmethod
    def definition(self) -> Sequence[object]:
        """All that its output depends on, besides the rows: arrays, and things whose repr is all there is to them."""

    def row_reader(self) -> RowReader:
        return RowReader(self.plan, carried=self.carried)

    @abstractmethod
    def merge(self, parts: Sequence[Any]) -> PassOutput:
        """The output of all these parts' rows. The parts are in the order of their rows, or of their shards."""


class MapPass(Pass):
    """A pass that summarises each partition by itself."""

    @abstractmethod
    def map(self, batches: Iterable[Batch]) -> PassOutput: ...


class ShardRows(Protocol):
    """The rows that a shuffle brought together, in the order in which they were read."""

    @property
    def rows(self) -> int: ...

    def load(self) -> Columns: ...

    def pieces(self) -> Iterator[Columns]: ...


class ShufflePass(Pass):
    """A pass that must first bring related rows together, from all partitions, in one of several shards."""

    @property
    @abstractmethod
    def shards(self) -> int: ...

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The expected size of all chunks."""

    @abstractmethod
    def split(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        """A partition's rows, ordered by the shard that each goes to."""

    @abstractmethod
    def finish(self, index: int, shard: ShardRows) -> PassOutput: ...


class LaterPass(Pass, kw_only=True):
    """A pass that adds to what the first one found, and numbers the slices as that one left them."""

    slices: list[list[SliceKey]]

    def row_reader(self) -> RowReader:
        return RowReader(self.plan, self._slice_numbers, self.reads_query)

    @cached_property
    def _slice_numbers(self) -> list[SliceNumbers]:
        return [dict(zip(keys, count())) for keys in self.slices]

    @property
    def definition(self) -> Sequence[object]:
        return [self.title, self.plan.row_definition, self.slices]

    @abstractmethod
    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        """Add the merged output of all rows to the state."""


def expect_same_rows(found: np.ndarray | int, expected: np.ndarray | int) -> None:
    """Stop if a later pass counts other rows than the first did."""
    if not np.array_equal(found, expected):
        raise RunError(FILES_CHANGED)


def concatenated(parts: Sequence[PassOutput]) -> PassOutput:
    """Merge shards that each have states of their own."""
    return PassOutput(sum(part.rows for part in parts), [state for part in parts for state in part.states])
