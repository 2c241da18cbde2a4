"""Reads schema 1 back into a typed result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import convert

from daskeval.naming import weight_name
from daskeval.results.comparisons import EXPLAINED_FIELDS, Explanation, Leaderboard, Standing
from daskeval.results.decisions import GATE_COUNTS, GateCheck, GateOutcome, Other, WorseSlice
from daskeval.results.evaluation import ALL_ROWS, BASELINE, CANDIDATE, EvaluationResult, Provenance
from daskeval.results.inferred import infer_gate, infer_metric, infer_models, infer_slicings
from daskeval.results.joins import JoinCounts
from daskeval.results.measurements import Bounds, Comparison, Cut, Measurement, MetricInfo, Slices, Target
from daskeval.results.overview import (
    CalibrationCurve,
    ClassAuc,
    ConfusionMatrix,
    FitHistogram,
    Overview,
    PrecisionRecallCurve,
    ResidualHistogram,
    RocCurve,
    ScoreHistogram,
    ThresholdCounts,
)
from daskeval.results.rows import BASELINE_FIELDS, COUNT_FIELDS, REFERENCE_FIELDS, ComparisonFields, MetricRow
from daskeval.results.weak_spots import FoundSlice

Document = Mapping[str, Any]  # what a result.json holds, or an entry of it

_DEFAULT_MIN_ROWS = 100
_target_of = itemgetter("class", "output")
_CURVES: dict[str, Any] = {"roc": RocCurve, "pr": PrecisionRecallCurve}


def from_document(document: Document) -> EvaluationResult:
    """Open what an evaluation of any release stored."""
    options = document["options"]
    roles = document if "models" in document else infer_models(document)
    first_model = roles["models"][0]
    slicings = list(_stored_slicings(document))
    # These come first, as a gate on `rows` may name a slice that has no metrics.
    gates = list(_gates(document["gates"], slicings, first_model))
    worse = None if document["worse"] is None else [_worse(each, slicings, first_model) for each in document["worse"]]
    class_order = slicings[ALL_ROWS].class_order()
    measurements = [
        measurement
        for position, slicing in enumerate(slicings)
        for measurement in slicing.measurements(position, first_model, class_order)
    ]
    return EvaluationResult(
        task=document["task"],
        labels=options.get("label", ()),
        weight=weight_name(options.get("weight"), options.get("negative_rate")),
        rows=document["rows"],
        dropped=document["dropped"],
        reference_rows=document.get("reference_rows"),
        joins=stored_joins(document),
        positive=document.get("positive"),
        threshold=document.get("threshold"),
        largest_class_share=document.get("largest_class_share"),
        min_rows=options.get("min_rows", _DEFAULT_MIN_ROWS),
        notes=document["notes"],
        models=roles["models"],
        baseline=roles["baseline"],
        metrics=stored_metrics(document),
        slicings=[slicing.slices() for slicing in slicings],
        measurements=measurements,
        overviews=_overviews(document, first_model, roles["baseline"]),
        gates=gates,
        worse=worse,
        found=convert(document.get("found"), list[FoundSlice] | None),
        leaderboard=_leaderboard(document.get("leaderboard")),
        explanations=list(_explanations(document.get("explanation", []))),
        provenance=stored_provenance(document),
    )


def stored_provenance(document: Document) -> Provenance:
    """Read how a result was made, be it an evaluation's or a search's."""
    return Provenance(**{name: document[name] for name in Provenance.__struct_fields__ if name in document})


def stored_joins(document: Document) -> list[JoinCounts]:
    return convert(document.get("joins", []), list[JoinCounts])


def stored_metrics(document: Document) -> list[MetricInfo]:
    """Describe the metrics of an evaluation or a search."""
    described = document.get("metric_info", {})
    asked = document["options"].get("metric", ())
    metrics = []
    for name, better in document["directions"].items():
        if name in described:
            metrics.append(convert({"name": name, "better": better, **described[name]}, MetricInfo))
        else:
            metrics.append(infer_metric(name).replace(better=better, asked=name in asked))
    return metrics


class _StoredSlicing:
    """The metric rows of one slicing, and the slices that they or other entries name."""

    def __init__(self, cuts: Sequence[Cut], rows: Sequence[MetricRow]) -> None:
        self._cuts = tuple(cuts)
        self._columns = [cut.column for cut in cuts]
        self._rows = rows
        self._positions: dict[tuple[str | None, ...], int] = {}
        self._sizes: list[int] = []
        self._row_positions = [self.position_of(row) for row in rows]

    def holds(self, entry: Document) -> bool:
        """Say whether an entry's slice is one of these. One with no rows left no trace, so it may be."""
        if list(entry["slice"]) != self._columns:
            return False
        position = self._positions.get(tuple(entry["slice"].values()))
        return entry["rows"] == (0 if position is None else self._sizes[position])

    def position_of(self, entry: Document) -> int:
        """Return the position of an entry's slice, which is added if it is new."""
        position = self._positions.setdefault(tuple(entry["slice"].values()), len(self._sizes))
        if position == len(self._sizes):
            self._sizes.append(entry["rows"])
        return position

    def slices(self) -> Slices:
        return Slices(self._cuts, list(self._positions), np.array(self._sizes, np.int64))

    def class_order(self) -> dict[str | None, int]:
        return {cls: rank for rank, cls in enumerate(dict.fromkeys(row["class"] for row in self._rows))}

    def measurements(
        self, slicing: int, first_model: str, class_order: Mapping[str | None, int]
    ) -> Iterator[Measurement]:
        groups = defaultdict(list)
        for index, row in enumerate(self._rows):
            groups[row.get("model", first_model), row["metric"]].append(index)
        for (model, metric), indices in groups.items():
            rows = [self._rows[index] for index in indices]
            # A slice may list only its own classes, so the order in which they first come is not theirs.
            targets = sorted(dict.fromkeys(map(_target_of, rows)), key=lambda target: class_order.get(target[0], 0))
            cells = _StoredCells(rows, [self._row_positions[index] for index in indices], len(self._sizes), targets)
            yield cells.measurement(model, slicing, metric)


class _StoredCells:
    """The rows of one measurement, each at its place in an array of slices by targets."""

    def __init__(
        self, rows: Sequence[MetricRow], slice_positions: Sequence[int], slices: int, targets: Sequence[Any]
    ) -> None:
        self._rows = rows
        self._targets = targets
        columns = {target: column for column, target in enumerate(targets)}
        self._places = np.array(slice_positions), np.array([columns[_target_of(row)] for row in rows])
        self._shape = slices, len(targets)

    def measurement(self, model: str, slicing: int, metric: str) -> Measurement:
        listed = np.zeros(self._shape, bool)
        listed[self._places] = True
        return Measurement(
            model=model,
            slicing=slicing,
            metric=metric,
            targets=[Target(*target) for target in self._targets],
            value=self._array("value"),
            error_bound=self._array("error_bound"),
            interval=self._bounds("interval"),
            threshold=self._array("threshold") if self._has("threshold") else None,
            notes=self._array("note", object) if self._has("note") else None,
            counts={field: self._array(field) for field in COUNT_FIELDS if field in self._rows[0]},
            listed=None if listed.all() else listed,
            baseline=self._comparison(BASELINE_FIELDS),
            reference=self._comparison(REFERENCE_FIELDS),
        )

    def _comparison(self, fields: ComparisonFields) -> Comparison | None:
        if not self._has(fields.other):
            return None
        return Comparison(
            other=self._array(fields.other),
            difference=self._array(fields.difference),
            error_bound=self._array(fields.error_bound),
            interval=self._bounds(fields.interval),
            distance_interval=self._bounds(fields.distance_interval),
        )

    def _has(self, field: str) -> bool:
        return any(row.get(field) is not None for row in self._rows)

    def _array(self, field: str, dtype: type = float) -> np.ndarray:
        array: np.ndarray = np.full(self._shape, None, dtype)  # as a float, None is NaN
        array[self._places] = np.array([row[field] for row in self._rows], dtype)
        return array

    def _bounds(self, field: str) -> Bounds | None:
        if not self._has(field):
            return None
        ends = np.full((*self._shape, 2), np.nan)
        ends[self._places] = np.array([row[field] or (None, None) for row in self._rows], float)
        return ends[..., 0], ends[..., 1]


def _stored_slicings(document: Document) -> Iterator[_StoredSlicing]:
    rows = document["metrics"]
    entries = document.get("slicings")
    if not entries or sum(entry["metric_rows"] for entry in entries) != len(rows):  # a program may have removed rows
        entries = infer_slicings(rows, document["options"])
    start = 0
    for entry in entries:
        stop = start + entry["metric_rows"]
        yield _StoredSlicing(convert(entry["cuts"], list[Cut]), rows[start:stop])
        start = stop


def _slicing_of(entries: Sequence[Document], slicings: list[_StoredSlicing]) -> int:
    """Return the position of the slicing that has all of the entries' slices, adding one if none does."""
    for position, slicing in enumerate(slicings):
        if all(map(slicing.holds, entries)):
            return position
    slicings.append(_StoredSlicing([Cut(column) for column in entries[0]["slice"]], []))
    return len(slicings) - 1


def _gates(entries: Sequence[Document], slicings: list[_StoredSlicing], first_model: str) -> Iterator[GateOutcome]:
    for (rule, model), run in groupby(entries, lambda entry: (entry["rule"], entry.get("model", first_model))):
        own = list(run)
        position = _slicing_of([entry for entry in own if _names_a_slice(entry)], slicings)
        subject = own[0] if "limit" in own[0] else infer_gate(rule)
        yield GateOutcome(
            rule=rule,
            model=model,
            slicing=position,
            metric=subject["metric"],
            against=_against(subject),
            is_relative=subject.get("relative", False),
            operator=subject["operator"],
            limit=subject["limit"],
            checks=[_check(entry, slicings[position]) for entry in own],
            **{name: own[0].get(name, 0) for name in GATE_COUNTS},
        )


def _against(gate_entry: Document) -> Other | None:
    if gate_entry["of_delta"]:
        return "baseline"
    return "reference" if gate_entry.get("of_change") else None


def _names_a_slice(gate_entry: Document) -> bool:
    return gate_entry["rows"] is not None and not gate_entry.get("pooled")


def _check(entry: Document, slicing: _StoredSlicing) -> GateCheck:
    return GateCheck(
        slice=slicing.position_of(entry) if _names_a_slice(entry) else None,
        verdict=entry["verdict"],
        cls=entry.get("class"),
        value=entry["value"],
        interval=None if entry["interval"] is None else tuple(entry["interval"]),
        note=entry["note"],
        is_pooled=entry.get("pooled", False),
    )


def _worse(entry: Document, slicings: list[_StoredSlicing], first_model: str) -> WorseSlice:
    position = _slicing_of([entry], slicings)
    return WorseSlice(
        model=entry.get("model", first_model),
        slicing=position,
        slice=slicings[position].position_of(entry),
        metric=entry["metric"],
        delta=entry["delta"],
        delta_interval=tuple(entry["delta_interval"]),
        harm=entry["harm"],
    )


def _leaderboard(entries: Sequence[Document] | None) -> Leaderboard | None:
    return Leaderboard(entries[0]["metric"], convert(entries, list[Standing])) if entries else None


def _explanations(entries: Sequence[Document]) -> Iterator[Explanation]:
    for (model, slicing, metric), run in groupby(entries, itemgetter("model", "slicing", "metric")):
        own = list(run)
        keys = [tuple(entry["slice"].values()) for entry in own]
        parts = {field: np.array([entry[field] for entry in own]) for field in EXPLAINED_FIELDS}
        yield Explanation(model=model, slicing=slicing, metric=metric, keys=keys, **parts)


def _overviews(document: Document, first_model: str, baseline: str | None) -> dict[str, Overview]:
    first = _overview(document).replace(thresholds=convert(document["thresholds"], ThresholdCounts | None))
    others = {model: _overview(own) for model, own in document.get("other_models", {}).items()}
    overviews = {first_model: first} | others
    by_role = {} if document.get("leaderboard") else {CANDIDATE: first_model, BASELINE: baseline}
    for name, entries in groupby(document["curves"], lambda entry: entry["model"]):
        model = by_role.get(name) or name
        curves = [convert(entry, _CURVES[entry["kind"]]) for entry in entries]
        overview = overviews.get(model, Overview())
        overviews[model] = overview.replace(curves=[*overview.curves, *curves])
    return overviews


def _overview(entry: Document) -> Overview:
    distributions = entry["distributions"]
    return Overview(
        confusion=None if entry["confusion"] is None else _confusion(entry["confusion"]),
        scores=convert(distributions.get("scores"), ScoreHistogram | None),
        calibration=convert(distributions.get("calibration"), CalibrationCurve | None),
        class_sizes=distributions.get("class_sizes"),
        class_auc=convert(distributions.get("class_auc"), ClassAuc | None),
        residuals=convert(distributions.get("residuals", []), list[ResidualHistogram]),
        fit=convert(distributions.get("fit", []), list[FitHistogram]),
    )


def _confusion(entry: Document) -> ConfusionMatrix:
    if entry["counts"] is not None:
        return ConfusionMatrix.from_dense(entry["classes"], np.array(entry["counts"]))
    true, predicted, count = np.array(entry["cells"]).reshape(-1, 3).T
    return ConfusionMatrix(entry["classes"], true.astype(np.int64), predicted.astype(np.int64), count)
