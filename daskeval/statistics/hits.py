"""The hits of a ranking: the steps that hold a positive, which are all that a `RankSum` needs.

Only the positives are sorted. Each negative is counted where it falls among them.
"""

import numpy as np

from daskeval.compiled import kernel, pooled, pooled_zeros
from daskeval.statistics.binarizers import Entries
from daskeval.statistics.marks import Marks
from daskeval.statistics.ordering import rank_of, score_of
from daskeval.statistics.steps import Bins, Steps

_SLOTS_PER_HIT = 6
_MAX_POSITIVE_SHARE = 0.4  # with more positives, it is quicker to sort everything
_MAX_VALUES_PER_ENTRY = 4  # with more float32 values among the scores, it is quicker to sort than to count each
_SPARE_BITS = 29  # that a float64 has beyond a float32


def hit_steps(entries: Entries, above: np.ndarray, totals: np.ndarray) -> Steps:
    """Return the hits, and perhaps the other steps too. The segments are parts of rankings, as for `Steps.of`."""
    segments = len(above)
    if segments == 1 and entries.score.dtype == np.float32:
        values = _float32_values_among(entries.score)
        if values <= _MAX_VALUES_PER_ENTRY * len(entries.score):
            return _by_counting(entries, values, above[0], totals)
    positives = np.flatnonzero((entries.tag.astype(np.uint8) & 1).view(bool))
    if len(positives) > _MAX_POSITIVE_SHARE * len(entries.tag):
        return Steps.of(Bins.of_entries(entries, segments), above, totals)
    hits = Bins.of_entries(entries.select(positives), segments)
    return with_negatives(hits, entries, above).replace(totals=totals)


def with_negatives(hits: Bins, entries: Entries, above: np.ndarray) -> Steps:
    """Make steps from the bins of all the positives, and the entries' negatives. Their positives are passed over."""
    marks = Marks(hits.offsets, hits.low, hits.high, _SLOTS_PER_HIT)
    negatives = _zero_pairs(marks.places, entries)  # those just above each hit, and those that tie with it
    _count_negatives(marks.find(entries), entries.tag, entries.weight, negatives.ravel())
    running = above.copy()
    neg, fp, tp = pooled((3, len(hits.pos)))
    _cumulate(hits.offsets, negatives, hits.pos, running, neg, fp, tp)
    return Steps(hits._replace(neg=neg), fp, tp, running)


def _zero_pairs(pairs: int, entries: Entries) -> np.ndarray:
    """Make counters for the entries' weights, as narrow as they can be, since they are hit at random."""
    return pooled_zeros((pairs, 2), np.int32 if entries.weight is None else np.float64)


@kernel
def _count_negatives(found: np.ndarray, tag: np.ndarray, weight: np.ndarray | None, negatives: np.ndarray) -> None:
    for i in range(len(found)):
        is_negative = ~tag[i] & 1
        negatives[found[i]] += is_negative * (1 if weight is None else weight[i])


@kernel
def _cumulate(
    offsets: np.ndarray,
    negatives: np.ndarray,
    pos: np.ndarray,
    running: np.ndarray,
    neg: np.ndarray,
    fp: np.ndarray,
    tp: np.ndarray,
) -> None:
    """Fill in `neg`, `fp` and `tp`. Each segment starts from its row of `running`, and leaves its totals there."""
    for segment in range(len(running)):
        fp_so_far, tp_so_far = running[segment, 0], running[segment, 1]
        for i in range(np.uint64(offsets[segment]), np.uint64(offsets[segment + 1])):
            place = i + np.uint64(segment)
            tied = negatives[place, 1]
            fp_so_far += negatives[place, 0] + tied
            tp_so_far += pos[i]
            neg[i] = tied
            fp[i], tp[i] = fp_so_far, tp_so_far
        below_all_hits = negatives[offsets[segment + 1] + segment, 0]
        running[segment, 0] = fp_so_far + below_all_hits
        running[segment, 1] = tp_so_far


def _float32_values_among(score: np.ndarray) -> int:
    """Count the float32 values from the least score to the greatest. If their signs differ, it is far too many."""
    low, high = np.array([score.min(), score.max()], np.float64).view(np.int64).tolist()
    return int(abs(high - low) >> _SPARE_BITS) + 1


def _by_counting(entries: Entries, values: int, above: np.ndarray, totals: np.ndarray) -> Steps:
    """Find the hits with a slot for each float32 value from the top down, so that nothing needs sorting."""
    top = float(entries.score.max())
    weights = _zero_pairs(values, entries)
    _count_slots(*entries, top, pooled(len(entries.tag), np.uint32), weights.ravel())
    slot = pooled(values + 1, np.uint32)
    fp = pooled(values + 1)
    hits = _list_hits(weights, above[0], slot, fp)
    score, neg, pos, tp = pooled((4, hits))
    _describe_hits(weights, slot, top, above[1], score, neg, pos, tp)
    return Steps(Bins(np.array([0, hits]), score, score, neg, pos), fp[:hits], tp, totals)


@kernel
def _count_slots(
    score: np.ndarray, tag: np.ndarray, weight: np.ndarray | None, top: float, cells: np.ndarray, weights: np.ndarray
) -> None:
    for i in range(len(score)):  # on its own, this loop uses vectors
        slot = np.uint64(rank_of(top) - rank_of(score[i])) >> np.uint64(_SPARE_BITS)
        cells[i] = 2 * np.int64(slot) + tag[i]
    for i in range(len(score)):
        weights[cells[i]] += 1 if weight is None else weight[i]


@kernel
def _list_hits(weights: np.ndarray, fp_so_far: float, slot: np.ndarray, fp: np.ndarray) -> int:
    """List the slots that hold a positive, with the false positives down to each, and return their number."""
    hits = np.uint64(0)
    for i in range(len(weights)):
        fp_so_far += weights[i, 0]
        slot[hits] = i
        fp[hits] = fp_so_far
        hits += np.uint64(weights[i, 1] > 0)  # any other slot is written over, which is quicker than a branch
    return int(np.int64(hits))


@kernel
def _describe_hits(
    weights: np.ndarray,
    slot: np.ndarray,
    top: float,
    tp_so_far: float,
    score: np.ndarray,
    neg: np.ndarray,
    pos: np.ndarray,
    tp: np.ndarray,
) -> None:
    for i in range(len(score)):
        score[i] = score_of(rank_of(top) - (int(np.int64(slot[i])) << _SPARE_BITS))
        neg[i], pos[i] = weights[slot[i], 0], weights[slot[i], 1]
        tp_so_far += pos[i]
        tp[i] = tp_so_far
