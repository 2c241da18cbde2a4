"""Which columns play which part, and what task they make."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.evaluation.reading.by import Slicing
from daskeval.evaluation.reading.scores import Scores, class_order, find_scores, paired, with_classes
from daskeval.metrics.evidence import Problem
from daskeval.options.evaluate import EvaluateSpec
from daskeval.record import Record
from daskeval.sources import Source
from daskeval.spelling import (
    DEFAULT_POSITIVE,
    MISSING_SPELLINGS,
    class_name,
    has_default_positive,
    is_fraction,
    is_number,
)

LABELS = ""  # stands in `Layout.na_columns` for the label and every predicted class
MOST_WHOLE_CLASSES = 20  # more whole numbers than this could as well be amounts
_ENOUGH_VALUES = 200
_NOT_TEXT = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)


class Model(Record):
    prediction: tuple[str, ...] = ()
    score: tuple[str, ...] = ()  # one column, or one for each class
    is_vector: bool = False
    places: tuple[int, ...] = (0,)  # of each class's score, among those columns or in that vector


class Layout(Record):
    label: tuple[str, ...]
    models: tuple[Model, ...]  # the candidate, then any baseline
    slicings: tuple[Slicing, ...]  # all rows, then each --by
    weight: str | None
    unit: str | None
    query: str | None
    bucketed: bool
    drop_missing: bool
    threshold: float | None
    logits: bool
    exact: bool
    regression: bool = False
    guessed: bool = False  # the first rows suggested the task, and the rest have yet to bear it out
    stored_as_text: bool = False
    flags_as_amounts: bool = False  # labels of 0 and 1 make a regression, since the predictions are fractions
    classes: tuple[str, ...] = ()  # of the class scores; a positive class comes second
    positive: str | None = None
    assumed_positive: bool = False
    graded: bool = False  # labels are grades of relevance, and those above 0 are positive
    na_columns: tuple[str, ...] = ()  # where NA and its like have turned out to mean missing

    @property
    def finds_classes(self) -> bool:
        return not (self.regression or self.classes or self.positive)

    @property
    def threshold_in_use(self) -> float:
        return self.threshold if self.threshold is not None else 0.0 if self.logits else 0.5

    def for_rows_alone(self) -> "Layout":
        """Without the query, if it cannot drop a row. The pass that ranks queries checks it."""
        return self if self.drop_missing else self.replace(query=None)

    def problem(self, n_features: int | None = None) -> Problem:
        """As far as is known before reading: classes that are found may turn out to be two."""
        scored = bool(self.models[0].score)
        return Problem(
            "regression" if self.regression else "binary" if self.positive else "multiclass",
            classes=2 if self.positive else len(self.classes),
            outputs=len(self.label) if self.regression else 0,
            score=scored and bool(self.positive),
            class_scores=bool(self.classes),
            two_classes=bool(self.positive),
            weighted=self.weight is not None,
            queries=self.query is not None,
            n_features=n_features,
        )


def lay_out(spec: EvaluateSpec, source: Source, slicings: tuple[Slicing, ...]) -> Layout:
    layout = Layout(
        spec.label,
        (),
        slicings,
        spec.weight,
        spec.unit,
        spec.query,
        bucketed=spec.wants_intervals,
        drop_missing=spec.missing == "drop",
        threshold=spec.threshold,
        logits=spec.logits,
        exact=spec.exact,
        positive=None if spec.positive is None else class_name(spec.positive),
    )
    layout = _with_scores(layout, spec, source) if spec.score else _with_predictions(layout, spec, source)
    stated = [*layout.classes, *([layout.positive] if layout.positive else [])]
    return layout.replace(na_columns=(LABELS,)) if stated and all(map(is_number, stated)) else layout


def _with_predictions(layout: Layout, spec: EvaluateSpec, source: Source) -> Layout:
    if spec.baseline and len(spec.baseline) != len(spec.prediction):
        raise InputError(
            f"Give one --baseline for each --prediction, not {len(spec.baseline)} for {len(spec.prediction)}."
        )
    layout = layout.replace(models=tuple(Model(columns) for columns in (spec.prediction, spec.baseline) if columns))
    if layout.positive is not None and (spec.task == "regression" or len(spec.label) > 1):
        raise InputError("--positive is for classifying one label. Leave it out of a regression.")
    if spec.task or layout.positive is not None:
        return layout.replace(regression=spec.task == "regression")
    first = _FirstRows(source, spec.label, spec.prediction)
    if len(spec.label) > 1 or (not first.are_text and are_amounts(first.names)):
        flags = has_default_positive(first.labels)
        return layout.replace(regression=True, guessed=not any(map(is_fraction, first.names)), flags_as_amounts=flags)
    return layout.replace(guessed=True, stored_as_text=first.are_text)


def are_amounts(names: Collection[str]) -> bool:
    present = set(names) - MISSING_SPELLINGS
    return all(map(is_number, present)) and (len(present) > MOST_WHOLE_CLASSES or any(map(is_fraction, present)))


class _FirstRows:
    """The first distinct labels and predictions: enough to suggest a task."""

    def __init__(self, source: Source, label: Sequence[str], prediction: Sequence[str] = ()) -> None:
        raw, columns = Column(label[0], Kind.RAW), {name: Column(name, Kind.CATEGORY) for name in (*label, *prediction)}
        batch = source.sample([raw, *columns.values()])

        def names_in(names: Sequence[str]) -> set[str]:
            found = (batch.columns[columns[name]].values[:_ENOUGH_VALUES] for name in names if batch)
            return {class_name(value) for values in found for value in values if value} - MISSING_SPELLINGS

        self.labels = names_in(label)
        self.names = self.labels | names_in(prediction)
        self.are_text = batch is not None and not any(test(batch.columns[raw].type) for test in _NOT_TEXT)


def _with_scores(layout: Layout, spec: EvaluateSpec, source: Source) -> Layout:
    found = find_scores(spec.score, source)
    candidate = with_classes(found, spec.classes)
    classes, positive = class_order(candidate.names, layout.positive)
    models = [_model(candidate, classes).replace(prediction=spec.prediction)]
    if spec.baseline:
        models.append(_model(paired(find_scores(spec.baseline, source), found, candidate.names), classes))
    layout = layout.replace(models=tuple(models), classes=tuple(classes), positive=positive)
    if classes and not positive:
        if spec.threshold is not None or spec.query:
            raise InputError("--threshold and --query need one positive class's score. Name the class with --positive.")
        return layout
    if spec.positive is not None or classes:
        return layout
    graded = spec.query is not None and _has_grades(source, spec.label[0])
    return layout.replace(positive=DEFAULT_POSITIVE, assumed_positive=True, graded=graded)


def _model(scores: Scores, classes: list[str]) -> Model:
    place = {name: at for at, name in enumerate(scores.names)}
    return Model((), tuple(scores.columns), scores.is_vector, tuple(place[name] for name in classes) or (0,))


def _has_grades(source: Source, label: str) -> bool:
    first = _FirstRows(source, [label])
    return not first.are_text and all(map(is_number, first.labels))
