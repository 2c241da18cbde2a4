"""The pass for the intervals of ranking metrics, where slices are too many for one histogram to hold their buckets.

Rows are shuffled by slice, so that each shard has either few slices or few rows, and a histogram of its own.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from daskeval.batches import Batch
from daskeval.core import slots
from daskeval.core.passes.base import ShardRows, expect_same_rows
from daskeval.core.passes.rankings import RankingsPass
from daskeval.core.passes.shuffling import AddressedRows
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.core.summary import PassOutput
from daskeval.statistics import histogram
from daskeval.statistics.binarizers import Entries, PositiveClass
from daskeval.statistics.recoding import looked_up
from daskeval.statistics.replicates import BUCKETS, Replicated, replicates
from daskeval.statistics.statistic import Shape
from daskeval.statistics.steps import Steps


def replicate_pass(state: EvaluationState) -> "ReplicatePass | None":
    """The pass for the rankings that lack their replicates, if any do."""
    sizes = {key: _segment_sizes(state.rankings[key].steps) for key in state.rankings_without_replicates()}
    if not sizes:
        return None
    return ReplicatePass(
        plan=state.plan,
        slices=state.summary.slices,
        cuts={key: _cuts(each) for key, each in sizes.items()},
        wanted={key: state.replicated(key.binarizer) for key in sizes},
        entries=sum(int(each.sum()) for each in sizes.values()),
    )


def _segment_sizes(steps: Steps) -> np.ndarray:
    return np.bincount(steps.segment, steps.bins.sizes, len(steps.totals)).astype(np.int64)


def _cuts(entries: np.ndarray) -> np.ndarray:
    """Each shard's first segment, and then their number. A large segment is alone, and small ones need no bins."""
    half_full = histogram.MAX_RAW_ENTRIES // 2
    is_large = entries > half_full
    follows_large = np.append(True, is_large[:-1])
    overflows = np.append(False, np.diff(np.cumsum(entries) // half_full) > 0)
    return np.append(np.flatnonzero(is_large | follows_large | overflows), len(entries))


class ReplicatePass(RankingsPass, kw_only=True):
    """Works out rankings' metrics on subsets of the buckets. A ranking's parts are its segments."""

    title = "Estimating intervals"

    wanted: dict[RankingKey, list[Replicated]]
    entries: int

    @property
    def definition(self) -> Sequence[object]:
        return [*super().definition, self.wanted]

    @property
    def nbytes(self) -> int:
        return self.entries * (12 + self.weight_bytes)  # a score and a tag

    def addressed(self, batches: Iterable[Batch]) -> Iterator[AddressedRows]:
        """The entries, retagged so that each bucket of each segment is a segment of its own."""
        shard_of_segment = {key: self.shard_of_part(key) for key in self.cuts}
        for rows in self.row_reader().read(batches):
            for key, shard_of in shard_of_segment.items():
                entries = key.entries(rows)
                segment = entries.tag >> 1
                is_positive = entries.tag & 1
                bucket = np.tile(np.asarray(rows.buckets), len(segment) // rows.batch.rows)
                tag = 2 * (segment * BUCKETS + bucket) + is_positive
                yield AddressedRows(looked_up(shard_of, segment), entries._replace(tag=tag).columns())

    def finish(self, index: int, shard: ShardRows) -> PassOutput:
        key, segments = self.contents[index]
        n_segments = segments.stop - segments.start
        n_groups = n_segments * BUCKETS
        bins = slots.bucket_histogram(key.binarizer).bins
        accumulator = histogram.Histogram(PositiveClass(), bins).accumulator()  # with one segment in each group
        for piece in shard.pieces():
            piece["tag"] -= 2 * BUCKETS * segments.start
            accumulator.add_entries(Entries.of(piece), n_groups)
        shifts = replicates(accumulator.state(Shape(n_groups, 0)), n_segments, 1, self.wanted[key])
        return PassOutput(shard.rows, [{str(place): shift for place, shift in enumerate(shifts)}])

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        expect_same_rows(output.rows, self.entries)
        for key, wanted in self.wanted.items():
            state.replicates[key] = {}
            for place, (reduction, resampling) in enumerate(wanted):
                by_segment = np.concatenate([each[str(place)] for each in output.states[self.runs[key]]])
                by_slice = by_segment.reshape(-1, key.binarizer.segments, resampling.size)
                state.replicates[key][reduction, resampling] = by_slice.swapaxes(1, 2)
