"""Which model is best, and where a change came from."""

from collections.abc import Sequence

import numpy as np

from daskeval.record import Record
from daskeval.results.decisions import Verdict

EXPLAINED_FIELDS = ("within", "mix", "share", "reference_share")


class Standing(Record, kw_only=True):
    """One model's place on a leaderboard. Where its value is undefined, so is all but its verdict."""

    model: str
    value: float | None = None
    interval: tuple[float, float] | None = None
    verdict: Verdict | None = None  # None for the baseline, and without gates
    tied_with_best: bool | None = None  # it is not shown to be worse


class Leaderboard(Record):
    """Every model, with the baseline, from the best to the worst by one metric over all rows."""

    metric: str
    standings: Sequence[Standing]


class Explanation(Record, kw_only=True):
    """The change in one model's mean, in parts. Arrays have a value for each key, and the parts add up to it."""

    model: str
    slicing: int
    metric: str
    keys: Sequence[tuple[str | None, ...]]  # the slices of both sides
    within: np.ndarray  # from the slice's own value changing
    mix: np.ndarray  # from its share changing
    share: np.ndarray  # of the weight
    reference_share: np.ndarray
