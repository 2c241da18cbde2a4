"""What comes back from fitting."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from daskeval.crossval.models.loading import described
from daskeval.crossval.models.parcel import Parcel
from daskeval.crossval.scorer import Scores

CONSTANT = -1  # the index of the constant predictor, which is fitted beside the candidates


@dataclass
class Fit:
    """One candidate on one split, or on a stretch of leave-one-out's."""

    test: Scores = field(default_factory=dict)
    train: Scores = field(default_factory=dict)
    train_rows: int = 0
    fit_time: float = 0.0
    score_time: float = 0.0
    nonzero: int | None = None
    warnings: list[str] = field(default_factory=list)  # each once for each fit that gave it
    error: str | None = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    model: Parcel[Any] | None = None


@dataclass
class Outcome:
    """One candidate on every split."""

    fits: list[Fit]
    pooled: Scores = field(default_factory=dict)
    whole: Fit | None = None  # under leave-one-out, the fit on all rows, which gives the training score

    @property
    def error(self) -> str | None:
        return next((fit.error for fit in [*self.fits, self.whole] if fit and fit.error), None)


class HeldOut(NamedTuple):
    """Out-of-fold predictions, in the order of the rows."""

    row: np.ndarray
    fold: np.ndarray
    repeat: np.ndarray
    label: np.ndarray
    prediction: np.ndarray
    score: np.ndarray | None = None


@contextmanager
def noting_warnings(noted: list[str]) -> Iterator[None]:
    """Warnings become data, as nobody sees a worker's. Only for use in a lane: the filters are process-wide."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            yield
        finally:
            noted += dict.fromkeys(described(w.message) for w in caught if w.category is not ResourceWarning)  # type: ignore[arg-type]


def count_nonzero(step: Any) -> int | None:
    coefficients = getattr(step, "coef_", None)
    return None if coefficients is None else int((coefficients != 0).sum())
