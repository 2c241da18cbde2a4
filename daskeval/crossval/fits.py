"""What comes back from fitting."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from daskeval.crossval.scorer import Scores
from daskeval.errors import one_line
from daskeval.usercode.serialized import Serialized

CONSTANT = -1  # the index of the constant predictor, which is fitted beside the candidates


@dataclass
class FitResult:
    """One candidate's results on one split, or on a range of leave-one-out's splits."""

    test: Scores = field(default_factory=dict)
    train: Scores = field(default_factory=dict)
    thresholds: Scores = field(default_factory=dict)  # at which `test` was measured, if they were chosen beforehand
    train_rows: int = 0
    widths: list[int] = field(default_factory=list)  # the number of features that reach each step, or 0 if unknown
    fit_time: float = 0.0
    score_time: float = 0.0
    nonzero: int | None = None  # coefficients
    warnings: list[str] = field(default_factory=list)  # each once for each fit that gave it
    error: str | None = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # held-out predictions and scores, or coefficients
    model: Serialized[Any] | None = None


@dataclass
class CandidateResult:
    """One candidate's results on every split."""

    fits: list[FitResult]
    pooled: Scores = field(default_factory=dict)
    on_all_rows: FitResult | None = None  # under leave-one-out, the fit that gives the training score

    @property
    def error(self) -> str | None:
        return next((fit.error for fit in [*self.fits, self.on_all_rows] if fit and fit.error), None)

    @property
    def training_fits(self) -> list[FitResult]:
        """The fits that have training scores and describe a fitted model."""
        if self.error:
            return []
        return [self.on_all_rows] if self.on_all_rows else self.fits


class OutOfFold(NamedTuple):
    """Out-of-fold predictions, in the order of the rows."""

    row: np.ndarray
    fold: np.ndarray
    repeat: np.ndarray
    label: np.ndarray
    prediction: np.ndarray
    score: np.ndarray | None = None

    def sorted_by_row(self) -> "OutOfFold":
        order = np.argsort(self.row, kind="stable")
        fields: list[Any] = [None if values is None else values[order] for values in self]
        return OutOfFold(*fields)


def warning_lines(warned: Iterable[Warning]) -> list[str]:
    """Describe each warning once. They become data, as nobody sees a worker's."""
    return list(dict.fromkeys(one_line(warning) for warning in warned if not isinstance(warning, ResourceWarning)))


def count_nonzero(model: Any) -> int | None:
    coefficients = getattr(model, "coef_", None)
    return None if coefficients is None else int((coefficients != 0).sum())
