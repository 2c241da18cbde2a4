"""The steps that a join puts among an input's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import Column, Kind
from daskeval.joins.join import Join
from daskeval.joins.lookups import Lookup
from daskeval.joins.table import Matches, value_column
from daskeval.sources.blocks import Block, for_each_file
from daskeval.sources.conversion import to_raw
from daskeval.sources.steps import Kinds, Step, Transform
from daskeval.sources.values.buffers import from_numpy, plain
from daskeval.sources.values.keys import to_keys
from daskeval.sources.values.times import TimeReader
from daskeval.tallies import Tally


class JoinStep(Step):
    """Adds a table's columns to each block, and removes the rows that are immature or, unless kept, unmatched."""

    join: Join
    schema: pa.Schema  # of the added columns, for a partition in which nothing matched
    sample: pa.RecordBatch | None  # their first rows, until the run is planned
    lookup: Lookup | None = None  # given to each task, once the table has been read
    latest: int = 0  # the table's latest time, likewise

    @property
    def reads(self) -> Sequence[Column]:
        keys = self.join.keys.columns if self.lookup is None or self.lookup.reads_keys else ()
        return [*keys, self.join.window.time] if self.join.window else keys

    @property
    def makes(self) -> Sequence[str]:
        return [*self.join.columns, *self.join.flags]

    @property
    def removes_rows(self) -> bool:
        return True  # even one that keeps every row must run, to count its matches

    @property
    def definition(self) -> object:
        return None if self.join.fingerprint is None else self.join

    def preview(self, block: Block, wanted: Kinds) -> Block:
        """Pair the first rows of both sides at random. A plan depends on the kinds of values alone."""
        assert self.sample is not None
        places = np.arange(block.rows)
        rows = from_numpy(places % max(len(self.sample), 1), np.full(block.rows, len(self.sample) > 0))
        return self._with_columns(block, wanted, self.sample, rows, places % 2 == 0)

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        assert self.lookup is not None
        join = self.join
        joined, find = self.lookup.start(tally)
        if joined is None:
            joined = pa.record_batch([pa.nulls(0, kind) for kind in self.schema.types], self.schema)
        readers = {column: _reader(column) for column in self.reads}
        passed_on = [name for name in wanted if name not in self.makes]

        def apply(block: Block) -> Block:
            if join.window:
                times = readers[join.window.time](block)
                mature = join.window.mature_rows(times, self.latest, block.origin)
                tally.count(join.fact("immature"), block.rows - len(mature))
                block = block if len(mature) == block.rows else block.taken(mature)
            if not block.rows:
                return block
            matches = find(block.rows, {column: read(block) for column, read in readers.items()})
            tally.count(join.fact("matched"), len(matches.places))
            tally.count(join.fact("unmatched"), block.rows - len(matches.places))
            return self._joined(block.only(passed_on), wanted, joined, matches)

        return apply

    def _joined(self, block: Block, wanted: Kinds, joined: pa.RecordBatch, matches: Matches) -> Block:
        if len(matches.places) < block.rows and self.join.unmatched != "keep":
            block = block.taken(matches.places)  # if that is an error, it is raised once all of them are counted
        if len(matches.places) == block.rows:
            return self._with_columns(block, wanted, joined, from_numpy(matches.rows), np.ones(block.rows, bool))
        is_matched = np.zeros(block.rows, bool)
        is_matched[matches.places] = True
        rows = None
        if not wanted.keys().isdisjoint(self.join.columns):
            numbers = np.zeros(block.rows, np.int32)
            numbers[matches.places] = matches.rows
            rows = from_numpy(numbers, is_matched)
        return self._with_columns(block, wanted, joined, rows, is_matched)

    def _with_columns(
        self, block: Block, wanted: Kinds, joined: pa.RecordBatch, rows: pa.Array | None, is_matched: np.ndarray
    ) -> Block:
        columns = {name: from_numpy(is_matched) for name in self.join.flags if name in wanted}
        for name, stored in self.join.columns.items():
            if name in wanted:
                columns[name] = joined[value_column(stored)].take(rows)
        return block.with_columns(columns, self.join.notations)


def _reader(column: Column) -> Callable[[Block], Any]:
    if column.kind is Kind.KEY:
        return lambda block: block.read(column.name, to_keys)
    time_reader = for_each_file(TimeReader)
    return lambda block: block.read(column.name, time_reader(block))


class Unjudged(Step):
    """Gives grade 0 to each row that has no judgement."""

    label: str
    matched: str

    @property
    def reads(self) -> Sequence[Column]:
        return [Column(self.label, Kind.RAW), Column(self.matched, Kind.RAW)]

    @property
    def makes(self) -> Sequence[str]:
        return [self.label]

    @property
    def definition(self) -> object:
        return self

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        def apply(block: Block) -> Block:
            grades = plain(block.read(self.label, to_raw))
            zeros = from_numpy(np.zeros(block.rows, np.int64)).cast(grades.type)
            return block.with_columns({self.label: pc.if_else(block.arrays[self.matched], grades, zeros)})

        return apply
