"""Reads a pack as validated rows: each model's predictions, and each row's slices and bucket."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from daskeval.compiled import kernel, mix
from daskeval.errors import InputError
from daskeval.evaluation.by import SliceKey
from daskeval.evaluation.labels import ClassCoder
from daskeval.evaluation.layout import Layout, Model
from daskeval.evaluation.slicer import Slicer
from daskeval.execution import check_cancelled
from daskeval.sources import NO_ID, Batch, Categories, Column, Kind, Pack
from daskeval.statistics.predictions import Predictions, highest_class, side_by_side, softmax
from daskeval.statistics.replicates import BUCKETS
from daskeval.statistics.statistic import Groups
from daskeval.statistics.tables import count_rows, grown

_BUCKET = Column("", Kind.ID)  # where a batch keeps its rows' buckets


@dataclass
class Rows:
    models: list[Predictions]
    slices: list[Groups]
    bucket: np.ndarray | None
    query: np.ndarray | None
    gain: np.ndarray
    _bucketed: dict[int, Groups] = field(default_factory=dict)

    def groups(self, slicing: int, bucketed: bool) -> Groups:
        if not bucketed or self.bucket is None:
            return self.slices[slicing]
        if slicing not in self._bucketed:
            self._bucketed[slicing] = self.slices[slicing].split(self.bucket, BUCKETS)
        return self._bucketed[slicing]


class RowReader:
    """One for each task. Rows of weight 0 are counted, and then go no further."""

    def __init__(self, layout: Layout, known: Sequence[Sequence[SliceKey]] | None = None) -> None:
        self._layout = layout
        self.classes = ClassCoder(layout)
        slices: Sequence[Any] = known or [None] * len(layout.slicings)
        self.slicers = [Slicer(by, layout.na_columns, keys) for by, keys in zip(layout.slicings, slices, strict=True)]
        self.rows = self.dropped = 0
        self.slice_rows = [np.zeros(1) for _ in layout.slicings]
        self.extents: dict[str, tuple[float, float]] = {}  # the lowest and highest value of each number column

        class_kind = Kind.NUMBER if layout.regression else Kind.CATEGORY
        self._labels = [Column(name, Kind.NUMBER if layout.graded else class_kind) for name in layout.label]
        self._predictions = [[Column(name, class_kind) for name in model.prediction] for model in layout.models]
        self._scores = [
            [Column(name, Kind.VECTOR if m.positions else Kind.NUMBER) for name in m.score] for m in layout.models
        ]
        self._weight = None if layout.weight is None else Column(layout.weight, Kind.NUMBER)
        self._unit, self._query = (
            None if name is None else Column(name, Kind.ID) for name in (layout.unit, layout.query)
        )
        parts = [self._labels, *self._predictions, *self._scores, filter(None, [self._weight, self._unit, self._query])]
        self._required = list(dict.fromkeys(column for part in parts for column in part))

    def read(self, pack: Pack) -> Iterator[Rows]:
        cuts = [cut.column for slicing in self._layout.slicings for cut in slicing.cuts]
        for batch in pack.read(list(dict.fromkeys([*self._required, *cuts]))):
            check_cancelled()
            if batch.rows and (rows := self._rows(batch)):
                yield rows

    def _rows(self, batch: Batch) -> Rows | None:
        columns, count = dict(batch.columns), batch.rows
        if self._layout.bucketed:
            columns[_BUCKET] = buckets(columns[self._unit] if self._unit else None, batch.position, count)
        if (lacking := self._lacking(batch)) is not None:
            kept = np.flatnonzero(~lacking)
            self.dropped += count - len(kept)
            columns, count = _select(columns, kept), len(kept)
            if not count:
                return None
        slices = [slicer(columns) for slicer in self.slicers]
        self._count(slices, count)
        if self._weight and (lightest := columns[self._weight].min()) <= 0:
            if lightest < 0:
                raise InputError(
                    f"{batch.origin}: column {self._weight.name!r} has a negative weight, {lightest}. Use 0 or more."
                )
            kept = np.flatnonzero(columns[self._weight])
            if not len(kept):
                return None
            columns = _select(columns, kept)
            slices = [Groups(None if index is None else index.take(kept), size) for index, size in slices]
        return self._predicted(columns, slices, batch.origin)

    def _lacking(self, batch: Batch) -> np.ndarray | None:
        lacking = None
        for column in self._required:
            absent = self._absent(column, batch.columns[column])
            if absent is None or not absent.any():
                continue
            if not self._layout.drop_missing:
                raise InputError(
                    f"{batch.origin}: column {column.name!r} has a missing value (null, empty, NA, NaN or infinite). "
                    "Mend it, or leave such rows out with --missing drop."
                )
            lacking = absent if lacking is None else lacking | absent
        return lacking

    def _absent(self, column: Column, values: Any) -> np.ndarray | None:
        if column.kind is Kind.CATEGORY:
            return self.classes.missing(column.name, values)
        if column.kind is Kind.ID:
            return np.asarray(values == NO_ID)
        finite = np.isfinite(values)
        if values.ndim == 2 and values.shape[1] == 0:
            return np.ones(len(values), bool)
        return None if finite.all() else ~finite.reshape(len(values), -1).all(axis=1)

    def _count(self, slices: list[Groups], count: int) -> None:
        self.rows += count
        for at, (index, size) in enumerate(slices):
            if spare := grown(len(self.slice_rows[at]), size) - len(self.slice_rows[at]):
                self.slice_rows[at] = np.pad(self.slice_rows[at], (0, spare))
            if index is None:
                self.slice_rows[at][0] += count
            else:
                count_rows(index, self.slice_rows[at])

    def _predicted(self, columns: dict[Column, Any], slices: list[Groups], origin: str) -> Rows:
        layout, label_column = self._layout, self._labels[0]
        weight = columns[self._weight].astype(np.float64, copy=False) if self._weight else None
        if layout.regression:
            labels = [_wide_enough(columns[column]) for column in self._labels]
            predicted = [[_wide_enough(columns[column]) for column in own] for own in self._predictions]
            models, gain = [Predictions(labels, own, weight=weight) for own in predicted], labels[0]
        else:
            if layout.graded:
                gain = self._watched(label_column, columns)
                label = (gain > 0).astype(np.int32)
            else:
                gain = label = self.classes(label_column.name, columns[label_column], origin)
            parts = zip(layout.models, self._predictions, self._scores, strict=True)
            models = [self._classified(*part, columns, label, weight, origin) for part in parts]
            for model in models:
                model.classes = self.classes.count
        return Rows(models, slices, columns.get(_BUCKET), columns[self._query] if self._query else None, gain)

    def _classified(
        self,
        model: Model,
        prediction: list[Column],
        scores: list[Column],
        columns: dict[Column, Any],
        label: np.ndarray,
        weight: np.ndarray | None,
        origin: str,
    ) -> Predictions:
        layout, given = self._layout, [self._watched(column, columns) for column in scores]
        score = given[0] if given else None
        class_scores = None
        if score is not None and model.positions:
            score = _in_order(score, model, origin)
            score, class_scores = (None, score) if layout.classes else (score.ravel(), None)
        elif layout.classes:
            class_scores = side_by_side(given)
        if class_scores is not None:
            score = _positive_score(class_scores, layout.logits) if layout.positive else None
            class_scores = _wide_enough(class_scores)

        if prediction:
            predicted = self.classes(prediction[0].name, columns[prediction[0]], origin)
        elif class_scores is not None and layout.threshold is None:
            predicted = highest_class(class_scores)
        else:
            assert score is not None
            with np.errstate(over="ignore"):
                predicted = (score >= threshold_of(layout)).astype(np.int32)  # NumPy compares in the column's type
        return Predictions(
            label,
            predicted,
            weight=weight,
            score=None if score is None else _wide_enough(score),
            class_scores=softmax(class_scores) if layout.logits and class_scores is not None else class_scores,
            logits=layout.logits,
        )

    def _watched(self, column: Column, columns: dict[Column, Any]) -> np.ndarray:
        values: np.ndarray = columns[column]
        low, high = self.extents.get(column.name, (np.inf, -np.inf))
        self.extents[column.name] = min(low, float(values.min())), max(high, float(values.max()))
        return values


def threshold_of(layout: Layout) -> float:
    return layout.threshold if layout.threshold is not None else 0.0 if layout.logits else 0.5


def buckets(units: np.ndarray | None, position: int, rows: int) -> np.ndarray:
    """By each row's unit, or else by its place. Never by its values, which would tie the buckets to the metrics."""
    out = np.empty(rows, np.int32)
    _hash_to_buckets(units, position, out)
    return out


@kernel
def _hash_to_buckets(units: np.ndarray | None, position: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = mix(position + i if units is None else units[i]) % np.uint64(BUCKETS)


def _select(columns: dict[Column, Any], rows: np.ndarray) -> dict[Column, Any]:
    def taken(values: np.ndarray) -> np.ndarray:
        kept = values.take(rows, axis=0)
        kept.flags.writeable = values.flags.writeable  # or numba would compile every kernel again
        return kept

    return {
        column: Categories(taken(values.codes), values.values) if isinstance(values, Categories) else taken(values)
        for column, values in columns.items()
    }


def _wide_enough(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _in_order(vectors: np.ndarray, model: Model, origin: str) -> np.ndarray:
    if vectors.shape[1] != len(model.positions):
        raise InputError(
            f"{origin}: column {model.score[0]!r} has {vectors.shape[1]} scores in a row, and the first file has "
            f"{len(model.positions)}. Evaluate each model's files on their own."
        )
    in_place = model.positions == tuple(range(len(model.positions)))
    return vectors if in_place else vectors.take(model.positions, axis=1)


def _positive_score(two_scores: np.ndarray, logits: bool) -> np.ndarray:
    negative, positive = two_scores.T
    return np.subtract(positive, negative, dtype=np.float64) if logits else positive.copy()
