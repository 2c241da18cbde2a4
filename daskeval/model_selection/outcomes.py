"""What comes back from a fit, and how those of a whole search become scikit-learn's arrays, warnings and errors."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from daskeval.usercode.serialized import Serialized

ONLY_SCORE = "score"  # the name of a lone scorer's score
ErrorScore = float | str  # or "raise"


@dataclass
class Outcome:
    """One candidate's results on one split."""

    scores: dict[str, Any] = field(default_factory=dict)  # what the scorer returned, for "test" and perhaps "train"
    fit_time: float = 0.0
    score_time: float = 0.0
    warnings: list[tuple[type[Warning], str]] = field(default_factory=list)
    error: str | None = None  # the traceback, if the fit failed
    model: Serialized[Any] | None = None
    predictions: Any = None

    def warn(self) -> None:
        """Give the warnings that were recorded where the caller would not see them."""
        for category, message in self.warnings:
            warnings.warn(message, category, stacklevel=2)


def report_failures(outcomes: Sequence[Outcome], error_score: ErrorScore) -> None:
    """Warn of the fits that failed, or raise if all did."""
    errors = Counter(outcome.error for outcome in outcomes if outcome.error)
    details = "".join(f"\n\n{count} fits failed with the following error:\n{error}" for error, count in errors.items())
    advice = "To stop at the first failure, pass error_score='raise'."
    if errors.total() == len(outcomes):
        raise ValueError(f"All the {len(outcomes)} fits failed. {advice}{details}")
    if errors:
        message = f"{errors.total()} fits failed out of a total of {len(outcomes)}, and score {error_score}."
        warnings.warn(f"{message} {advice}{details}", FitFailedWarning, stacklevel=2)


def has_named_scores(outcomes: Sequence[Outcome]) -> bool:
    return any(isinstance(outcome.scores.get("test"), dict) for outcome in outcomes)


def scores_by_name(outcomes: Sequence[Outcome], side: str, error_score: ErrorScore) -> dict[str, np.ndarray]:
    """Return each score of every outcome on one side. A fit or a scorer that failed has the `error_score`."""
    returned = [outcome.scores.get(side, error_score) for outcome in outcomes]
    for scores in returned:
        if isinstance(scores, Exception):
            raise scores
    names = next((list(scores) for scores in returned if isinstance(scores, dict)), [ONLY_SCORE])
    by_name = {}
    for name in names:
        values = [scores[name] if isinstance(scores, dict) else scores for scores in returned]
        by_name[name] = np.array([_number(value, name) for value in values])
    return by_name


def _number(score: Any, name: str) -> Number:
    if hasattr(score, "item") and np.size(score) == 1:
        score = score.item()
    if not isinstance(score, Number):
        raise ValueError(f"scoring must return a number, but {name!r} is {score!r:.200}.")
    return score
