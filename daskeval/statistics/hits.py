"""The steps that hold a positive, which are all that a sum over steps needs.

Only the positives are sorted. Each negative is counted where it falls among them.
"""

import numpy as np

from daskeval.compiled import kernel
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.marks import Marks
from daskeval.statistics.ordering import rank_of, score_of
from daskeval.statistics.steps import Bins, Steps

_SLOTS_PER_HIT = 6
_FEW = 0.4  # with a larger share of positives, it is quicker to sort everything
_SPARE_BITS = 29  # that a float64 has beyond a float32


def hit_steps(entries: Entries, above: np.ndarray, totals: np.ndarray) -> Steps:
    """These steps, and perhaps the others. The segments are parts of rankings, as for `Steps.of`."""
    if len(above) == 1 and (slots := _crowded_slots(entries.score)):
        return _of_slots(entries, slots, above[0], totals)
    positives = np.flatnonzero((entries.tag.astype(np.uint8) & 1).view(bool))
    if len(positives) > _FEW * len(entries.tag):
        return Steps.of(Bins.of_entries(entries, len(above)), above, totals)
    steps = with_negatives(Bins.of_entries(entries.select(positives), len(above)), entries, above)
    return Steps(steps.bins, steps.fp, steps.tp, totals)


def with_negatives(hits: Bins, entries: Entries, above: np.ndarray) -> Steps:
    """`hits` are the bins of all the positives. Any that are among the entries are passed over."""
    marks = Marks(hits.bounds, hits.low, hits.high, _SLOTS_PER_HIT)
    negatives = _tallies(marks.places, entries)  # those just above each hit, and those that tie with it
    _count_negatives(marks.find(entries), entries.tag, entries.weight, negatives.ravel())
    running, (neg, fp, tp) = above.copy(), np.empty((3, len(hits.pos)))
    _cumulate(hits.bounds, negatives, hits.pos, running, neg, fp, tp)
    return Steps(hits._replace(neg=neg), fp, tp, running)


def _tallies(pairs: int, entries: Entries) -> np.ndarray:
    """As narrow as they can be, since they are hit at random."""
    return np.zeros((pairs, 2), np.int32 if entries.weight is None else np.float64)


@kernel
def _count_negatives(found: np.ndarray, tag: np.ndarray, weight: np.ndarray | None, negatives: np.ndarray) -> None:
    for i in range(len(found)):
        negatives[found[i]] += (~tag[i] & 1) * (1 if weight is None else weight[i])


@kernel
def _cumulate(
    bounds: np.ndarray,
    negatives: np.ndarray,
    pos: np.ndarray,
    running: np.ndarray,
    neg: np.ndarray,
    fp: np.ndarray,
    tp: np.ndarray,
) -> None:
    for segment in range(len(running)):
        false, true = running[segment, 0], running[segment, 1]
        for i in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            place = i + np.uint64(segment)
            false += negatives[place, 0] + negatives[place, 1]
            true += pos[i]
            neg[i], fp[i], tp[i] = negatives[place, 1], false, true
        running[segment, 0], running[segment, 1] = false + negatives[bounds[segment + 1] + segment, 0], true


def _crowded_slots(score: np.ndarray) -> int:
    """How many float32 values lie among these scores, if that is so few that counting each is quicker. Else 0."""
    if score.dtype != np.float32:
        return 0
    low, high = np.array([score.min(), score.max()], np.float64).view(np.int64).tolist()
    slots: int = (abs(high - low) >> _SPARE_BITS) + 1
    return slots if slots <= 4 * len(score) else 0


def _of_slots(entries: Entries, slots: int, above: np.ndarray, totals: np.ndarray) -> Steps:
    """With a slot for each float32 value from the top down, nothing needs sorting."""
    top, weights = float(entries.score.max()), _tallies(slots, entries)
    _count_slots(*entries, top, np.empty(len(entries.tag), np.uint32), weights.ravel())
    slot, fp = np.empty(slots + 1, np.uint32), np.empty(slots + 1)
    hits = _list_hits(weights, above[0], slot, fp)
    score, neg, pos, tp = np.empty((4, hits))
    _describe_hits(weights, slot, top, above[1], score, neg, pos, tp)
    return Steps(Bins(np.array([0, hits]), score, score, neg, pos), fp[:hits], tp, totals)


@kernel
def _count_slots(
    score: np.ndarray, tag: np.ndarray, weight: np.ndarray | None, top: float, cells: np.ndarray, weights: np.ndarray
) -> None:
    for i in range(len(score)):  # on its own, this loop uses vectors
        cells[i] = 2 * np.int64(np.uint64(rank_of(top) - rank_of(score[i])) >> np.uint64(_SPARE_BITS)) + tag[i]
    for i in range(len(score)):
        weights[cells[i]] += 1 if weight is None else weight[i]


@kernel
def _list_hits(weights: np.ndarray, false: float, slot: np.ndarray, fp: np.ndarray) -> int:
    """A slot with no positive is written too, and then written over."""
    hits = np.uint64(0)
    for i in range(len(weights)):
        false += weights[i, 0]
        slot[hits], fp[hits] = i, false
        hits += np.uint64(weights[i, 1] > 0)
    return int(np.int64(hits))


@kernel
def _describe_hits(
    weights: np.ndarray,
    slot: np.ndarray,
    top: float,
    true: float,
    score: np.ndarray,
    neg: np.ndarray,
    pos: np.ndarray,
    tp: np.ndarray,
) -> None:
    for i in range(len(score)):
        score[i] = score_of(rank_of(top) - (int(np.int64(slot[i])) << _SPARE_BITS))
        neg[i], pos[i] = weights[slot[i], 0], weights[slot[i], 1]
        tp[i] = true = true + pos[i]
