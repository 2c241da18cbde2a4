"""Finds the way round an evaluation's result: which values belong together, and which matter most."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from daskeval.report.breakdown import Breakdown, Criterion, with_lead_first
from daskeval.report.confusions import ConfusionSummary
from daskeval.report.readout import Readout, read_out
from daskeval.report.text import name_of
from daskeval.results import ALL_ROWS, WHOLE, Cut, EvaluationResult, Measurement, MetricInfo

_FAVOURITE_FOR_CLASSES = "f1"  # it ranks a class by both of the ways to get it wrong


class EvaluationOutline:
    """The first model's values, grouped as the tables and figures show them."""

    def __init__(self, result: EvaluationResult) -> None:
        self.result = result
        self.overview = result.overview
        self.has_asked = any(metric.asked for metric in result.metrics)
        self.totals: dict[str, Readout] = {}  # the values for all rows that are of no one class or output
        for name, measurement in result.measured(ALL_ROWS).items():
            if WHOLE in measurement.positions:
                place = (0, measurement.positions[WHOLE])
                self.totals[name] = read_out(result.metrics_by_name[name], measurement, place)

    def total(self, metric: str) -> Readout:
        """Return a metric's value for all rows, which is undefined if it was not measured."""
        return self.totals.get(metric, Readout(MetricInfo(metric)))

    def headline(self, most: int) -> list[Readout]:
        defined = [total.metric for total in self.totals.values() if total.value is not None]
        return [self.totals[metric.name] for metric in foremost(defined)[:most]]

    @cached_property
    def confusions(self) -> ConfusionSummary | None:
        return None if self.overview.confusion is None else ConfusionSummary(self.overview.confusion)

    @cached_property
    def class_sizes(self) -> dict[str, float]:
        """The weight of each class's true rows. A stored result may have them only in its confusion matrix."""
        if self.confusions is None:
            return self.overview.class_sizes or {}
        return dict(zip(self.confusions.classes, self.confusions.sizes, strict=True))

    @cached_property
    def by_target(self) -> list[Breakdown]:
        """The breakdowns of all rows by class and by output, where there are values for each."""
        return [*self._by_class(), *self._by_output()]

    @cached_property
    def by_slice(self) -> list[Breakdown]:
        """A breakdown for each slicing."""
        return [
            self._by_slice(slicing)
            for slicing, slices in enumerate(self.result.slicings)
            if slices.cuts and self.result.measured(slicing)
        ]

    def _by_class(self) -> Iterator[Breakdown]:
        measurements = [each for each in self.result.measured(ALL_ROWS).values() if each.targets[0].cls is not None]
        if not measurements:
            return
        classes = [target.cls for target in measurements[0].targets]
        size_of = self.class_sizes
        sizes = np.array([size_of[str(name)] for name in classes]) if size_of else None
        yield self._by_target("class", "classes", classes, sizes, measurements)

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
        criteria = self._most_telling_first(
            Criterion(self.result.metrics_by_name[measurement.metric], measurement, None)
            for measurement in measurements
        )
        if not self.has_asked:
            criteria.sort(key=lambda criterion: criterion.metric.name != _FAVOURITE_FOR_CLASSES)
        keys = [(target,) for target in targets]
        criteria = with_lead_first(criteria, members)
        return Breakdown(name=name, noun=noun, keys=keys, members=members, sizes=sizes, criteria=criteria)

    def _by_slice(self, slicing: int) -> Breakdown:
        slices = self.result.slicings[slicing]
        members = np.flatnonzero(slices.rows)
        criteria = self._most_telling_first(
            Criterion(self.result.metrics_by_name[name], measurement, column)
            for name, measurement in self.result.measured(slicing).items()
            for column in range(len(measurement.targets))
            if measurement.is_listed(members[0], column)
        )
        return Breakdown(
            name=", ".join(map(_cut_name, slices.cuts)),
            noun="slices",
            keys=slices.keys,
            members=members,
            sizes=slices.rows,
            criteria=with_lead_first(criteria, members),
            min_rows=self.result.min_rows,
        )

    def _most_telling_first(self, criteria: Iterable[Criterion]) -> list[Criterion]:
        ranks = {metric.name: rank for rank, metric in enumerate(foremost(self.result.metrics))}
        undefined = {name for name, total in self.totals.items() if total.value is None}

        def standing(criterion: Criterion) -> tuple[bool, bool, int]:
            return criterion.metric.name in undefined, criterion.target != WHOLE, ranks[criterion.metric.name]

        return sorted(criteria, key=standing)


def foremost(metrics: Iterable[MetricInfo]) -> list[MetricInfo]:
    """Sort metrics: first those asked for, as they came, then the others by prominence, with plain counts last."""
    metrics = list(metrics)
    asked = [metric for metric in metrics if metric.asked]
    others = [metric for metric in metrics if not metric.asked]
    return asked + sorted(others, key=lambda metric: (-metric.prominence, metric.is_count))


def _cut_name(cut: Cut) -> str:
    return name_of(f"{cut.column}:{cut.kind}" if cut.is_period else cut.column)
