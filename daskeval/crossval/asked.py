"""The metrics that a search is asked for, and what they need beyond labels and predictions."""

from contextlib import suppress
from typing import Any

from sklearn.metrics import check_scoring

from daskeval.batches import Column, Preview
from daskeval.core.plan import with_named_columns
from daskeval.crossval.models.traits import scorer_takes_weights
from daskeval.crossval.scorer import LABEL, Scorer, ranking_task
from daskeval.errors import InputError
from daskeval.metrics import MetricRequest, parse_metric
from daskeval.metrics.asked import asked_metrics
from daskeval.metrics.own.scorers import ScorerFormula
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.tasks import NamedColumn

_RANKING_DEFAULTS = ("ndcg@10", "mrr", "mean_ap")
_TRIAL_CLASSES = (["0", "1"], ["0", "1", "2"])


class AskedMetrics(Record):
    """Metrics in the order given. They are of three kinds: of rows, of queries, and scikit-learn's scorers."""

    requests: tuple[MetricRequest, ...] = ()
    named_columns: tuple[NamedColumn, ...] = ()  # that the user's own metrics read

    @classmethod
    def of(cls, spec: CrossvalSpec, preview: Preview) -> "AskedMetrics":
        requests = asked_metrics(spec)
        if spec.query is not None and not requests:
            requests = tuple(map(parse_metric, _RANKING_DEFAULTS))
        task = ranking_task().replace(label=spec.label[:1], query=spec.query, weight=spec.weight_column)
        named = list(with_named_columns(task, requests, preview).named_columns)
        named += [each.replace(name=LABEL) for each in named if each.name == spec.label[0]]
        asked = cls(requests, tuple(named))
        for request in asked.of_queries:
            if spec.query is None:
                raise InputError(f"{request.name} is measured per query. Name their column with --query.")
            request.check(task)
        for name, scorer in asked.scorers.items():
            try:
                check_scoring(scoring=scorer)
            except ValueError as error:
                raise InputError(f"--metric {name!r} is no scorer: {error}") from None
            if spec.weight_column is not None and not scorer_takes_weights(scorer):
                raise InputError(f"The scorer {name} takes no sample_weight. Let it take one, or leave --weight out.")
        return asked

    @property
    def of_rows(self) -> list[MetricRequest]:
        return [each for each in self.requests if not each.metric.family.is_per_query and each.name not in self.scorers]

    @property
    def of_queries(self) -> list[MetricRequest]:
        return [request for request in self.requests if request.metric.family.is_per_query]

    @property
    def scorers(self) -> dict[str, Any]:
        formulas = (request.metric.formula for request in self.requests)
        return {formula.name: formula.scorer.value for formula in formulas if isinstance(formula, ScorerFormula)}

    def operands(self, classify: bool) -> tuple[Column, ...]:
        """List the columns that formulas read. The classes are not known yet, so it serves any number of them."""
        own = [request for request in self.of_rows if request.metric.columns]
        if not own:
            return ()
        columns: list[Column] = []
        for classes in _TRIAL_CLASSES if classify else [None]:
            with suppress(InputError):  # a formula that is wrong for the real classes is refused once they are known
                scorer = Scorer(own, classes=classes, scores="probabilities", named_columns=self.named_columns)
                columns += scorer.operands
        return tuple(dict.fromkeys(columns))

    def definitions(self) -> list[str]:
        """Return texts that change with what is measured, for the cache."""
        return [f"{each.name} {each.metric.formula!r}" if each.metric.is_own else each.name for each in self.requests]
