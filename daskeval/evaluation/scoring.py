"""Exact metrics of predictions that are in memory, by the same statistics and formulas. Cross-validation uses it."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from daskeval import metrics as catalogue
from daskeval.errors import InputError, listing
from daskeval.metrics import Request
from daskeval.metrics.evidence import Evidence, Problem
from daskeval.spelling import DEFAULT_POSITIVE, class_name, has_default_positive
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.statistic import ALL_ROWS, PlacedState, Shape, State, Statistic
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import TableStatistic

Gathered = list[State]
Scores = dict[str, float | None]


class Scorer:
    """With `classes`, labels and predictions are positions among them. Without, the task is regression."""

    def __init__(
        self,
        metrics: Sequence[str],
        *,
        classes: Sequence[str] | None = None,
        positive: str | None = None,
        scores: Literal["probabilities", "margins"] | None = None,
        outputs: int = 1,
        defaults: bool = False,
    ) -> None:
        names = [class_name(name) for name in classes or ()]
        self.positive = _positive(names, positive)
        self._are_probabilities = scores == "probabilities"
        self._positive_first = self.positive is not None and names[0] == self.positive
        self._problem = problem = Problem(
            "regression" if classes is None else "binary" if self.positive else "multiclass",
            classes=len(names),
            outputs=outputs if classes is None else 0,
            score=bool(scores and self.positive),
            class_scores=bool(scores and not self.positive),
            two_classes=bool(self.positive),
            weighted=True,
        )
        requests = [catalogue.request(text) for text in metrics]
        for request in requests:
            if fault := self._unfit(request, scores):
                raise InputError(f"{request.name} {fault}. Choose another --metric.")
        if defaults:
            requests += [request for request in catalogue.defaults(problem) if not self._unfit(request, scores)]
        self._requests = {request.name: request for request in requests}
        needs = [request.needs(problem) for request in self._requests.values()]
        self._reductions = list(dict.fromkeys(reduction for need in needs for reduction in need.reductions))
        tables = [table for need in needs for table in need.tables if isinstance(table, TableStatistic)]
        self._statistics: list[Statistic] = list(
            dict.fromkeys([*tables, *(Histogram(binarizer, None) for binarizer, _ in self._reductions)])
        )
        self.task, self.names = problem.task, list(self._requests)
        self.needs_scores = classes is not None and any(
            request.metric.family.reads != "classes" for request in requests
        )

    def direction(self, name: str) -> int:
        return {"higher": 1, "lower": -1, None: 0}[self._requests[name].metric.better]

    def __call__(
        self,
        label: np.ndarray,
        prediction: np.ndarray,
        score: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ) -> Scores:
        return self.finish([self.gather(label, prediction, score, weight)])

    def gather(
        self,
        label: np.ndarray,
        prediction: np.ndarray,
        score: np.ndarray | None = None,
        weight: np.ndarray | None = None,
    ) -> Gathered:
        """`score` has a column for each class, or is the second class's."""
        if weight is not None and not weight.all():
            kept = weight > 0
            label, prediction, score, weight = (
                label[kept],
                prediction[kept],
                score if score is None else score[kept],
                weight[kept],
            )
        accumulators = [statistic.accumulator() for statistic in self._statistics]
        if len(label):
            rows = self._predictions(label, prediction, score if self.needs_scores else None, weight)
            for accumulator in accumulators:
                accumulator.add(rows, ALL_ROWS)
        return [accumulator.state(self._shape) for accumulator in accumulators]

    def merge(self, parts: Sequence[Gathered]) -> Gathered:
        if len(parts) == 1:
            return parts[0]
        places = np.arange(1), np.arange(self._problem.classes)
        return [
            statistic.merge([PlacedState(part[at], *places) for part in parts], self._shape)
            for at, statistic in enumerate(self._statistics)
        ]

    def finish(self, parts: Sequence[Gathered]) -> Scores:
        states: dict[object, State] = dict(zip(self._statistics, self.merge(parts), strict=True))

        @cache
        def ranking(binarizer: Binarizer) -> Ranking:
            reductions = [reduction for own, reduction in self._reductions if own == binarizer]
            return Ranking(Bins.of_state(states[Histogram(binarizer, None)], binarizer.segments), reductions)

        def ranked(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            return ranking(binarizer).read(reduction)

        evidence = Evidence(self._problem, lambda cells: states[cells]["table"], ranked)
        values = {name: float(request.report(evidence).value[0, -1]) for name, request in self._requests.items()}
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    @property
    def _shape(self) -> Shape:
        return Shape(1, self._problem.classes)

    def _unfit(self, request: Request, scores: str | None) -> str | None:
        metric, problem = request.metric, self._problem
        if need := metric.lacks(problem):
            scoreless = problem.task != "regression" and scores is None and "--score" in need
            return (
                "needs an estimator with predict_proba or decision_function"
                if scoreless
                else f"is not for a {problem.task} search"
            )
        if metric.family.reads == "probabilities" and scores != "probabilities":
            return "needs an estimator with predict_proba"
        if metric.each and problem.task == "multiclass":
            return "has a value for each class, so it needs --positive, or an average such as f1_macro or roc_auc_ovr"
        return None

    def _predictions(
        self, label: np.ndarray, prediction: np.ndarray, score: np.ndarray | None, weight: np.ndarray | None
    ) -> Predictions:
        weight = None if weight is None else _floats(weight)
        for values in (prediction, score):
            if values is not None and not np.isfinite(values).all():
                raise InputError("The estimator predicted NaN or infinity.")
        if self.task == "regression":
            labels, predictions = (list(_floats(np.reshape(side, (len(side), -1)).T)) for side in (label, prediction))
            return Predictions(labels, predictions, weight=weight)
        label, prediction = (
            np.array(1 - side if self._positive_first else side, np.int32) for side in (label, prediction)
        )
        positive = matrix = None
        if score is not None and score.ndim == 2:
            matrix = _floats(score.T[::-1] if self._positive_first else score.T)
            positive = matrix[1] if self.positive else None
        elif score is not None:
            other = 1 - score if self._are_probabilities else -score
            positive = _floats(other if self._positive_first else score) if self.positive else None
            matrix = None if self.positive else _floats(np.array([other, score]))
        return Predictions(
            label, prediction, classes=self._problem.classes, weight=weight, score=positive, class_scores=matrix
        )


def _positive(classes: list[str], given: str | None) -> str | None:
    if given is None:
        return DEFAULT_POSITIVE if len(classes) == 2 and has_default_positive(classes) else None
    if len(classes) != 2 or class_name(given) not in classes:
        raise InputError(f"--positive {given!r} must be one of two labels, and the labels are {listing(classes)}.")
    return class_name(given)


def _floats(values: np.ndarray) -> np.ndarray:
    """In the one form that the readers give, so that no kernel is compiled again."""
    return np.ascontiguousarray(values, np.float64)
