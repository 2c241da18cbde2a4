"""The pass for the intervals of ranking metrics, where slices are too many for one histogram to hold their buckets.

Rows are shuffled by slice, so that each shard has either few slices or few rows, and a histogram of its own.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from daskeval.batches import Batch
from daskeval.chunks import Chunk
from daskeval.core import slots
from daskeval.core.passes.base import LaterPass, ShardRows, ShufflePass, concatenated, expect_same_rows
from daskeval.core.passes.shuffling import AddressedRows, to_chunks
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.core.summary import PassOutput
from daskeval.statistics import histogram
from daskeval.statistics.binarizers import Entries, PositiveClass
from daskeval.statistics.recoding import looked_up
from daskeval.statistics.replicates import BUCKETS, Replicated, replicates
from daskeval.statistics.statistic import Shape


def replicate_pass(state: EvaluationState) -> "ReplicatePass | None":
    """The pass for the next ranking that still lacks its replicates."""
    lacking = state.rankings_without_replicates()
    if not lacking:
        return None
    key = lacking[0]
    steps = state.rankings[key].steps
    entries = np.bincount(steps.segment, steps.bins.sizes, len(steps.totals)).astype(np.int64)
    return ReplicatePass(
        plan=state.plan,
        slices=state.summary.slices,
        key=key,
        wanted=state.replicated(key.binarizer),
        cuts=_cuts(entries),
        entries=int(entries.sum()),
    )


def _cuts(entries: np.ndarray) -> np.ndarray:
    """Each shard's first segment, and then their number. A large segment is alone, and small ones need no bins."""
    half_full = histogram.MAX_RAW_ENTRIES // 2
    is_large = entries > half_full
    follows_large = np.append(True, is_large[:-1])
    overflows = np.append(False, np.diff(np.cumsum(entries) // half_full) > 0)
    return np.append(np.flatnonzero(is_large | follows_large | overflows), len(entries))


class ReplicatePass(LaterPass, ShufflePass, kw_only=True):
    """Works out one ranking's metrics on subsets of the buckets."""

    title = "Estimating intervals"

    key: RankingKey
    wanted: list[Replicated]
    cuts: np.ndarray  # shard s has the segments from cuts[s] to cuts[s + 1]
    entries: int

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, self.key, self.wanted]

    @property
    def shards(self) -> int:
        return len(self.cuts) - 1

    @property
    def nbytes(self) -> int:
        return self.entries * (20 if self.key.is_weighted(self.plan) else 12)  # a score, a tag, and any weight

    def split(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        return to_chunks(self._addressed(batches), self.shards)

    def _addressed(self, batches: Iterable[Batch]) -> Iterator[AddressedRows]:
        """The entries, retagged so that each bucket of each segment is a segment of its own."""
        shard_of_segment = np.repeat(np.arange(self.shards, dtype=np.int32), np.diff(self.cuts))
        for rows in self.row_reader().read(batches):
            entries = self.key.entries(rows)
            segment = entries.tag >> 1
            is_positive = entries.tag & 1
            bucket = np.tile(np.asarray(rows.buckets), len(segment) // rows.batch.rows)
            tag = 2 * (segment * BUCKETS + bucket) + is_positive
            yield AddressedRows(looked_up(shard_of_segment, segment), entries._replace(tag=tag).columns())

    def finish(self, index: int, shard: ShardRows) -> PassOutput:
        first_segment = int(self.cuts[index])
        n_segments = int(self.cuts[index + 1]) - first_segment
        n_groups = n_segments * BUCKETS
        bins = slots.bucket_histogram(self.key.binarizer).bins
        accumulator = histogram.Histogram(PositiveClass(), bins).accumulator()  # with one segment in each group
        for piece in shard.pieces():
            piece["tag"] -= 2 * BUCKETS * first_segment
            accumulator.add_entries(Entries.of(piece), n_groups)
        shifts = replicates(accumulator.state(Shape(n_groups, 0)), n_segments, 1, self.wanted)
        return PassOutput(shard.rows, [{str(place): shift for place, shift in enumerate(shifts)}])

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        return concatenated(parts)

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        expect_same_rows(output.rows, self.entries)
        state.replicates[self.key] = {}
        for place, (reduction, resampling) in enumerate(self.wanted):
            by_segment = np.concatenate([each[str(place)] for each in output.states])
            by_slice = by_segment.reshape(-1, self.key.binarizer.segments, resampling.size)
            state.replicates[self.key][reduction, resampling] = by_slice.swapaxes(1, 2)
