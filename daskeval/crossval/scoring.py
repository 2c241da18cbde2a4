"""Which metrics a search reports, and the rules by which it scores a fold."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from daskeval.crossval.models.traits import score_kind
from daskeval.crossval.scorer import ScoreKind, Scorer, Scores
from daskeval.errors import InputError
from daskeval.metrics import parse_metric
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


class Responses(NamedTuple):
    """What a model said of some rows, beside their labels. These are the arguments of a `Scorer`."""

    label: np.ndarray
    prediction: np.ndarray
    score: np.ndarray | None
    weight: np.ndarray | None

    def take(self, rows: slice) -> "Responses":
        fields: list[Any] = [None if values is None else values[rows] for values in self]
        return Responses(*fields)


class Scoring:
    """The metrics of a search, with a scorer for each kind of score that a candidate may give."""

    def __init__(self, spec: CrossvalSpec, classes: Sequence[str] | None, leave_one_out: bool = False) -> None:
        if classes is None and spec.positive is not None:
            raise InputError("--positive is for classifiers, and the estimator is a regressor. Leave it out.")
        positive = _implied_positive(classes, spec.metric) if spec.positive is None else spec.positive
        self._new_scorer = partial(
            Scorer, classes=classes, positive=positive, outputs=len(spec.label), multilabel=spec.task == "multilabel"
        )
        self._classifies = classes is not None
        self._metrics = spec.metric or ("accuracy" if self._classifies else "mse",)
        self.adds_defaults = not spec.metric
        self._leave_one_out = leave_one_out
        self._scorers: dict[ScoreKind, Scorer] = {}

        self.fullest = self.scorer("probabilities" if self._classifies else None)  # it has every metric
        self.names = self.fullest.names
        self.positive = self.fullest.positive
        self.positive_position = classes.index(self.positive) if classes and self.positive else 1
        self.selecting = self.names[0]
        self.direction = self.fullest.direction(self.selecting)  # 1 if higher is better, and -1 if lower
        if not self.direction:
            raise InputError(
                f"The first --metric selects, but neither a higher nor a lower {self.selecting} is better. "
                "Put another one first."
            )
        ranking = [name for name in self.names if self.compares_rows(name)]
        if ranking and leave_one_out:
            raise InputError(
                f"{ranking[0]} compares rows' scores, and under leave-one-out each comes from a model that leans away "
                "from that row's class. Use stratified --folds, or a --metric such as log_loss or accuracy."
            )
        is_binary = self.fullest.task == "binary"
        self.margin_scorer = self._new_scorer(ranking, scores="margins") if ranking and is_binary else None
        of_classes = [name for name in self.names if self._classifies and _reads(name) == "classes"]
        self._class_scorer = self._new_scorer(of_classes) if of_classes else None

    def kind_of(self, last_step: Any) -> ScoreKind:
        """Return the kind of score that a candidate gives."""
        return score_kind(last_step) if self._classifies else None

    def scorer(self, kind: ScoreKind) -> Scorer:
        """Return the scorer for a candidate that gives this kind of score, or raise if a named metric needs more."""
        if kind not in self._scorers:
            scorer = self._new_scorer(self._metrics, scores=kind, defaults=self.adds_defaults)
            if self._leave_one_out and self.adds_defaults:
                scorer = self._new_scorer([name for name in scorer.names if not self.compares_rows(name)], scores=kind)
            self._scorers[kind] = scorer
        return self._scorers[kind]

    def compares_rows(self, name: str) -> bool:
        """Tell whether a metric ranks the scores of different rows against each other."""
        return self._classifies and _reads(name) == "numbers" and not parse_metric(name).metric.is_mean

    def counts_rows(self, name: str) -> bool:
        """Tell whether a metric is a share that depends on which rows get which class."""
        return self._classifies and _reads(name) == "classes" and not parse_metric(name).metric.is_count

    def score(self, kind: ScoreKind, responses: Responses) -> Scores:
        """Score some rows. Only their labels can leave a metric of predicted classes undefined.

        So it is undefined where it would be for perfect predictions. Elsewhere, a model that flags nothing scores 0.
        """
        scores = self.scorer(kind)(*responses)
        if self._class_scorer is None:
            return scores
        label, _, _, weight = responses
        if _has_two_classes(label, weight) and all(scores[name] is not None for name in self._class_scorer.names):
            return scores
        for name, perfect in self._class_scorer(label, label, None, weight).items():
            if perfect is None:
                scores[name] = None
            elif scores[name] is None:
                scores[name] = 0.0
        return scores

    @property
    def thresholded(self) -> list[str]:
        """The metrics that choose a threshold."""
        return [name for name in self.names if _metric_name(name) in _AT_A_THRESHOLD]

    def choose_thresholds(self, kind: ScoreKind, responses: Responses) -> Scores:
        """Return the threshold that each metric chooses on these rows, or None if it would flag no row."""
        chosen = self.scorer(kind).thresholds(*responses)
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
            metric = _AT_A_THRESHOLD[_metric_name(name)]
            scorer = self._new_scorer([metric], scores="margins")
            flagged = responses._replace(prediction=prediction, score=prediction.astype(float))
            scores[name] = scorer(*flagged)[metric] or 0.0
        return scores


def score_of_class(score: np.ndarray, position: int) -> np.ndarray:
    """Return one class's scores, from a column for each class or from the margins of the second of two."""
    if score.ndim == 2:
        return score[:, position]
    return score if position == 1 else -score


def _implied_positive(classes: Sequence[str] | None, metrics: Sequence[str]) -> str | None:
    """Choose the positive one of two text labels, if a metric needs one and the choice cannot be wrong."""
    if classes is None or len(classes) != 2 or has_default_positive(classes):
        return None
    needing = [name for name in metrics if parse_metric(name).metric.per_target]
    if not needing:
        return None
    spelling_of = {name.casefold(): name for name in classes}
    if spelling_of.keys() == {"no", "yes"}:
        return spelling_of["yes"]
    return classes[1] if all(_metric_name(name) in _SAME_FOR_EITHER_CLASS for name in needing) else None


def _has_two_classes(label: np.ndarray, weight: np.ndarray | None) -> bool:
    counted = label if weight is None else label[weight > 0]
    return bool((counted != counted[:1]).any())


def _metric_name(name: str) -> str:
    return parse_metric(name).metric.name


def _reads(name: str) -> str:
    return parse_metric(name).metric.family.reading
