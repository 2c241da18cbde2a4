"""Which metrics a search reports, and the rules by which it scores a fold."""

from collections.abc import Sequence
from functools import partial
from itertools import filterfalse
from typing import Any

import numpy as np

from daskeval.crossval.asked import AskedMetrics
from daskeval.crossval.models.traits import score_kind
from daskeval.crossval.scorer import Responses, ScoreKind, Scorer, Scores, score_queries
from daskeval.errors import InputError
from daskeval.metrics import MetricRequest, parse_metric
from daskeval.options.crossval import CrossvalSpec
from daskeval.spelling import has_default_positive

_SAME_FOR_EITHER_CLASS = ("roc_auc", "ks")
# The metrics that choose a threshold, and the metric of predicted classes that each then is.
_AT_A_THRESHOLD = {
    "best_f1": "f1",
    "recall_at_fpr": "recall",
    "recall_at_precision": "recall",
    "precision_at_recall": "precision",
    "ks": "ks",  # of scores that are 0 or 1
}


class Scoring:
    """The metrics of a search, with a scorer for each kind of score that a candidate may give."""

    def __init__(
        self, spec: CrossvalSpec, asked: AskedMetrics, classes: Sequence[str] | None, leave_one_out: bool = False
    ) -> None:
        if classes is None and spec.positive is not None:
            raise InputError("--positive is for classifiers, and the estimator is a regressor. Leave it out.")
        self._new_scorer = partial(
            Scorer,
            classes=classes,
            positive=_implied_positive(classes, asked.requests) if spec.positive is None else spec.positive,
            outputs=len(spec.label),
            multilabel=spec.task == "multilabel",
            named_columns=asked.named_columns,
        )
        self._classifies = classes is not None
        self.adds_defaults = not asked.requests
        if self.adds_defaults:
            asked = AskedMetrics((parse_metric("accuracy" if self._classifies else "mse"),))
        self.asked = asked
        self._leave_one_out = leave_one_out
        self._scorers: dict[ScoreKind, Scorer] = {}

        self.fullest = self.scorer("probabilities" if self._classifies else None)  # it has every metric of rows
        self.requests = {request.name: request for request in asked.requests} | self.fullest.requests
        self.names = list(self.requests)
        self.selecting = self.names[0]
        self.positive = self.fullest.positive
        self.positive_position = classes.index(self.positive) if classes and self.positive else 1
        self._check_metrics(len(spec.label))
        ranking = [request for name, request in self.requests.items() if self.compares_rows(name)]
        is_binary = self.fullest.task == "binary"
        self.margin_scorer = self._new_scorer(ranking, scores="margins") if ranking and is_binary else None
        of_classes = [request for request in self.requests.values() if self._classifies and _reads_classes(request)]
        self._class_scorer = self._new_scorer(of_classes) if of_classes else None

    def _check_metrics(self, outputs: int) -> None:
        if not self.requests[self.selecting].metric.has_order:
            raise InputError(
                f"The first --metric selects, but neither a higher nor a lower {self.selecting} is better. "
                f"Say which with --better {self.selecting}=higher, or put another one first."
            )
        ranking = list(filter(self.compares_rows, self.names))
        if ranking and self._leave_one_out:
            raise InputError(
                f"{ranking[0]} compares rows' scores, and under leave-one-out each comes from a model that leans away "
                "from that row's class. Use stratified --folds, or a --metric such as log_loss or accuracy."
            )
        if self.asked.scorers and self._leave_one_out:
            raise InputError("A scorer cannot be pooled, as leave-one-out needs. Use --folds, or a Metric.")
        if self.asked.of_queries and (outputs > 1 or self.fullest.task not in ("binary", "regression")):
            raise InputError("--query needs one score for each row. Name a --positive class, or use a ranker.")

    def kind_of(self, last_step: Any) -> ScoreKind:
        """Return the kind of score that a candidate gives."""
        return score_kind(last_step) if self._classifies else None

    def scorer(self, kind: ScoreKind) -> Scorer:
        """Return the scorer for a candidate that gives this kind of score, or raise if a named metric needs more."""
        if kind not in self._scorers:
            if self.asked.of_queries and self._classifies and kind is None:
                raise InputError("Per-query metrics need an estimator with predict_proba or decision_function.")
            scorer = self._new_scorer(self.asked.of_rows, scores=kind, defaults=self.adds_defaults)
            if self._leave_one_out and self.adds_defaults:
                scorer = self._new_scorer(list(filterfalse(self._ranks, scorer.requests.values())), scores=kind)
            self._scorers[kind] = scorer
        return self._scorers[kind]

    def needs_scores(self, kind: ScoreKind) -> bool:
        return self.scorer(kind).needs_scores or bool(self.asked.of_queries)

    def compares_rows(self, name: str) -> bool:
        """Tell whether a metric ranks the scores of different rows against each other, whatever their query."""
        return self._ranks(self.requests[name])

    def _ranks(self, request: MetricRequest) -> bool:
        metric = request.metric
        if metric.is_own or metric.is_mean or metric.family.is_per_query:
            return False
        return self._classifies and metric.family.reading == "numbers"

    def may_grow_with_rows(self, name: str) -> bool:
        """Tell whether a metric may be a total, so that the two sides of a split cannot be compared."""
        metric = self.requests[name].metric
        return metric.is_count or (metric.is_own and not metric.is_mean and name not in self.asked.scorers)

    def counts_rows(self, name: str) -> bool:
        """Tell whether a metric is a share that depends on which rows get which class."""
        request = self.requests[name]
        return self._classifies and _reads_classes(request) and not request.metric.is_count

    def score(self, kind: ScoreKind, responses: Responses) -> Scores:
        """Score some rows. Only their labels can leave a metric of predicted classes undefined.

        So it is undefined where it would be for perfect predictions. Elsewhere, a model that flags nothing scores 0.
        """
        scores = self._score_queries(responses) if self.asked.of_queries else {}
        if self.asked.of_rows:
            scores |= self.scorer(kind)(responses)
        if self._class_scorer is None:
            return scores
        has_two_classes = _has_two_classes(responses.label, responses.weight)
        if has_two_classes and all(scores[name] is not None for name in self._class_scorer.requests):
            return scores
        for name, perfect in self._class_scorer(responses._replace(prediction=responses.label)).items():
            if perfect is None:
                scores[name] = None
            elif scores[name] is None:
                scores[name] = 0.0
        return scores

    def _score_queries(self, responses: Responses) -> Scores:
        """Rank a regressor's predictions by the label as a grade, and a classifier's scores by the positive class."""
        assert responses.query is not None
        grade = responses.label
        score = responses.prediction
        if responses.score is not None:
            grade = responses.label == self.positive_position
            score = score_of_class(responses.score, self.positive_position)
        return score_queries(self.asked.of_queries, responses.query, grade, score)

    @property
    def thresholded(self) -> list[str]:
        """The metrics that choose a threshold."""
        return [name for name, request in self.requests.items() if request.metric.name in _AT_A_THRESHOLD]

    def choose_thresholds(self, kind: ScoreKind, responses: Responses) -> Scores:
        """Return the threshold that each metric chooses on these rows, or None if it would flag no row."""
        chosen = self.scorer(kind).thresholds(responses)
        return {name: chosen[name] for name in self.thresholded}

    def score_at_thresholds(self, thresholds: Scores, responses: Responses) -> Scores:
        """Score some rows at thresholds that were chosen on others."""
        assert responses.score is not None
        positive = self.positive_position
        positive_score = score_of_class(responses.score, positive)
        scores: Scores = {}
        for name, threshold in thresholds.items():
            is_flagged = positive_score >= (np.inf if threshold is None else threshold)
            prediction = np.where(is_flagged, positive, 1 - positive)
            metric = _AT_A_THRESHOLD[self.requests[name].metric.name]
            scorer = self._new_scorer([parse_metric(metric)], scores="margins")
            flagged = responses._replace(prediction=prediction, score=prediction.astype(float))
            scores[name] = scorer(flagged)[metric] or 0.0
        return scores


def score_of_class(score: np.ndarray, position: int) -> np.ndarray:
    """Return one class's scores, from a column for each class or from the margins of the second of two."""
    if score.ndim == 2:
        return score[:, position]
    return score if position == 1 else -score


def _implied_positive(classes: Sequence[str] | None, requests: Sequence[MetricRequest]) -> str | None:
    """Choose the positive one of two text labels, if a metric needs one and the choice cannot be wrong."""
    if classes is None or len(classes) != 2 or has_default_positive(classes):
        return None
    needing = [each.metric.name for each in requests if each.metric.per_target or each.metric.family.is_per_query]
    if not needing:
        return None
    spelling_of = {name.casefold(): name for name in classes}
    if spelling_of.keys() == {"no", "yes"}:
        return spelling_of["yes"]
    return classes[1] if all(name in _SAME_FOR_EITHER_CLASS for name in needing) else None


def _has_two_classes(label: np.ndarray, weight: np.ndarray | None) -> bool:
    counted = label if weight is None else label[weight > 0]
    return bool((counted != counted[:1]).any())


def _reads_classes(request: MetricRequest) -> bool:
    return request.metric.family.reading == "classes" and not request.metric.is_own
