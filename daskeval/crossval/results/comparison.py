"""Compares each candidate with the best, fold by fold."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.results.scores import ROUNDING
from daskeval.errors import listing
from daskeval.record import Record

_FALSE_DIFFERENCES = 0.05  # the chance that any of some equally good candidates is called worse
_MOST_NAMED = 3


class AgainstBest(Record):
    """A candidate's mean score less the best one's. It is tied unless the interval leaves 0 out."""

    difference: float
    interval: tuple[float, float]
    tied: bool


def compare_with_best(
    scores: Mapping[int, np.ndarray], best: int, info: SplitInfo, *, counts_rows: bool
) -> dict[int, AgainstBest]:
    """Give each candidate Nadeau and Bengio's corrected t interval, if there are at least two folds to pair.

    The best is known only afterwards, so any pair might have been compared, and Bonferroni's rule counts them all.
    `counts_rows` says that the metric is a share of rows, so that folds can agree exactly by chance.
    """
    best_scores = scores[best]
    is_scored = ~np.isnan(best_scores)
    folds = int(is_scored.sum())
    if folds < 2:
        return {}
    pairs = max(math.comb(len(scores), 2), 1)
    quantile = -stdtrit(folds - 1, _FALSE_DIFFERENCES / pairs / 2)
    comparisons = {}
    for index, own in scores.items():
        differences = (own - best_scores)[is_scored]
        differences[abs(differences) <= ROUNDING * abs(best_scores[is_scored])] = 0
        difference = float(differences.mean())
        variance = float(differences.var(ddof=1))
        if counts_rows:  # at least this share of a fold's rows differ, and their count varies as a binomial's
            variance = max(variance, abs(difference) * (1 - abs(difference)) / info.held_out_rows)
        half_width = float(quantile * math.sqrt(variance * (1 / folds + info.held_out_ratio)))
        if math.isfinite(half_width):
            interval = (difference - half_width, difference + half_width)
            comparisons[index] = AgainstBest(difference, interval, tied=abs(difference) <= half_width)
    return comparisons


def describe_ties(comparisons: Mapping[int, AgainstBest], best: int, candidates: Sequence[Candidate]) -> str:
    """Say which candidates are tied with the best, the closest first."""
    others = sorted(comparisons.keys() - {best}, key=lambda index: (abs(comparisons[index].difference), index))
    tied = [_name(candidates[index], candidates[best]) for index in others if comparisons[index].tied]
    worse = len(others) - len(tied)
    if not others:
        return ""
    if not tied:
        return "On paired folds, every other candidate is worse than the best."
    ties = f"On paired folds, the best is tied with {listing(tied, _MOST_NAMED)}"
    return ties + {0: ".", 1: "; 1 is worse."}.get(worse, f"; {worse:,} are worse.")


def _name(candidate: Candidate, best: Candidate) -> str:
    """Name a candidate by what sets it apart. The candidates of a grid share their values, which `==` may not take."""
    shared = {name for name, value in best.params.items() if candidate.params.get(name) is value}
    own = {name: value for name, value in candidate.params.items() if name not in shared}
    return candidate.replace(params=own or candidate.params).title
