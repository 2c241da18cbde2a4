"""The metrics of a search, from the catalogue."""

from collections.abc import Sequence
from functools import partial

from daskeval import metrics as catalogue
from daskeval.crossval.models.traits import ScoreKind
from daskeval.crossval.scorer import Scorer
from daskeval.errors import InputError
from daskeval.options.crossval import CrossvalSpec


class Scoring:
    """A scorer for each kind of score that a candidate may give."""

    def __init__(self, spec: CrossvalSpec, classes: Sequence[str] | None) -> None:
        if classes is None and spec.positive is not None:
            raise InputError("--positive is for classifiers, and the estimator is a regressor. Leave it out.")
        self._metrics = spec.metric or ("mse" if classes is None else "accuracy",)
        self.scorer_of = partial(Scorer, classes=classes, positive=spec.positive, outputs=len(spec.label))
        self._defaults = not spec.metric
        self._scorers: dict[ScoreKind, Scorer] = {}
        self.fullest = self.scorer(None if classes is None else "probabilities")
        self.selecting = self.fullest.names[0]
        ranking = [
            name for name in self.fullest.names if catalogue.parse_metric(name).metric.family.reading == "numbers"
        ]
        is_ranked = ranking and self.fullest.task == "binary"
        self.by_margin = self.scorer_of(ranking, scores="margins") if is_ranked else None
        self.direction = self.fullest.direction(self.selecting)
        if not self.direction:
            raise InputError(
                f"The first --metric selects, but neither a higher nor a lower {self.selecting} is better. "
                "Put another one first."
            )

    def scorer(self, kind: ScoreKind) -> Scorer:
        if kind not in self._scorers:
            self._scorers[kind] = self.scorer_of(self._metrics, scores=kind, defaults=self._defaults)
        return self._scorers[kind]
