"""What every pass after the first has in common."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from daskeval.errors import RunError
from daskeval.evaluation.passes.summary import Summary
from daskeval.evaluation.reading.by import SliceKey
from daskeval.evaluation.reading.layout import Layout
from daskeval.evaluation.reading.rows import RowReader, Rows
from daskeval.evaluation.reading.slicer import FILES_CHANGED
from daskeval.record import Record
from daskeval.sources import Partition
from daskeval.statistics.binarizers import Binarizer, Entries


class Rereading(Record):
    """Reads packs with the slices numbered as the first pass left them."""

    layout: Layout
    slices: list[list[SliceKey]]

    def read(self, pack: Partition) -> Iterator[Rows]:
        return RowReader(self.layout, self._numbers).read(pack)

    @cached_property
    def _numbers(self) -> list[dict[SliceKey, int]]:
        return [dict(zip(keys, count())) for keys in self.slices]


class Ranks(NamedTuple):
    """Names a ranking: one model's binarizer in each slice of one slicing."""

    model: int
    slicing: int
    binarizer: Binarizer

    def entries(self, rows: Rows, bucketed: bool = False) -> Entries:
        return self.binarizer.entries(rows.models[self.model], rows.groups(self.slicing, bucketed).of_rows)


def expect_same_rows(found: np.ndarray | int, expected: np.ndarray | int) -> None:
    if not np.array_equal(found, expected):
        raise RunError(FILES_CHANGED)


def in_sequence(parts: Sequence[Summary]) -> Summary:
    """Merges shards that each have a result of their own."""
    return Summary(sum(part.rows for part in parts), [state for part in parts for state in part.states])
