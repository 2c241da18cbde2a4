"""The pass that brings each query's rows together, wherever they lie, and measures the queries shard by shard."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from daskeval import validation
from daskeval.batches import Batch, Column, Kind
from daskeval.chunks import Chunk, Columns
from daskeval.compiled import Factorizer, kernel, pooled
from daskeval.core.buckets import buckets_of_units
from daskeval.core.passes import shuffling
from daskeval.core.passes.base import LaterPass, ShardRows, ShufflePass, expect_same_rows
from daskeval.core.passes.shuffling import AddressedRows, rows_per_shard, to_chunks
from daskeval.core.rows import RowBatch
from daskeval.core.slots import Slot
from daskeval.core.state import EvaluationState
from daskeval.core.summary import PassOutput
from daskeval.errors import InputError
from daskeval.statistics.queries import Queries, QueryMeans
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import ALL_ROWS, Groups, State

_USUAL_QUERY_ROWS = 16  # only sizes a hash table, which grows if need be


def query_pass(state: EvaluationState) -> "QueryPass | None":
    """The pass that fills the per-query tables, if any is still empty."""
    plan = state.plan
    tables = dict.fromkeys(table for inputs in state.inputs.values() for table in inputs.tables)
    means = [table for table in tables if isinstance(table, QueryMeans)]
    scan = QueryPass(plan=plan, slices=state.summary.slices, means=means, rows=state.summary.rows)
    return None if all(slot in state.tables for slot in scan.slots) else scan


class QueryPass(LaterPass, ShufflePass, kw_only=True):
    """Shuffles rows by a hash of their query."""

    title = "Ranking queries"
    reads_query = True

    means: list[QueryMeans]
    rows: int

    @property
    def slots(self) -> list[Slot]:
        """What the output's states are, in order."""
        return [
            Slot(model, slicing, self.plan.intervals, mean)
            for model in self.plan.models
            for mean in self.means
            for slicing in range(len(self.slices))
        ]

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, self.means]

    @property
    def shards(self) -> int:
        return math.ceil(self.rows / rows_per_shard(self.rows))

    @property
    def nbytes(self) -> int:
        return self.rows * (8 + 8 * len(self.plan.models) + 4 * len(self.slices))

    def split(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        return to_chunks(map(self._addressed, self.row_reader().read(batches)), self.shards)

    def _addressed(self, rows: RowBatch) -> AddressedRows:
        query = rows.batch.columns[Column(str(self.plan.task.query), Kind.ID)]
        columns = {"query": query, "gain": self._gain(rows)}
        for model, predictions in enumerate(rows.models):
            columns[f"score {model}"] = predictions.score
        for slicing, groups in enumerate(rows.slices):
            if groups.of_rows is not None:
                columns[f"slice {slicing}"] = groups.of_rows
        if self.plan.unit and rows.buckets is not None:
            columns["bucket"] = rows.buckets.astype(np.uint8)
        shard = pooled(len(query), np.int32)
        _find_shards(query, self.shards, shard)
        return AddressedRows(shard, columns)

    def _gain(self, rows: RowBatch) -> np.ndarray:
        """Each row's grade. Every byte may be written to disk, so grades that are all 0 or 1 are booleans."""
        label = self.plan.task.columns[0]
        grade = rows.batch.columns[label] if label.kind is Kind.NUMBER else rows.models[0].label
        is_relevant = grade > 0
        return np.asarray(is_relevant if np.array_equal(grade, is_relevant) else np.maximum(grade, 0))

    def finish(self, index: int, shard: ShardRows) -> PassOutput:
        if shard.rows > validation.MAX_QUERY_ROWS + shuffling.MAX_SHARD_ROWS:
            raise InputError(
                f"A query in column {self.plan.task.query!r} has over {validation.MAX_QUERY_ROWS:,} rows, too many to "
                "rank in memory. Is it a placeholder id? Leave it out with --where. For a few large groups, use --by "
                "instead of --query."
            )
        if not shard.rows:
            return PassOutput(0, [])
        columns = shard.load()
        ids = Factorizer(shard.rows // _USUAL_QUERY_ROWS)
        query = ids(columns["query"])
        groups_by_slicing = self._groups_of_queries(columns, query, ids.keys)
        states = []
        for model in self.plan.models:
            queries = Queries(query, len(ids), columns[f"score {model}"], columns["gain"])
            for mean in self.means:
                cells = mean.cells(queries)
                states += [_summed(cells, groups) for groups in groups_by_slicing]
        return PassOutput(shard.rows, states)

    def _groups_of_queries(self, columns: Columns, query: np.ndarray, ids: np.ndarray) -> list[Groups]:
        """For each slicing, each query's slice, or with intervals its bucket within its slice."""
        by_slicing = [ALL_ROWS]
        for slicing in range(1, len(self.slices)):
            option = f"--by {str(self.plan.slicings[slicing])!r}"
            slices = self._of_each_query(columns[f"slice {slicing}"], query, len(ids), option)
            by_slicing.append(Groups(slices, len(self.slices[slicing])))
        if not self.plan.intervals:
            return by_slicing
        if self.plan.unit:
            buckets = self._of_each_query(columns["bucket"], query, len(ids), f"--unit {self.plan.unit!r}")
        else:
            buckets = buckets_of_units(ids)
        return [groups.split(buckets, BUCKETS) for groups in by_slicing]

    def _of_each_query(self, of_rows: np.ndarray, query: np.ndarray, n_queries: int, option: str) -> np.ndarray:
        values = np.empty(n_queries, np.int32)
        values[query] = of_rows
        if not np.array_equal(values.take(query), of_rows):
            raise InputError(
                f"{option} varies within a query of column {self.plan.task.query!r}. "
                "Per-query metrics need a column that is the same on all of a query's rows."
            )
        return values

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        by_slot = zip(*(part.states for part in parts if part.rows), strict=True)
        states = [{"table": np.sum([state["table"] for state in own], axis=0)} for own in by_slot]
        return PassOutput(sum(part.rows for part in parts), states)

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        expect_same_rows(output.rows, self.rows)
        for slot, filled in zip(self.slots, output.states, strict=True):
            state.tables[slot] = filled["table"]


def _summed(cells: np.ndarray, groups: Groups) -> State:
    """Add up each query's cell within its group."""
    if groups.of_rows is None:
        return {"table": np.array([[line.sum() for line in cells]])}
    return {"table": np.column_stack([np.bincount(groups.of_rows, line, groups.size) for line in cells])}


@kernel
def _find_shards(query: np.ndarray, shards: int, out: np.ndarray) -> None:
    """Ids are hashes already, so their high bits only need scaling."""
    for i in range(len(query)):
        out[i] = ((np.uint64(query[i]) >> np.uint64(32)) * np.uint32(shards)) >> np.uint64(32)
