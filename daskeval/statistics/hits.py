"""The steps that hold a positive, which are all that a sum over steps needs.

Only the positives are sorted. Each negative is counted where it falls among them.
"""

import numpy as np

from daskeval.compiled import kernel
from daskeval.statistics.contests import Entries
from daskeval.statistics.marks import Marks
from daskeval.statistics.ordering import rank_of, score_of
from daskeval.statistics.steps import Bins, Steps

_SLOTS_PER_HIT = 6
_FEW = 0.4  # with a larger share of positives, it is quicker to sort everything
_SPARE_BITS = 29  # that a float64 has beyond a float32


def hit_steps(entries: Entries, above: np.ndarray, totals: np.ndarray) -> Steps:
    """These steps, and perhaps the others. The lanes are parts of rankings, as for `Steps.of`."""
    if len(above) == 1 and (slots := _crowded_slots(entries.score)):
        weights, columns = _tallies(slots, entries), np.empty((5, min(slots, len(entries.score)) + 1))
        filled = _count_slots(*entries, float(entries.score.max()), above[0], weights, *columns)
        score, neg, pos, fp, tp = columns[:, :filled]
        return Steps(Bins(np.array([0, filled]), score, score, neg, pos), fp, tp, totals)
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
    for lane in range(len(running)):
        false, true = running[lane, 0], running[lane, 1]
        for i in range(np.uint64(bounds[lane]), np.uint64(bounds[lane + 1])):
            place = i + np.uint64(lane)
            false += negatives[place, 0] + negatives[place, 1]
            true += pos[i]
            neg[i], fp[i], tp[i] = negatives[place, 1], false, true
        running[lane, 0], running[lane, 1] = false + negatives[bounds[lane + 1] + lane, 0], true


def _crowded_slots(score: np.ndarray) -> int:
    """How many float32 values lie among these scores, if that is so few that counting each is quicker. Else 0."""
    if score.dtype != np.float32:
        return 0
    low, high = np.array([score.min(), score.max()], np.float64).view(np.int64).tolist()
    slots: int = (abs(high - low) >> _SPARE_BITS) + 1
    return slots if slots <= 2 * len(score) else 0


@kernel
def _count_slots(
    score: np.ndarray,
    tag: np.ndarray,
    weight: np.ndarray | None,
    highest: float,
    above: np.ndarray,
    weights: np.ndarray,
    distinct: np.ndarray,
    neg: np.ndarray,
    pos: np.ndarray,
    fp: np.ndarray,
    tp: np.ndarray,
) -> int:
    top, false, true, at = rank_of(highest), above[0], above[1], np.uint64(0)
    for i in range(len(score)):
        slot = np.uint64((top - rank_of(score[i])) >> _SPARE_BITS)
        weights[slot, np.uint32(tag[i])] += 1 if weight is None else weight[i]
    for i in range(len(weights)):  # a slot with no positive is written too, and then written over
        negative, positive = weights[i, 0], weights[i, 1]
        false, true = false + negative, true + positive
        distinct[at], neg[at], pos[at] = score_of(top - (i << _SPARE_BITS)), negative, positive
        fp[at], tp[at] = false, true
        at += np.uint64(positive > 0)
    return int(np.int64(at))
