"""Brings each query's rows together, wherever they lie, and measures the queries shard by shard."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from daskeval.compiled import Factorizer, kernel
from daskeval.errors import InputError
from daskeval.evaluation.limits import MOST_QUERY_ROWS
from daskeval.evaluation.passes.chunks import Addressed, chunks, rows_per_shard
from daskeval.evaluation.passes.plan import Slot
from daskeval.evaluation.passes.rereading import Rereading, expect_same_rows
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.passes.summary import Summary
from daskeval.evaluation.reading.rows import buckets
from daskeval.execution import Chunk, Shard
from daskeval.sources import Partition
from daskeval.statistics.queries import Queries, QueryMeans
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import ALL_ROWS, Groups

_SHARD_ROWS = (1 << 19, 1 << 22)


def measure_queries(
    passes: Passes, reading: Rereading, rows: int, means: Sequence[QueryMeans]
) -> dict[Slot, np.ndarray]:
    layout = reading.layout
    shards = -(-rows // rows_per_shard(rows, *_SHARD_ROWS))
    summary = passes.shuffle(
        partial(_split, reading, shards),
        partial(_finish, reading, means),
        _added,
        ["queries", reading, means],
        shards=shards,
        nbytes=rows * (8 + 8 * len(layout.models) + 4 * len(layout.slicings)),
        title="Ranking queries",
    )
    expect_same_rows(summary.rows, rows)
    slots = [
        Slot(model, slicing, layout.bucketed, mean)
        for model in range(len(layout.models))
        for mean in means
        for slicing in range(len(layout.slicings))
    ]
    return {slot: state["table"] for slot, state in zip(slots, summary.states, strict=True)}


def _split(reading: Rereading, shards: int, pack: Partition) -> Iterator[Chunk]:
    def addressed() -> Iterator[Addressed]:
        for rows in reading.read(pack):
            assert rows.query is not None
            columns = {"query": rows.query, "gain": _narrow_gain(rows.gain)}
            columns |= {f"score {at}": model.score for at, model in enumerate(rows.models)}
            columns |= {f"slice {at}": index for at, (index, _) in enumerate(rows.slices) if index is not None}
            if reading.layout.unit and rows.bucket is not None:
                columns["bucket"] = rows.bucket.astype(np.uint8)
            shard = np.empty(len(rows.query), np.int32)
            _share_out(rows.query, shards, shard)
            yield shard, columns

    return chunks(addressed(), shards)


def _narrow_gain(gain: np.ndarray) -> np.ndarray:
    """Every byte of a row may be written to disk, and most labels are 0 or 1."""
    relevant = gain > 0
    return relevant if np.array_equal(gain, relevant) else np.maximum(gain, 0)


@kernel
def _share_out(query: np.ndarray, shards: int, out: np.ndarray) -> None:
    """Ids are hashes already."""
    for i in range(len(query)):
        out[i] = ((np.uint64(query[i]) >> np.uint64(32)) * np.uint32(shards)) >> np.uint64(32)


def _finish(reading: Rereading, means: Sequence[QueryMeans], index: int, shard: Shard) -> Summary:
    layout = reading.layout
    if shard.rows > MOST_QUERY_ROWS + _SHARD_ROWS[1]:
        raise InputError(
            f"A query in column {layout.query!r} has over {MOST_QUERY_ROWS:,} rows, too many to rank in memory. "
            "Is it a placeholder id? Leave it out with --where. For a few large groups, use --by instead of --query."
        )
    if not shard.rows:
        return Summary(0, [])
    columns = shard.load()
    ids = Factorizer(shard.rows // 16)
    query = ids(columns["query"])
    groups = [ALL_ROWS]
    for at, keys in enumerate(reading.slices[1:], 1):
        fault = f"--by {str(layout.slicings[at])!r} varies within a query of column {layout.query!r}"
        groups.append(Groups(_of_queries(columns[f"slice {at}"], query, len(ids), fault), len(keys)))
    if layout.bucketed:
        fault = f"--unit {layout.unit!r} varies within a query of column {layout.query!r}"
        bucket = (
            _of_queries(columns["bucket"], query, len(ids), fault) if layout.unit else buckets(ids.keys, 0, len(ids))
        )
        groups = [slices.split(bucket, BUCKETS) for slices in groups]
    states = []
    for model in range(len(layout.models)):
        queries = Queries(query, len(ids), columns[f"score {model}"], columns["gain"])
        for mean in means:
            cells = mean.cells(queries)
            for group, size in groups:
                sums = [[cell.sum()] if group is None else np.bincount(group, cell, size) for cell in cells]
                states.append({"table": np.column_stack(sums)})
    return Summary(shard.rows, states)


def _of_queries(of_rows: np.ndarray, query: np.ndarray, count: int, fault: str) -> np.ndarray:
    values = np.empty(count, np.int32)
    values[query] = of_rows
    if not np.array_equal(values.take(query), of_rows):
        raise InputError(f"{fault}. Per-query metrics need a column that is the same on all of a query's rows.")
    return values


def _added(parts: Sequence[Summary]) -> Summary:
    by_slot = zip(*(part.states for part in parts if part.rows), strict=True)
    states = [{"table": np.sum([state["table"] for state in states], axis=0)} for states in by_slot]
    return Summary(sum(part.rows for part in parts), states)
