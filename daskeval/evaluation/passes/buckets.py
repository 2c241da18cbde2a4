"""Jackknife replicates of ranking metrics where slices are too many for one histogram to hold all their buckets.

Rows are shuffled by slice, so that each shard has either few slices or few rows, and a histogram of its own.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from daskeval.evaluation.passes.chunks import Addressed, chunks
from daskeval.evaluation.passes.plan import bucket_histogram
from daskeval.evaluation.passes.rereading import Ranks, Rereading, expect_same_rows, in_sequence
from daskeval.evaluation.passes.runner import Passes
from daskeval.evaluation.passes.summary import Summary
from daskeval.evaluation.reading.recoding import looked_up
from daskeval.execution import Chunk, Shard
from daskeval.sources import Partition
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.histogram import MAX_RAW_ENTRIES, Histogram
from daskeval.statistics.reductions import RankReduction
from daskeval.statistics.replicates import BUCKETS, replicates
from daskeval.statistics.statistic import Shape

FEWEST_BINS = 512  # with fewer, the error of a paired difference is overstated


def replicates_by_shard(
    passes: Passes, reading: Rereading, ranks: Ranks, reductions: Sequence[RankReduction], entries: np.ndarray
) -> np.ndarray:
    """`entries` counts those of each slice's each segment."""
    large, half = entries > MAX_RAW_ENTRIES // 2, np.cumsum(entries) // (MAX_RAW_ENTRIES // 2)
    cuts = np.append(np.flatnonzero(large | np.append(True, large[:-1] | (np.diff(half) > 0))), len(entries))
    summary = passes.shuffle(
        partial(_split, reading, ranks, cuts),
        partial(_finish, ranks, reductions, cuts),
        in_sequence,
        ["replicates", reading, ranks, reductions],
        shards=len(cuts) - 1,
        nbytes=int(entries.sum()) * (12 + 8 * (reading.layout.weight is not None)),
        title="Estimating intervals",
    )
    expect_same_rows(summary.rows, entries.sum())
    by_segment = np.concatenate([state["values"] for state in summary.states], axis=1)
    return by_segment.reshape(len(reductions), -1, ranks.binarizer.segments, BUCKETS).swapaxes(2, 3)


def _split(reading: Rereading, ranks: Ranks, cuts: np.ndarray, pack: Partition) -> Iterator[Chunk]:
    shard_of_segment = np.repeat(np.arange(len(cuts) - 1, dtype=np.int32), np.diff(cuts))

    def addressed() -> Iterator[Addressed]:
        for rows in reading.read(pack):
            assert rows.bucket is not None
            entries = ranks.entries(rows)
            segment, bucket = entries.tag >> 1, np.tile(rows.bucket, len(entries.tag) // len(rows.bucket))
            tag = 2 * (segment * BUCKETS + bucket) + (entries.tag & 1)
            yield looked_up(shard_of_segment, segment), entries._replace(tag=tag).columns()

    return chunks(addressed(), len(cuts) - 1)


def _finish(ranks: Ranks, reductions: Sequence[RankReduction], cuts: np.ndarray, index: int, shard: Shard) -> Summary:
    first, segments = int(cuts[index]), int(cuts[index + 1] - cuts[index])
    binning = Histogram(type(ranks.binarizer)(segments=1), bucket_histogram(ranks.binarizer).bins).accumulator()
    for piece in shard.pieces():
        piece["tag"] -= 2 * BUCKETS * first
        binning.add_entries(Entries.of(piece), segments * BUCKETS)
    values = replicates(binning.state(Shape(segments * BUCKETS, 0)), segments, 1, reductions)
    return Summary(shard.rows, [{"values": values[..., 0]}])
