"""The three readings of the rows that a search takes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from daskeval import arrow_tables
from daskeval.batches import Batch, Column, Kind
from daskeval.compiled import Factorizer, kernel, pooled, summing_kernel
from daskeval.compiled.instructions import greater, lowest_bit
from daskeval.core.losses import RowLoss
from daskeval.core.passes.base import MapPass
from daskeval.core.rows import RowBatch, RowReader
from daskeval.core.summary import PassOutput
from daskeval.core.weak_slices.cells import CHOOSING_BUCKETS, LOSS, N_TERMS, USUAL_LOSS, Yardstick, add_terms
from daskeval.core.weak_slices.choosing import Crosstab, Suspect
from daskeval.core.weak_slices.levels import Levels, column_of
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import Groups, State
from daskeval.statistics.tables import add_up

_MEMBERSHIP = Column("", Kind.ID)  # bit i says that a row is in slice i


class SliceSearchPass(MapPass, kw_only=True):
    """A pass that reads the searched columns too."""

    @property
    def carried(self) -> list[Column]:
        return list(map(column_of, self.plan.searched))


class SurveyPass(SliceSearchPass, kw_only=True):
    """Samples the columns, and adds up the loss and the weight of each bucket and class."""

    title = "Sampling the columns"

    loss: RowLoss
    classes: int  # 1 where they make no difference
    rate: float

    @property
    def definition(self) -> Sequence[object]:
        return [self.title, self.plan.row_definition, self.carried, self.loss, self.classes, self.rate]

    def map(self, batches: Iterable[Batch]) -> PassOutput:
        sums = np.zeros((BUCKETS * self.classes, 1, 2))
        samples = []
        reader = self.row_reader()
        for rows in reader.read(batches):
            model = rows.models[0]
            groups = Groups(rows.buckets, BUCKETS)
            if self.classes > 1:
                groups = groups.split(model.label, self.classes)
            add_up(self.loss.of_rows(model), model.weight, groups.of_rows, sums)
            samples.append(self._sample(rows))
        return _survey(reader.rows, sums.reshape(BUCKETS, self.classes, 2), samples)

    def _sample(self, rows: RowBatch) -> pa.Table:
        random = np.random.default_rng(abs(rows.batch.position))
        size = rows.batch.rows
        picked = random.choice(size, random.binomial(size, self.rate), replace=False)
        columns = {}
        for column, values in rows.carried.items():
            is_text = column.kind is Kind.TEXT
            columns[column.name] = arrow_tables.decoded(values.take(picked)) if is_text else values[picked]
        return pa.table(columns)

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        states = [part.states[0] for part in parts]
        samples = [arrow_tables.unpacked(state["sample"]) for state in states if "sample" in state]
        return _survey(sum(part.rows for part in parts), np.sum([state["sums"] for state in states], axis=0), samples)


def _survey(rows: int, sums: np.ndarray, samples: list[pa.Table]) -> PassOutput:
    state = {"sums": sums}
    if samples:
        state["sample"] = arrow_tables.packed(arrow_tables.concat_tables(samples))
    return PassOutput(rows, [state])


class _LevelPass(SliceSearchPass, kw_only=True):
    """A pass that knows the columns' levels."""

    levels: Sequence[Levels]
    yardstick: Yardstick
    parts: int  # that a cell's units are dealt into

    @property
    def definition(self) -> Sequence[object]:
        return [self.title, self.plan.row_definition, self.levels, self.yardstick, self.parts]


class CrosstabPass(_LevelPass, kw_only=True):
    """Fills each crosstab's cells with the rows of the half of the units that chooses."""

    title = "Searching slices"

    crosstabs: Sequence[Crosstab]

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, [list(crosstab) for crosstab in self.crosstabs]]

    def map(self, batches: Iterable[Batch]) -> PassOutput:
        shapes = [[axis.cells for axis in crosstab.values()] for crosstab in self.crosstabs]
        tables = [np.zeros((*shape, self.parts, N_TERMS)) for shape in shapes]
        reader = self.row_reader()
        for rows in reader.read(batches):
            assert rows.buckets is not None
            choosing = np.flatnonzero(rows.buckets < CHOOSING_BUCKETS)
            terms = self.yardstick.terms(rows).take(choosing, axis=0)
            part = rows.buckets.take(choosing) % self.parts
            columns = zip(self.levels, self.carried, strict=True)
            levels = [own.of_rows(rows.carried[column].take(choosing)) for own, column in columns]
            for crosstab, table in zip(self.crosstabs, tables, strict=True):
                cell = part.copy()
                stride = math.prod(table.shape[:-1])
                for column, axis in crosstab.items():
                    stride //= axis.cells
                    _add_offsets(levels[column], axis.cell_of_level * np.int32(stride), cell)
                add_terms(cell, terms, table.reshape(-1, N_TERMS))
        return PassOutput(reader.rows, [{"cells": table} for table in tables])

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        by_crosstab = zip(*(part.states for part in parts), strict=True)
        return PassOutput(sum(part.rows for part in parts), list(map(_added_up, by_crosstab)))


def _added_up(states: Sequence[State]) -> State:
    return {name: np.asarray(sum(state[name] for state in states)) for name in states[0]}


@kernel
def _add_offsets(level: np.ndarray, offset_of_level: np.ndarray, cell: np.ndarray) -> None:
    for i in range(len(cell)):
        cell[i] += offset_of_level[np.uint32(level[i])]


class SuspectPass(_LevelPass, kw_only=True):
    """Measures some slices on all the rows. Slice 0 is all of those, and the suspects follow.

    Its first state has each slice's rows and its cells by bucket and stratum, and powers that show the losses' tails.
    Its second has the cells of each pattern of membership, which show how the slices overlap.
    """

    title = "Testing slices"

    suspects: Sequence[Suspect]

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, self.suspects]

    @cached_property
    def _admitted(self) -> dict[int, np.ndarray]:
        """For each column that any slice has a condition on, the slices that each level's rows may be in."""
        every_slice = (2 << len(self.suspects)) - 1
        admitted: dict[int, np.ndarray] = {}
        for bit, suspect in enumerate(self.suspects, start=1):
            for column, start, stop, _ in suspect:
                masks = admitted.setdefault(column, np.full(self.levels[column].detail + 2, every_slice))
                masks[:start] &= ~(1 << bit)
                masks[stop:] &= ~(1 << bit)
        return admitted

    @property
    def carried(self) -> list[Column]:
        return [column_of(self.levels[column].operand) for column in self._admitted]

    def _with_membership(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            membership = np.full(batch.rows, -1)
            for (column, masks), carried in zip(self._admitted.items(), self.carried, strict=True):
                levels = self.levels[column].of_rows(batch.columns[carried])
                membership &= masks.take(levels, out=pooled(batch.rows, np.int64), mode="clip")
            yield replace(batch, columns={**batch.columns, _MEMBERSHIP: membership})

    def map(self, batches: Iterable[Batch]) -> PassOutput:
        n_strata = len(self.yardstick.stratum_means)
        sizes = np.zeros(len(self.suspects) + 1, np.int64)
        cells = np.zeros((len(sizes), BUCKETS, n_strata, N_TERMS))
        powers = np.zeros((2, 2))
        patterns = _PatternCells(self.parts)
        # Rows of weight 0 reach no cell, but --where would count them.
        reader = RowReader(self.plan, carried=[_MEMBERSHIP])
        reader.on_counted = lambda rows: _count_members(rows.carried[_MEMBERSHIP], sizes)
        for rows in reader.read(self._with_membership(batches)):
            assert rows.buckets is not None
            terms = self.yardstick.terms(rows)
            strata = self.yardstick.strata(rows)
            cell = rows.buckets if strata is None else rows.buckets * np.int32(n_strata) + strata
            _add_to_slices(rows.carried[_MEMBERSHIP], cell, terms, cells.reshape(len(sizes), -1, N_TERMS))
            _add_powers(terms, powers)
            patterns.add_rows(rows.carried[_MEMBERSHIP], rows.buckets, terms)
        return PassOutput(reader.rows, [{"rows": sizes, "cells": cells, "powers": powers}, patterns.state()])

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        of_slices, of_patterns = zip(*(part.states for part in parts), strict=True)
        patterns = _PatternCells(self.parts)
        for state in of_patterns:
            patterns.add_state(state)
        return PassOutput(sum(part.rows for part in parts), [_added_up(of_slices), patterns.state()])


class _PatternCells:
    """Adds up a cell, in its parts, for each pattern that turns up."""

    def __init__(self, parts: int) -> None:
        self._patterns = Factorizer()
        self._cells = np.zeros((0, parts, N_TERMS))

    def _numbered(self, patterns: np.ndarray) -> np.ndarray:
        numbers = self._patterns(patterns)
        self._cells = np.pad(self._cells, [(0, len(self._patterns) - len(self._cells)), (0, 0), (0, 0)])
        return numbers

    def add_rows(self, pattern: np.ndarray, buckets: np.ndarray, terms: np.ndarray) -> None:
        parts = self._cells.shape[1]
        cell = self._numbered(pattern)
        if parts > 1:
            cell = cell * np.int32(parts) + buckets % parts
        add_terms(cell, terms, self._cells.reshape(-1, N_TERMS))

    def add_state(self, state: State) -> None:
        numbers = self._numbered(state["patterns"])
        self._cells[numbers] += state["cells"]

    def state(self) -> State:
        return {"patterns": self._patterns.keys.copy(), "cells": self._cells}


@kernel
def _count_members(membership: np.ndarray, sizes: np.ndarray) -> None:
    for bit in range(len(sizes)):
        members = 0
        for i in range(len(membership)):
            members += (membership[i] >> bit) & 1
        sizes[bit] += members


@kernel
def _add_to_slices(membership: np.ndarray, cell: np.ndarray, terms: np.ndarray, cells: np.ndarray) -> None:
    """Add each row to its cell in every slice that it is in."""
    for i in range(len(membership)):
        left = membership[i]
        while left:
            for term in range(N_TERMS):
                cells[np.uint32(lowest_bit(left)), np.uint32(cell[i]), term] += terms[i, term]
            left &= left - 1


@summing_kernel
def _add_powers(terms: np.ndarray, powers: np.ndarray) -> None:
    """Add up the squares and the cubes of what rows save on their usual loss, and of their loss."""
    saved_squares = saved_cubes = loss_squares = loss_cubes = 0.0
    for i in range(len(terms)):
        loss = terms[i, LOSS]
        saved = greater(terms[i, USUAL_LOSS] - loss, 0.0)
        saved_squares += saved**2
        saved_cubes += saved**3
        loss_squares += loss**2
        loss_cubes += loss**3
    powers[0, 0] += saved_squares
    powers[0, 1] += saved_cubes
    powers[1, 0] += loss_squares
    powers[1, 1] += loss_cubes
