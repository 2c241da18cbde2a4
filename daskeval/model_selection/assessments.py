"""What the drop-in functions measure of each fit: what scikit-learn's scorers say of it, or its predictions."""

import time
import traceback
import warnings
from collections.abc import Iterable
from functools import partial, wraps
from numbers import Real
from typing import Any

from sklearn.metrics import check_scoring

from daskeval.crossval.fitting.fitter import Fitted, Form
from daskeval.crossval.fitting.responses import Predictor
from daskeval.crossval.models.traits import is_metric_scorer
from daskeval.model_selection.binary import binary_scores
from daskeval.model_selection.outcomes import ONLY_SCORE, ErrorScore, Outcome
from daskeval.record import Record
from daskeval.usercode.pickling import portable

_RESPONSE_METHODS = ("predict", "predict_proba", "decision_function")


def is_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def by_name(scoring: Any) -> dict[str, Any]:
    """Return each of the names, scorers or None that `scoring=` holds."""
    if not is_several(scoring):
        return {ONLY_SCORE: scoring}
    return scoring if isinstance(scoring, dict) else {name: name for name in scoring}


class ScorerAssessment(Record):
    """The `Assessment` that calls a scikit-learn scorer, and gives an `Outcome`."""

    scoring: Any  # as the user gave it
    scorer: Any
    error_score: ErrorScore
    sides: tuple[str, ...]
    keep_models: bool = False

    @classmethod
    def of(cls, estimator: Any, scoring: Any, error_score: ErrorScore, train_scores: bool) -> "ScorerAssessment":
        if error_score != "raise" and not isinstance(error_score, Real):
            raise ValueError(f"error_score must be the string 'raise' or a number, not {error_score!r}.")
        scorer = check_scoring(estimator, scoring, raise_exc=error_score == "raise")
        return cls(scoring, scorer, error_score, ("test", "train") if train_scores else ("test",))

    @property
    def needs_only_responses(self) -> bool:
        """Whether the last step, on transformed rows, scores as the whole pipeline would."""
        return all(scorer is None or is_metric_scorer(scorer) for scorer in by_name(self.scoring).values())

    def check(self, last_step: Any) -> None:
        """Any estimator may be fitted."""

    def of_fit(self, fitted: Fitted) -> Outcome:
        outcome = Outcome(fit_time=fitted.fit_time)
        with fitted.config.recorded_warnings() as warned:
            for side in self.sides:
                began = time.perf_counter()
                outcome.scores[side] = self._scores(fitted, side)
                if side == "test":
                    outcome.score_time = fitted.transformed.score_time + time.perf_counter() - began
        outcome.warnings = _as_data([*fitted.warnings, *warned])
        if self.keep_models:
            outcome.model = portable(fitted.model())
        return outcome

    def of_failure(self, errors: dict[Form, Exception]) -> Outcome:
        [error] = errors.values()
        if self.error_score == "raise":
            raise error
        return Outcome(error="".join(traceback.format_exception(error)))

    def _scores(self, fitted: Fitted, side: str) -> Any:
        rows = getattr(fitted.split, side)
        target = fitted.data.target(rows)
        if not self.needs_only_responses or target is None:
            model = fitted.model()
            features = fitted.features_of(rows)
        elif len(fitted.shared.candidates) == 1:
            model = fitted.last_step.model
            features = fitted.last_step.guarded(getattr(fitted.transformed, side))
        else:
            model = _AtSize(fitted.predictor)
            features = getattr(fitted.transformed, side)
        arguments = [features] if target is None else [features, target]
        params = fitted.data.score_params.of_rows(rows) if fitted.data.score_params else {}
        faster = None if params else binary_scores(model, features, target, by_name(self.scoring))
        if faster:
            return faster if is_several(self.scoring) else faster[ONLY_SCORE]
        try:
            scores = self.scorer(model, *arguments, **params)
        except Exception as error:
            if self.error_score == "raise":
                raise
            if is_several(self.scoring):  # the fault is in how they were put together, and stops the search
                return error
            return self._score_for_failure(traceback.format_exc())
        if not is_several(self.scoring):
            return scores
        # One of several scorers that fails gives its traceback.
        return {name: self._score_for_failure(own) if isinstance(own, str) else own for name, own in scores.items()}

    def _score_for_failure(self, details: str) -> ErrorScore:
        warnings.warn(f"Scoring failed, so this split scores {self.error_score}.\n{details}", stacklevel=1)
        return self.error_score


class _AtSize:
    """A stand-in for an ensemble, which responds as the first members of a larger one do."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._predictor.model, name)
        return wraps(member)(partial(self._predictor.call, name)) if name in _RESPONSE_METHODS else member

    def score(self, *arguments: Any, **keywords: Any) -> float:
        return type(self._predictor.model).score(self, *arguments, **keywords)


class PredictionAssessment(Record):
    """The `Assessment` that predicts the held-out rows. Its `Outcome` has them beside the model's classes."""

    method: str

    def check(self, last_step: Any) -> None:
        """Any estimator may be fitted."""

    def of_fit(self, fitted: Fitted) -> Outcome:
        with fitted.config.recorded_warnings() as warned:
            predictions = fitted.last_step.call(self.method, fitted.transformed.test)
        classes = None if self.method == "predict" else getattr(fitted.last_step.model, "classes_", None)
        return Outcome(predictions=(predictions, classes), warnings=_as_data([*fitted.warnings, *warned]))

    def of_failure(self, errors: dict[Form, Exception]) -> Outcome:
        [error] = errors.values()
        raise error


def _as_data(warned: Iterable[Warning]) -> list[tuple[type[Warning], str]]:
    return [(type(warning), str(warning)) for warning in warned]
