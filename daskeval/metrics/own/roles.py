"""The label and the model's output, as a user's metric reads them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.expressions import ValueType
from daskeval.metrics.requests import number_or_nan
from daskeval.record import Record
from daskeval.statistics.extents import extent
from daskeval.statistics.predictions import Predictions
from daskeval.tasks import Binary, Custom, Multiclass, Regression, Task
from daskeval.tasks.thresholds import NO_THRESHOLD


class Roles(Record):
    """The type of each role of which a task has one value for each row. The others have None."""

    label: ValueType | None = None
    score: ValueType | None = None
    prediction: ValueType | None = None
    assumes_probabilities: bool = False  # a score of 0.5 predicts a positive, as nobody has said otherwise
    classes: tuple[str, ...] = ()  # where a prediction is one of these, rather than the text of a column
    text_columns: tuple[tuple[str, tuple[Column, ...]], ...] = ()  # the roles that are, with each model's column

    @staticmethod
    def of(task: Task) -> "Roles":
        if task.name == "multilabel" or task.n_outputs > 1:
            return Roles()
        model = task.models[0]
        label = _type_of(task, task.label[0]) if task.label else None
        score = ValueType.VECTOR if task.has_class_scores and not task.has_score else ValueType.NUMBER
        if not isinstance(task, Custom):
            prediction = label
        elif model.prediction:
            prediction = _type_of(task, model.prediction[0])
        else:
            prediction = ValueType.NUMBER if model.score else None
        is_usual = isinstance(task, Binary | Custom) and task.threshold is None and not task.logits
        roles = Roles(label, score if model.score else None, prediction, is_usual and not task.has_class_scores)
        if isinstance(task, Multiclass):
            return roles.replace(classes=task.classes)
        return roles.replace(text_columns=tuple(_text_columns(task, roles)))

    def columns(self, role: str) -> tuple[Column, ...]:
        """The columns of the models, or the label's for each, where a role is text as it was written."""
        return dict(self.text_columns).get(role, ())

    @property
    def types(self) -> dict[str, ValueType]:
        every = {"label": self.label, "score": self.score, "prediction": self.prediction}
        return {role: kind for role, kind in every.items() if kind is not None}

    def values(self, rows: Predictions, role: str) -> Any:
        """An array or a series. Classes come by name, unless one of them is the positive one: then as 1 and 0."""
        if self.columns(role):
            return rows.columns[self.columns(role)[rows.model]]
        if role == "score":
            return rows.class_scores.T if self.score is ValueType.VECTOR else rows.score
        if role == "prediction" and self.assumes_probabilities and rows.is_prediction_implied:
            lowest, highest = extent(rows.score)
            if lowest < 0 or highest > 1:
                raise InputError(f"A metric reads the model's prediction, but {NO_THRESHOLD}.")
        values = rows.label if role == "label" else rows.prediction
        if not rows.class_names:
            return values
        names = rows.class_names if self.types[role] is ValueType.TEXT else list(map(number_or_nan, rows.class_names))
        return np.asarray(np.array(names).take(values))


def _text_columns(task: Task, roles: Roles) -> Iterator[tuple[str, tuple[Column, ...]]]:
    for role, kind in roles.types.items():
        if kind is ValueType.TEXT:
            names = [task.label[0] if role == "label" else model.prediction[0] for model in task.models]
            yield role, tuple(Column(name, Kind.OPERAND, type=kind) for name in names)


def _type_of(task: Task, column: str) -> ValueType:
    has_positive = isinstance(task, Binary | Custom) and task.positive is not None
    is_number = has_positive or isinstance(task, Regression) or task.holds_numbers(column)
    return ValueType.NUMBER if is_number else ValueType.TEXT
