"""Scores an estimator's predictions with the core that `evaluate` uses. They are in memory, so every value is exact."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from daskeval.batches import Batch, Categories, Column, Kind
from daskeval.core import FirstPass, Plan, Summary
from daskeval.core.state import EvaluationState
from daskeval.errors import InputError
from daskeval.metrics import MetricRequest, default_metrics, needs
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.margins import MARGINS
from daskeval.results import ALL_ROWS, CANDIDATE
from daskeval.spelling import class_name
from daskeval.statistics.queries import Queries
from daskeval.tasks import Binary, Model, Multiclass, Multilabel, NamedColumn, Regression, Task
from daskeval.tasks.score_columns import order_classes

ScoreKind = Literal["probabilities", "margins"] | None
Scores = dict[str, float | None]

LABEL = "the label"  # what the core knows it by, which no column of the user's is called


class Responses(NamedTuple):
    """What a model said of some rows, beside their labels and what else metrics read of them."""

    label: np.ndarray
    prediction: np.ndarray
    score: np.ndarray | None = None  # a column for each class, or the second class's
    weight: np.ndarray | None = None
    query: np.ndarray | None = None
    operands: Mapping[Column, Any] = MappingProxyType({})

    def take(self, rows: slice) -> "Responses":
        fields: list[Any] = [None if values is None else values[rows] for values in self[:-1]]
        return Responses(*fields)._replace(operands={column: values[rows] for column, values in self.operands.items()})


class Scorer:
    """Computes some metrics from arrays.

    With `classes`, labels and predictions are positions among them, or if `multilabel`, have a column for each.
    Without, the task is a regression.
    """

    def __init__(
        self,
        metrics: Sequence[MetricRequest],
        *,
        classes: Sequence[str] | None = None,
        positive: str | None = None,
        scores: ScoreKind = None,
        outputs: int = 1,
        multilabel: bool = False,
        defaults: bool = False,
        named_columns: tuple[NamedColumn, ...] = (),
    ) -> None:
        self._classes: list[Any] = [class_name(name) for name in classes or ()]
        self._score_kind = scores
        if classes is None:
            task = _regression(outputs)
        else:
            task = _multilabel(classes, scores) if multilabel else _classification(self._classes, positive, scores)
        task = task.replace(named_columns=named_columns)
        requests = list(metrics)
        for request in requests:
            fault = _why_unfit(request, task, scores)
            if fault:
                raise InputError(f"{request.name} {fault}. Choose another --metric.")
        if defaults:
            requests += [request for request in default_metrics(task) if not _why_unfit(request, task, scores)]
        self.requests = {request.name: request for request in requests}

        self.task = task.name
        self.positive = task.positive if isinstance(task, Binary) else None
        self.needs_scores = classes is not None and scores is not None and any(map(_reads_scores, requests))
        if not self.needs_scores:
            task = task.replace(models=(Model(CANDIDATE, task.models[0].prediction),))
        plan = Plan(task=task, asked=tuple(self.requests.values()), keep_scores=True, overview=False)
        self._unweighted = FirstPass.of(plan)
        self._weighted = FirstPass.of(plan.replace(task=task.replace(weight="weight")))
        self.operands = [column for column in self._unweighted.columns if column.kind is Kind.OPERAND]

    def __call__(self, responses: Responses) -> Scores:
        return self.finish([self.gather(responses)])

    def thresholds(self, responses: Responses) -> Scores:
        """The threshold on the positive class's score that each metric chose for these rows, if it chooses one."""
        estimates = self._estimates(self.gather(responses))
        return {name: _overall(estimate.threshold) for name, estimate in estimates.items()}

    def gather(self, responses: Responses) -> Summary:
        """The summary of some rows."""
        label, prediction, score, weight, _, operands = responses
        first = self._unweighted if weight is None else self._weighted
        if not len(label):
            return first.map([])
        outputs = [prediction, score] if self.needs_scores else [prediction]
        if not all(np.isfinite(np.asarray(values)).all() for values in outputs):
            raise InputError("The estimator predicted NaN or infinity.")
        if self.task == "regression":
            arrays: list[Any] = [*_by_output(label), *_by_output(prediction)]
        elif self.task == "multilabel":
            arrays = [_floats(label), _floats(prediction)]
        else:
            arrays = [Categories(np.asarray(side, np.int32), self._classes) for side in (label, prediction)]
        if self.needs_scores:
            arrays.append(self._as_declared(np.asarray(score)))
        if weight is not None:
            arrays.append(_floats(weight))
        roles = [column for column in first.columns if column.kind is not Kind.OPERAND]
        columns = dict(zip(roles, arrays, strict=True)) | {column: operands[column] for column in self.operands}
        return first.map([Batch(len(label), columns, origin="the estimator's output", position=0)])

    def merge(self, parts: Sequence[Summary]) -> Summary:
        return parts[0] if len(parts) == 1 else self._weighted.merge(parts)

    def finish(self, parts: Sequence[Summary]) -> Scores:
        return {name: _overall(estimate.value) for name, estimate in self._estimates(self.merge(parts)).items()}

    def _estimates(self, summary: Summary) -> dict[str, Estimate]:
        first = self._weighted  # whose states have the same form without weights
        stats = EvaluationState(first.plan, first.slots, summary).stats(0, ALL_ROWS)
        return {name: request.measure_with_overall(stats) for name, request in self.requests.items()}

    def _as_declared(self, score: np.ndarray) -> np.ndarray:
        """The scores as the task's one column has them: every class's, or only the positive class's margin."""
        if score.ndim == 1:
            first_class = 1 - score if self._score_kind == "probabilities" else -score
            score = np.column_stack([first_class, score])
        if self._unweighted.plan.task.columns[-1].kind is Kind.VECTOR:
            return _floats(score)
        return _floats(score[:, self._classes.index(self.positive)])


def _regression(outputs: int) -> Task:
    label = tuple(f"label {output}" for output in range(outputs))
    prediction = tuple(f"prediction {output}" for output in range(outputs))
    return Regression(label=label, models=(Model(CANDIDATE, prediction),))


def _multilabel(labels: Sequence[str], scores: ScoreKind) -> Task:
    model = Model(CANDIDATE, prediction=("prediction",))
    if scores is not None:
        model = model.replace(score=("score",), score_order=tuple(range(len(labels))))
    return Multilabel(label=(LABEL,), models=(model,), classes=tuple(labels))


def _classification(given: list[str], positive: str | None, scores: ScoreKind) -> Task:
    classes, positive = order_classes(given, None if positive is None else class_name(positive))
    if positive is None:
        classes = tuple(given)
    model = Model(CANDIDATE, prediction=("prediction",))
    if scores == "margins" and positive is not None:
        model = model.replace(score=("score",))
    elif scores is not None:
        order = tuple(map(given.index, classes)) if positive else tuple(range(len(classes)))
        model = model.replace(score=("score",), is_vector=True, score_order=order)
    if positive is None:
        return Multiclass(label=(LABEL,), models=(model,), classes=classes)
    return Binary(label=(LABEL,), models=(model,), classes=classes, positive=positive)


def ranking_task() -> Task:
    return Binary(label=(LABEL,), models=(Model(CANDIDATE, score=("score",)),), is_graded=True, query="query")


def score_queries(requests: Sequence[MetricRequest], query: np.ndarray, grade: np.ndarray, score: np.ndarray) -> Scores:
    """Measure per-query metrics on rows that hold whole queries."""
    ids, position = np.unique(query, return_inverse=True)
    queries = Queries(position.astype(np.int32), len(ids), _floats(score), np.maximum(_floats(grade), 0))

    def table(statistic: Any) -> np.ndarray:
        return statistic.cells(queries).sum(axis=1)[None]

    stats = GroupStats(ranking_task(), table, ranking=None)  # type: ignore[arg-type]
    return {request.name: _overall(request.measure(stats).value) for request in requests}


def _reads_scores(request: MetricRequest) -> bool:
    return request.metric.is_own or request.metric.family.reading != "classes"


def _why_unfit(request: MetricRequest, task: Task, scores: ScoreKind) -> str | None:
    metric = request.metric
    need = metric.unmet_need(task)
    if need in (needs.SCORES, needs.CLASS_SCORES) and task.name != "regression" and scores is None:
        return "needs an estimator with predict_proba or decision_function"
    if need is not None or (metric.family.need == needs.CLASS_SCORES and task.name == "binary"):
        return f"is not for a {task.name} search"
    if metric.family.reading == "probabilities" and scores != "probabilities":
        return "needs an estimator with predict_proba"
    if metric.family == MARGINS and scores == "probabilities":
        return "needs margins, but the scores of an estimator with predict_proba are probabilities"
    if metric.per_target and task.name == "multilabel":
        return "has a value for each label, so it needs an average such as f1_macro or roc_auc_macro"
    if metric.per_target and task.name == "multiclass":
        return "has a value for each class, so it needs --positive, or an average such as f1_macro or roc_auc_ovr"
    return None


def _overall(by_target: np.ndarray | None) -> float | None:
    """The figure for all rows, and for all outputs if there are several."""
    figure = math.nan if by_target is None else float(by_target[0, -1])
    return None if math.isnan(figure) else figure


def _by_output(values: np.ndarray) -> np.ndarray:
    return _floats(np.reshape(values, (len(values), -1)).T)


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float64)
