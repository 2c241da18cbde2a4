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
from daskeval.spelling import class_name
from daskeval.statistics.queries import Queries, QueryMeans, RelevantItems
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import ALL_ROWS, Groups, State
from daskeval.tasks import Binary

_USUAL_QUERY_ROWS = 16  # only sizes a hash table, which grows if need be
_IS_JUDGEMENT = "is judgement"  # judgements travel with the rows, in the same columns


def query_pass(state: EvaluationState) -> "QueryPass | None":
    """The pass that fills the per-query tables, if any is still empty."""
    plan = state.plan
    tables = dict.fromkeys(table for inputs in state.inputs.values() for table in inputs.tables)
    means = [table for table in tables if isinstance(table, QueryMeans)]
    scan = QueryPass(
        plan=plan,
        slices=state.summary.slices,
        means=means,
        rows=state.summary.rows,
        judgements=sum(join.keys for join in state.joins) if plan.judged else 0,
        scores_absent_queries=state.scores_absent_queries,
    )
    return None if all(slot in state.tables for slot in scan.slots) else scan


class QueryPass(LaterPass, ShufflePass, kw_only=True):
    """Shuffles rows, and any judgements, by a hash of their query.

    Its output has a state for each slot, and then one that counts the judged queries that have no rows.
    """

    title = "Ranking queries"
    reads_query = True

    means: list[QueryMeans]
    rows: int
    judgements: int  # at most
    scores_absent_queries: bool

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
        return [*super().definition, self.means, self.plan.judged, self.scores_absent_queries]

    @property
    def shards(self) -> int:
        sent = self.rows + self.judgements
        return math.ceil(sent / rows_per_shard(sent))

    @property
    def nbytes(self) -> int:
        return (self.rows + self.judgements) * (8 + 8 * len(self.plan.models) + 4 * len(self.slices))

    @property
    def query_column(self) -> Column:
        return Column(str(self.plan.task.query), Kind.ID)

    @property
    def label_column(self) -> Column:
        return self.plan.task.columns[0]

    def split(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        return to_chunks(map(self._addressed, self.row_reader().read(batches)), self.shards)

    def split_judgements(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        """Send the relevant ones among some judgements, which have only a query and a label, to their queries."""
        return to_chunks(map(self._addressed_judgements, batches), self.shards)

    def _addressed(self, rows: RowBatch) -> AddressedRows:
        label = self.label_column
        grade = rows.batch.columns[label] if label.kind is Kind.NUMBER else rows.models[0].label
        columns = {"query": rows.batch.columns[self.query_column], "gain": _gain(grade)}
        for model, predictions in enumerate(rows.models):
            columns[f"score {model}"] = predictions.score
        for slicing, groups in enumerate(rows.slices):
            if groups.of_rows is not None:
                columns[f"slice {slicing}"] = groups.of_rows
        if self.plan.unit and rows.buckets is not None:
            columns["bucket"] = rows.buckets.astype(np.uint8)
        if self.plan.judged:
            columns[_IS_JUDGEMENT] = np.zeros(rows.batch.rows, bool)
        return self._with_shards(columns)

    def _addressed_judgements(self, batch: Batch) -> AddressedRows:
        grade = self._grades(batch)
        validation.rows_to_drop(
            {self.label_column.name: np.isnan(grade)}, batch.origin, self.plan.drop_missing, labels=()
        )
        relevant = np.flatnonzero(grade > 0)
        columns = {"query": batch.columns[self.query_column][relevant], "gain": _gain(grade[relevant])}
        for model in self.plan.models:
            columns[f"score {model}"] = np.zeros(len(relevant), np.float32)
        for slicing in range(1, len(self.slices)):
            columns[f"slice {slicing}"] = np.zeros(len(relevant), np.int32)
        if self.plan.unit:
            columns["bucket"] = np.zeros(len(relevant), np.uint8)
        columns[_IS_JUDGEMENT] = np.ones(len(relevant), bool)
        return self._with_shards(columns)

    def _grades(self, batch: Batch) -> np.ndarray:
        label = batch.columns[self.label_column]
        if self.label_column.kind is Kind.NUMBER:
            return np.asarray(label)
        assert isinstance(self.plan.task, Binary)
        grades = [np.nan if name is None else class_name(name) == self.plan.task.positive for name in label.values]
        return np.array(grades, float).take(label.codes)

    def _with_shards(self, columns: Columns) -> AddressedRows:
        shard = pooled(len(columns["query"]), np.int32)
        _find_shards(columns["query"], self.shards, shard)
        return AddressedRows(shard, columns)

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
        columns["query"] = ids(columns["query"])
        items = self._relevant_items(columns)
        absent = np.zeros(0, np.intp)
        if self.plan.judged:
            columns = _selected(columns, ~columns[_IS_JUDGEMENT])
            absent = np.flatnonzero(np.bincount(columns["query"], minlength=len(ids)) == 0)
        groups_by_slicing = self._groups_of_queries(columns, ids.keys, absent)
        states = []
        for model in self.plan.models:
            ranked = {"query": columns["query"], "score": columns[f"score {model}"], "gain": columns["gain"]}
            if self.plan.has_unretrieved:
                ranked = _selected(ranked, ~np.isnan(ranked["score"]))
            queries = Queries(count=len(ids), items=items, **ranked)
            for mean in self.means:
                states += self._sums(mean.cells(queries), groups_by_slicing, absent)
        return PassOutput(len(columns["query"]), [*states, {"table": np.array([len(absent)])}])

    def _relevant_items(self, columns: Columns) -> RelevantItems | None:
        """None if those are the relevant rows, which every model has retrieved."""
        if self.plan.judged:
            is_item = columns[_IS_JUDGEMENT]
        elif self.plan.has_unretrieved:
            is_item = columns["gain"] > 0
        else:
            return None
        return RelevantItems(columns["query"][is_item], columns["gain"][is_item])

    def _sums(self, cells: np.ndarray, groups_by_slicing: list[Groups], absent: np.ndarray) -> list[State]:
        """A query that has no rows is in no slice, as nothing says which."""
        of_all, *of_slices = groups_by_slicing
        if not self.scores_absent_queries:
            cells[:, absent] = 0
        overall = _summed(cells, of_all)
        cells[:, absent] = 0
        return [overall, *(_summed(cells, groups) for groups in of_slices)]

    def _groups_of_queries(self, columns: Columns, ids: np.ndarray, absent: np.ndarray) -> list[Groups]:
        """For each slicing, each query's slice, or with intervals its bucket within its slice."""
        query = columns["query"]
        by_slicing = [ALL_ROWS]
        for slicing in range(1, len(self.slices)):
            option = f"--by {str(self.plan.slicings[slicing])!r}"
            slices = self._of_each_query(columns[f"slice {slicing}"], query, len(ids), option)
            by_slicing.append(Groups(slices, len(self.slices[slicing])))
        if not self.plan.intervals:
            return by_slicing
        if self.plan.unit:
            buckets = self._of_each_query(columns["bucket"], query, len(ids), f"--unit {self.plan.unit!r}")
            buckets[absent] = buckets_of_units(ids[absent])
        else:
            buckets = buckets_of_units(ids)
        return [groups.split(buckets, BUCKETS) for groups in by_slicing]

    def _of_each_query(self, of_rows: np.ndarray, query: np.ndarray, n_queries: int, option: str) -> np.ndarray:
        values = np.zeros(n_queries, np.int32)
        values[query] = of_rows
        if not np.array_equal(values.take(query), of_rows):
            raise InputError(
                f"{option} varies within a query of column {self.plan.task.query!r}. "
                "Per-query metrics need a column that is the same on all of a query's rows."
            )
        return values

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        by_slot = zip(*(part.states for part in parts if part.states), strict=True)
        states = [{"table": np.sum([state["table"] for state in own], axis=0)} for own in by_slot]
        return PassOutput(sum(part.rows for part in parts), states)

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        expect_same_rows(output.rows, self.rows)
        *filled_slots, absent = output.states
        for slot, filled in zip(self.slots, filled_slots, strict=True):
            state.tables[slot] = filled["table"]
        state.absent_queries = int(absent["table"][0])


def _gain(grade: np.ndarray) -> np.ndarray:
    """Every byte may be written to disk, so grades that are all 0 or 1 become booleans."""
    is_relevant = grade > 0
    return np.asarray(is_relevant if np.array_equal(grade, is_relevant) else np.maximum(grade, 0))


def _selected(columns: Columns, mask: np.ndarray) -> Columns:
    return {name: column[mask] for name, column in columns.items()}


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
