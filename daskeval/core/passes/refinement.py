"""The passes that resolve the bins which leave a ranking metric in doubt. `--exact` is these with no doubt allowed.

A bin too large to sort is first cut into finer ones. The rest are shuffled into ranges of scores, and each range is
ranked by itself, so no process holds all the scores.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from daskeval.batches import Batch
from daskeval.core.passes import shuffling
from daskeval.core.passes.base import LaterPass, MapPass, ShardRows, expect_same_rows
from daskeval.core.passes.rankings import RankingsPass
from daskeval.core.passes.shuffling import AddressedRows, rows_per_shard
from daskeval.core.slots import Slot
from daskeval.core.state import EvaluationState, RankingKey
from daskeval.core.summary import PassOutput
from daskeval.results import ALL_ROWS
from daskeval.statistics.binarizers import Entries, PositiveClass
from daskeval.statistics.heads import Heads
from daskeval.statistics.ranges import RangeFinder, Ranges
from daskeval.statistics.ranking import Ranking, Resolution
from daskeval.statistics.recoding import looked_up
from daskeval.statistics.reductions import RankBounds
from daskeval.statistics.zoom import Zoom

_MAX_SORTED = 1 << 22  # entries of one bin
_CROWDED = 1 / 32  # of all entries: left whole, such a bin would be a straight stretch in every curve


def refinement_pass(state: EvaluationState, doubts: Mapping[RankingKey, np.ndarray]) -> "ZoomPass | SortPass":
    """The pass that comes next for rankings whose masked steps are in doubt."""
    too_large = {key: np.flatnonzero(steps & _is_too_large(key, state.rankings[key])) for key, steps in doubts.items()}
    ranges = {key: Ranges.of(state.rankings[key].steps, steps, steps) for key, steps in too_large.items() if len(steps)}
    if ranges:
        return ZoomPass(plan=state.plan, slices=state.summary.slices, ranges=ranges, steps=too_large)

    chosen = {key: _worth_sorting(state.rankings[key], steps) for key, steps in doubts.items()}
    entries = sum(int(_sizes(state.rankings[key])[steps].sum()) for key, steps in chosen.items())
    resolutions = {
        key: state.rankings[key].plan_resolution(steps, rows_per_shard(entries)) for key, steps in chosen.items()
    }
    packed = {key: np.packbits(steps) for key, steps in chosen.items()}
    cuts = {key: resolution.cuts for key, resolution in resolutions.items()}
    slices = state.summary.slices
    return SortPass(plan=state.plan, slices=slices, cuts=cuts, resolutions=resolutions, packed_steps=packed)


def _sizes(ranking: Ranking) -> np.ndarray:
    return np.asarray(ranking.steps.bins.sizes)


def _is_too_large(key: RankingKey, ranking: Ranking) -> np.ndarray:
    sizes = _sizes(ranking)
    if key.slicing != ALL_ROWS:
        return sizes > _MAX_SORTED
    crowded = max(_CROWDED * sizes.sum(), shuffling.MIN_SHARD_ROWS)
    return np.asarray(sizes > min(_MAX_SORTED, crowded))


def _worth_sorting(ranking: Ranking, doubtful: np.ndarray) -> np.ndarray:
    """Where most of a segment must be sorted, sorting all of it is quicker than finding each row among many ranges."""
    chosen = doubtful | ranking.resolved
    sizes = _sizes(ranking)
    segment = ranking.steps.segment
    is_sortable = sizes <= _MAX_SORTED
    is_mostly_chosen = 2 * np.bincount(segment, sizes * chosen) > np.bincount(segment, sizes * is_sortable)
    return np.asarray(chosen | (is_mostly_chosen[segment] & is_sortable))


class ZoomPass(LaterPass, MapPass, kw_only=True):
    """Counts the scores of some bins again, in finer bins."""

    title = "Refining"

    ranges: dict[RankingKey, Ranges]
    steps: dict[RankingKey, np.ndarray]  # the positions of the steps that those ranges are

    @property
    def definition(self) -> Sequence[object]:
        arrays = [array for ranges in self.ranges.values() for array in (ranges.offsets, ranges.low, ranges.high)]
        return [*super().definition, *self.ranges, *arrays]

    def map(self, batches: Iterable[Batch]) -> PassOutput:
        zooms = {key: Zoom(ranges, key.is_weighted(self.plan)) for key, ranges in self.ranges.items()}
        reader = self.row_reader()
        for rows in reader.read(batches):
            for key, zoom in zooms.items():
                zoom.add(key.entries(rows))
        return PassOutput(reader.rows, [zoom.state for zoom in zooms.values()])

    def merge(self, parts: Sequence[PassOutput]) -> PassOutput:
        by_ranking = zip(*(part.states for part in parts), strict=True)
        return PassOutput(sum(part.rows for part in parts), [Zoom.merge(states) for states in by_ranking])

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        for (key, ranges), zoomed in zip(self.ranges.items(), output.states, strict=True):
            n_ranges = len(ranges.sizes)
            expect_same_rows(zoomed["counts"].reshape(n_ranges, -1).sum(axis=1), ranges.sizes)
            state.rankings[key].split(self.steps[key], Zoom.bins(zoomed, n_ranges))


class SortPass(RankingsPass, kw_only=True):
    """Ranks the scores of some bins exactly. A ranking's parts are ranges of scores."""

    title = "Resolving ranks"

    resolutions: dict[RankingKey, Resolution]
    packed_steps: dict[RankingKey, np.ndarray]  # a bit for each step, set if it is resolved

    @property
    def definition(self) -> Sequence[object]:
        parts = [*super().definition, *self.resolutions]
        for each in self.resolutions.values():
            parts += [each.reductions, *each.ranges, each.contested, each.cuts]
        return parts

    @property
    def nbytes(self) -> int:
        entries = sum(int(each.ranges.sizes.sum()) for each in self.resolutions.values())
        return entries * (9 + self.weight_bytes)  # a score and a narrow tag

    def addressed(self, batches: Iterable[Batch]) -> Iterator[AddressedRows]:
        """The entries that lie in a range. An entry's tag is twice its range, plus one for a positive."""
        finders = {key: RangeFinder(resolution.ranges) for key, resolution in self.resolutions.items()}
        shard_of_tag = {key: self.shard_of_part(key).repeat(2) for key in self.cuts}
        # A shard's tags are consecutive, so their low bits tell them apart.
        most_ranges = max(np.diff(cuts).max() for cuts in self.cuts.values())
        narrow_type = np.min_scalar_type(2 * most_ranges)

        for rows in self.row_reader().read(batches):
            for key, finder in finders.items():
                entries = finder.select(key.entries(rows))
                if len(entries.tag):
                    columns = entries.columns() | {"tag": entries.tag.astype(narrow_type)}
                    yield AddressedRows(looked_up(shard_of_tag[key], entries.tag), columns)

    def finish(self, index: int, shard: ShardRows) -> PassOutput:
        key, ranges = self.contents[index]
        resolution = self.resolutions[key]
        expect_same_rows(shard.rows, resolution.ranges.sizes[ranges].sum())
        columns = shard.load()
        columns["tag"] -= np.array(2 * ranges.start).astype(columns["tag"].dtype)
        exact = resolution.reduce_shard(ranges, Entries.of(columns))
        return PassOutput(shard.rows, [{"exact": np.array(exact)}])

    def output_from_heads(self, state: EvaluationState) -> PassOutput | None:
        """The output that reading the rows would give, if the first pass has kept all the entries that are needed."""
        states = []
        for key, resolution in self.resolutions.items():
            heads = state.gathered.get(Slot(key.model, key.slicing, False, Heads()))
            if heads is None or key.binarizer != PositiveClass():
                return None
            entries = RangeFinder(resolution.ranges).select(Entries.of(heads))
            if len(entries.tag) < resolution.ranges.sizes.sum():
                return None
            for start, stop in pairwise(resolution.cuts.tolist()):
                own = entries.select((entries.tag >= 2 * start) & (entries.tag < 2 * stop))
                exact = resolution.reduce_shard(slice(start, stop), own._replace(tag=own.tag - 2 * start))
                states.append({"exact": np.array(exact)})
        return PassOutput(0, states)

    def apply(self, output: PassOutput, state: EvaluationState) -> None:
        for key, resolution in self.resolutions.items():
            by_reduction = np.concatenate([each["exact"] for each in output.states[self.runs[key]]], axis=2)
            ranking = state.rankings[key]
            steps = np.unpackbits(self.packed_steps[key], count=len(ranking.resolved)).view(bool)
            ranking.resolve(steps, resolution.ranges, [RankBounds(*bounds) for bounds in by_reduction])
