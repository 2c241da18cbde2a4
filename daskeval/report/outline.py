"""Finds the way round an evaluation's result: which values belong together, and which matter most."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from daskeval.report.breakdown import Breakdown, Criterion, GateMiss, with_lead_first
from daskeval.report.confusions import ConfusionSummary
from daskeval.report.readout import Readout, read_out
from daskeval.report.text import LONG_NAME, name_of, told_apart
from daskeval.results import (
    ALL_ROWS,
    VERDICTS,
    WHOLE,
    EvaluationResult,
    GateCheck,
    Measurement,
    MetricInfo,
    Overview,
    Slices,
    Target,
)

_MOST_MODELS = 10  # that are shown side by side
_LONGEST_MODEL_NAME = 24  # in a heading or a legend
_FAVOURITE_FOR_CLASSES = "f1"  # it ranks a class by both of the ways to get it wrong
_AUC = MetricInfo("roc_auc", "higher")


class EvaluationOutline:
    """A result's values, grouped as the tables and figures show them."""

    def __init__(self, result: EvaluationResult) -> None:
        self.result = result
        self.has_asked = any(metric.asked for metric in result.metrics)
        self.candidates = [model for model in result.models if model != result.baseline]
        self.has_several = len(self.candidates) > 1
        self.models = self._shown_models()  # the candidates that are shown
        names = told_apart([name_of(model, LONG_NAME) for model in result.models], _LONGEST_MODEL_NAME)
        self.model_names = dict(zip(result.models, names, strict=True))
        self.class_nouns = ("label", "labels") if result.task == "multilabel" else ("class", "classes")
        whole = [name for name, measurement in result.measured(ALL_ROWS).items() if WHOLE in measurement.positions]
        self.metrics = [result.metrics_by_name[name] for name in whole]  # not those that are only by class

    def total(self, metric: str, model: str | None = None, target: Target = WHOLE) -> Readout:
        """Return a metric's value for all rows, which is undefined if it was not measured."""
        model = model or self.models[0]
        if model == self.result.baseline:
            candidate = self.total(metric, target=target)
            return Readout(candidate.metric, candidate.difference("baseline").other)
        measurement = self.result.measured(ALL_ROWS, model).get(metric)
        if measurement is None or target not in measurement.positions:
            return Readout(MetricInfo(metric))
        return read_out(self.result.metrics_by_name[metric], measurement, (0, measurement.positions[target]))

    def headline(self, most: int) -> list[MetricInfo]:
        """Return the metrics that matter most, of those that are defined for all rows."""
        return [metric for metric in self._ranked_metrics if self.total(metric.name).value is not None][:most]

    def overview(self, model: str) -> Overview:
        return self.result.overviews.get(model, Overview())

    def naming(self, text: str, model: str, joint: str = " of ") -> str:
        """Add a model's name to a title or a heading, where it could be another's."""
        return text + joint + self.model_names[model] if self.has_several else text

    def with_role(self, model: str) -> str:
        """Write a model's name in full, and say if it is the baseline."""
        name = name_of(model, LONG_NAME)
        return f"{name} (baseline)" if model == self.result.baseline else name

    def confusion_title(self, model: str) -> str:
        """Name the threshold, or the matrix passes for that of the slider or of a metric that chose its own."""
        title = self.naming("Confusion matrix", model)
        return title if self.result.threshold is None else f"{title} at threshold {self.result.threshold:g}"

    @cached_property
    def confusions(self) -> dict[str, ConfusionSummary]:
        matrices = {model: self.overview(model).confusion for model in self.models}
        return {model: ConfusionSummary(matrix) for model, matrix in matrices.items() if matrix is not None}

    @cached_property
    def class_sizes(self) -> dict[str, float]:
        """The weight of each class's true rows. A stored result may have them only in its confusion matrix."""
        confusions = self.confusions.get(self.models[0])
        if confusions is None:
            return self.result.overview.class_sizes or {}
        return dict(zip(confusions.classes, confusions.sizes, strict=True))

    @cached_property
    def by_target(self) -> list[Breakdown]:
        """The breakdowns of all rows by class and by output, where there are values for each."""
        return [*self._by_class(), *self._by_output()]

    @cached_property
    def by_slice(self) -> list[Breakdown]:
        """A breakdown for each slicing, with those first in which a gate was not passed."""
        breakdowns = [
            self._by_slice(slicing)
            for slicing, slices in enumerate(self.result.slicings)
            if slices.cuts and self.result.measured(slicing)
        ]
        return sorted(breakdowns, key=lambda breakdown: -breakdown.lead.severity)

    @cached_property
    def _ranked_metrics(self) -> list[MetricInfo]:
        """First those asked for, then those with a gate that was not passed, then the most prominent."""
        missed = {gate.metric for gate in self.result.gates if gate.verdict != "pass"}
        return sorted(foremost(self.result.metrics), key=lambda metric: not (metric.asked or metric.name in missed))

    def _shown_models(self) -> list[str]:
        """Return the first candidate and the best of the others, in the order in which they were given."""
        board = self.result.leaderboard
        ranked = self.candidates if board is None else [standing.model for standing in board.standings]
        others = [model for model in ranked if model in self.candidates[1:]]
        kept = {self.candidates[0], *others[: _MOST_MODELS - 1]}
        return [model for model in self.candidates if model in kept]

    def _by_class(self) -> Iterator[Breakdown]:
        measurements = [each for each in self.result.measured(ALL_ROWS).values() if each.targets[0].cls is not None]
        if not measurements:
            return
        classes = [target.cls for target in measurements[0].targets]
        size_of = self.class_sizes
        sizes = np.array([size_of[str(name)] for name in classes]) if size_of else None
        breakdown = self._by_target(*self.class_nouns, classes, sizes, measurements)
        if _AUC.name not in self.result.metrics_by_name and self.result.overview.class_auc is not None:
            areas = Criterion(_AUC, {model: self._class_auc(model, classes) for model in self.models}, None)
            featured = breakdown.featured
            breakdown = breakdown.replace(criteria=[*featured, areas, *breakdown.criteria[len(featured) :]])
        yield breakdown

    def _class_auc(self, model: str, classes: Sequence[str | None]) -> Measurement:
        """Return the terms of a model's mean AUC, as if they had been measured."""
        value, error_bound = np.full((2, 1, len(classes)), np.nan)
        areas = self.overview(model).class_auc
        if areas is not None:
            positions = {cls: position for position, cls in enumerate(classes)}
            defined = [positions[cls] for cls in areas.classes]
            value[0, defined] = areas.value
            error_bound[0, defined] = areas.error_bound
        return Measurement(model=model, slicing=ALL_ROWS, metric=_AUC.name, value=value, error_bound=error_bound)

    def _by_output(self) -> Iterator[Breakdown]:
        measurements = [each for each in self.result.measured(ALL_ROWS).values() if each.targets[0].output is not None]
        if not measurements:
            return
        outputs = [target.output for target in measurements[0].targets if target != WHOLE]
        yield self._by_target("output", "outputs", outputs, None, measurements)

    def _by_target(
        self,
        name: str,
        noun: str,
        targets: Sequence[str | None],
        sizes: np.ndarray | None,
        measurements: Sequence[Measurement],
    ) -> Breakdown:
        members = np.arange(len(targets))
        positions = {target: position for position, target in enumerate(targets)}
        misses = self._misses(ALL_ROWS, len(targets), lambda check: (WHOLE, positions.get(check.cls)))
        criteria = self._most_telling_first(
            self._criterion(each, None, misses[each.metric, WHOLE]) for each in measurements
        )
        if not self.has_asked:
            criteria.sort(key=lambda criterion: criterion.metric.name != _FAVOURITE_FOR_CLASSES)
        return Breakdown(
            name=name,
            noun=noun,
            columns=[name],
            keys=[(target,) for target in targets],
            members=members,
            sizes=sizes,
            criteria=with_lead_first(criteria, members),
        )

    def _by_slice(self, slicing: int) -> Breakdown:
        slices = self.result.slicings[slicing]
        members = np.flatnonzero(slices.rows)
        misses = self._misses(slicing, len(slices.keys), lambda check: (Target(check.cls), check.slice))
        criteria = self._most_telling_first(
            self._criterion(measurement, column, misses[name, target])
            for name, measurement in self.result.measured(slicing).items()
            for column, target in enumerate(measurement.targets)
            if measurement.is_listed(members[0], column) or misses[name, target]
        )
        return Breakdown(
            name=slicing_name(slices),
            noun="slices",
            columns=slices.columns,
            keys=slices.keys,
            members=members,
            sizes=slices.rows,
            criteria=with_lead_first(criteria, members),
            min_rows=self.result.min_rows,
        )

    def _criterion(self, first: Measurement, column: int | None, misses: Sequence[GateMiss]) -> Criterion:
        """Put the other models' measurements beside the first model's."""
        measurements = {model: self.result.measured(first.slicing, model)[first.metric] for model in self.models}
        worst_first = sorted(misses, key=lambda miss: -miss.severities.max())
        return Criterion(self.result.metrics_by_name[first.metric], measurements, column, worst_first)

    def _misses(
        self, slicing: int, size: int, place_of: Callable[[GateCheck], tuple[Target, int | None]]
    ) -> dict[tuple[str, Target], list[GateMiss]]:
        """Sort a slicing's checks that did not pass by criterion. `place_of` gives a check's target and member."""
        misses = defaultdict(list)
        for gate in self.result.gates:
            if gate.slicing != slicing or gate.verdict == "pass":
                continue
            by_target: dict[Target, np.ndarray] = defaultdict(lambda: np.zeros(size, np.int8))
            for check in gate.checks:
                target, member = place_of(check)
                if check.verdict != "pass" and check.slice is not None and member is not None:
                    by_target[target][member] = VERDICTS.index(check.verdict)
            for target, severities in by_target.items():
                misses[gate.metric, target].append(GateMiss(gate, severities))
        return misses

    def _most_telling_first(self, criteria: Iterable[Criterion]) -> list[Criterion]:
        ranks = {metric.name: rank for rank, metric in enumerate(self._ranked_metrics)}
        undefined = {metric.name for metric in self.metrics if self.total(metric.name).value is None}

        def standing(criterion: Criterion) -> tuple[bool, bool, int]:
            return criterion.metric.name in undefined, criterion.target != WHOLE, ranks[criterion.metric.name]

        return sorted(criteria, key=standing)


def foremost(metrics: Iterable[MetricInfo]) -> list[MetricInfo]:
    """Sort metrics: first those asked for, as they came, then the others by prominence, with plain counts last."""
    metrics = list(metrics)
    asked = [metric for metric in metrics if metric.asked]
    others = [metric for metric in metrics if not metric.asked]
    return asked + sorted(others, key=lambda metric: (-metric.prominence, metric.is_count))


def slicing_name(slices: Slices) -> str:
    return ", ".join(name_of(f"{cut.column}:{cut.kind}" if cut.is_period else cut.column) for cut in slices.cuts)
