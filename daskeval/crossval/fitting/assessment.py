"""What `daskeval cv` measures of a fit: its scores on both sides of the split, and its held-out predictions."""

import math
import time
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from daskeval.crossval.fits import FitResult, count_nonzero, warning_lines
from daskeval.crossval.fitting.fitter import Fitted, Form
from daskeval.crossval.fitting.responses import finer_margins, get_responses
from daskeval.crossval.scorer import Responses, ScoreKind, Scores
from daskeval.crossval.scoring import Scoring, score_of_class
from daskeval.errors import InputError, one_line
from daskeval.execution.host import recorded_warnings
from daskeval.record import Record
from daskeval.usercode.pickling import portable


class MetricAssessment(Record):
    """The `Assessment` that scores a model with a search's metrics, and gives a `FitResult`."""

    scoring: Scoring
    keep_models: bool
    keep_scores: bool  # of held-out rows, even if no metric needs them
    thresholds: Scores  # for the metrics that must not choose their own on the held-out rows

    def check(self, last_step: Any) -> None:
        self.scoring.scorer(self.scoring.kind_of(last_step))

    def of_fit(self, fitted: Fitted) -> FitResult:
        transformed = fitted.transformed
        kind = self.scoring.kind_of(fitted.shared.steps[-1])
        result = FitResult(
            train_rows=len(fitted.split.train),
            widths=[*transformed.widths, transformed.width],
            fit_time=fitted.fit_time,
            nonzero=count_nonzero(fitted.predictor.model),
        )
        with recorded_warnings() as warned:
            if transformed.test is not None:
                self._add_test_scores(result, fitted, kind)
            if transformed.train is not None:
                responses = self._responses(fitted, transformed.train, fitted.split.train, kind)
                result.train = self._scores(fitted, transformed.train, responses, kind)
                result.train |= self._by_scorers(fitted, fitted.split.train)
        result.warnings = warning_lines([*fitted.warnings, *warned])
        if self.keep_models:
            result.model = portable(fitted.model())
        return result

    def of_failure(self, errors: dict[Form, Exception]) -> FitResult:
        form_of: dict[str, Form] = {}
        for form, error in errors.items():
            if isinstance(error, InputError):
                return FitResult(error=str(error))
            form_of.setdefault(one_line(error), form)
        first, *others = form_of
        return FitResult(error=first + "".join(f" Given {form_of[other]} instead: {other}" for other in others))

    def _add_test_scores(self, result: FitResult, fitted: Fitted, kind: ScoreKind) -> None:
        began = time.perf_counter()
        features = fitted.transformed.test
        responses = self._responses(fitted, features, fitted.split.test, kind, self.keep_scores)
        if fitted.rows.kind != "loo":
            result.test = self._scores(fitted, features, responses, kind)
            result.test |= self._by_scorers(fitted, fitted.split.test)
        if self.thresholds:
            result.thresholds = {name: at for name, at in self.thresholds.items() if result.test[name] is not None}
            result.test |= self.scoring.score_at_thresholds(result.thresholds, responses)
        if fitted.rows.kind in ("fold", "loo"):
            result.arrays["prediction"] = responses.prediction
            if responses.score is not None:
                result.arrays["score"] = responses.score
        result.score_time = fitted.transformed.score_time + time.perf_counter() - began

    def _responses(
        self, fitted: Fitted, features: Any, rows: np.ndarray, kind: ScoreKind, keep_scores: bool = False
    ) -> Responses:
        wants_scores = keep_scores or self.scoring.needs_scores(kind)
        return get_responses(fitted.predictor, features, fitted.data, rows, kind if wants_scores else None)

    def _by_scorers(self, fitted: Fitted, rows: np.ndarray) -> Scores:
        """Call each scorer on the whole model. One may want more of it than the constant predictor has."""
        weight = fitted.data.weight_of(rows)
        weights = {} if weight is None else {"sample_weight": weight}
        scores: Scores = dict.fromkeys(self.scoring.asked.scorers)
        for name, scorer in self.scoring.asked.scorers.items():
            with suppress(Exception) if fitted.shared.is_constant else nullcontext():
                score = float(scorer(fitted.model(), fitted.features_of(rows), fitted.data.target(rows), **weights))
                scores[name] = score if math.isfinite(score) else None
        return scores

    def _scores(self, fitted: Fitted, features: Any, responses: Responses, kind: ScoreKind) -> Scores:
        scoring = self.scoring
        scores = scoring.score(kind, responses)
        if scoring.margin_scorer and kind == "probabilities":
            assert responses.score is not None and fitted.data.class_values is not None
            probability = score_of_class(responses.score, scoring.positive_position)
            margins = finer_margins(fitted.predictor, features, fitted.data.class_values, probability)
            if margins is not None:
                scores |= scoring.margin_scorer(responses._replace(score=margins))
        return scores
