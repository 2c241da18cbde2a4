"""Infers the task from the options, the columns' names and the first rows."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from daskeval.batches import Column, Kind, Preview
from daskeval.errors import InputError, listing
from daskeval.options.evaluate import EvaluateSpec
from daskeval.spelling import DEFAULT_POSITIVE, MISSING_SPELLINGS, class_name, is_number
from daskeval.tasks.binary import Binary
from daskeval.tasks.custom import Custom
from daskeval.tasks.models import GivenModels, given_models
from daskeval.tasks.multiclass import Multiclass, PredictedClasses
from daskeval.tasks.regression import Regression, are_amounts
from daskeval.tasks.score_columns import (
    ScoreColumns,
    claimed,
    find_scores,
    is_pattern,
    order_classes,
    paired,
    with_classes,
)
from daskeval.tasks.several import has_several_labels, task_of_several
from daskeval.tasks.task import Model, Task

_ENOUGH_VALUES = 200  # distinct ones, to tell classes from amounts
_NOT_TEXT = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)


def infer_task(spec: EvaluateSpec, preview: Preview, slice_columns: Collection[str], implied: str | None) -> Task:
    """The task that the options describe, where need be with the help of the one that the metrics have `implied`.

    `slice_columns` are those that --by takes values of, which hold no scores.
    """
    others = {*spec.label, *spec.prediction, *slice_columns}
    others.update(filter(None, [spec.weight, spec.negative_rate, spec.unit, spec.query]))
    given = given_models(spec, preview, others)
    wanted = spec.task or implied
    if not (spec.label and (spec.score or spec.prediction)):
        task: Task = _custom_task(spec, preview, given, counts_classes=implied == "classification")
    elif has_several_labels(spec, preview, wanted):
        task = task_of_several(spec, preview, given, others, None if wanted == "custom" else wanted)
    elif len(spec.prediction) > 1:
        raise InputError(f"Give one --prediction for each --label, not {len(spec.prediction)} for 1.")
    elif spec.score:
        task = _task_of_scores(spec, preview, given, others)
    else:
        task = _task_of_predictions(spec, preview, given, wanted)
    if spec.classes and not (spec.score or task.name == "multilabel"):
        raise InputError("--classes is about scores. Name their column with --score.")
    may_be_regression = isinstance(task, Regression) or (isinstance(task, PredictedClasses) and task.is_guessed)
    if spec.n_features is not None and not may_be_regression:
        raise InputError("--n-features is for a regression's adjusted_r2. Leave it out of a classification.")
    return task


def has_signed_classes(spec: EvaluateSpec, preview: Preview) -> bool:
    """Whether the first labels and predictions are -1 and 1, and nothing says what they are."""
    names = [*spec.label, *spec.prediction]
    is_open = spec.positive is None and spec.task != "regression" and len(spec.prediction) == 1
    are_single = is_open and all(preview.spelling(name) and not preview.is_vector(name) for name in names)
    return are_single and _first_values(preview, names) == {"-1", "1"}


def _custom_task(spec: EvaluateSpec, preview: Preview, given: GivenModels, counts_classes: bool) -> Custom:
    for columns in (spec.label, *given.values()):
        if len(columns) > 1 or any(is_pattern(name, preview) or preview.is_vector(name) for name in columns):
            raise InputError(
                f"{listing(columns)} has several values for each row, so the run needs both a --label and a model. "
                "A formula can name the columns itself."
            )
    models = [Model(name, score=own) if spec.score else Model(name, own) for name, own in given.items()]
    models[0] = models[0].replace(prediction=spec.prediction)
    is_positive_assumed = counts_classes and spec.positive is None
    positive = DEFAULT_POSITIVE if is_positive_assumed else spec.positive
    return Custom(
        label=spec.label,
        models=tuple(models),
        weight=spec.weight_column,
        positive=positive and class_name(positive),
        is_positive_assumed=is_positive_assumed,
        threshold=spec.threshold,
        logits=spec.logits,
    )


def _task_of_predictions(spec: EvaluateSpec, preview: Preview, given: GivenModels, wanted: str | None) -> Task:
    models = [Model(name, columns) for name, columns in given.items()]
    for model in models:
        if len(model.prediction) > 1:
            raise InputError(
                f"The model {model.name!r} has {len(model.prediction)} columns. Give one for each --label."
            )
    columns: dict[str, Any] = {"label": spec.label, "models": tuple(models), "weight": spec.weight_column}

    is_text = _is_text(preview, spec.label[0])
    if spec.task == "regression" or (wanted == "regression" and not is_text):
        if spec.positive is not None:
            raise InputError("--positive is for classifying one label. Leave it out of a regression.")
        return Regression(**columns, n_features=spec.n_features)
    if spec.positive is not None:
        positive = class_name(spec.positive)
        return Binary(**columns, positive=positive, na_is_missing=is_number(positive))
    if wanted == "custom":
        return _custom_task(spec, preview, given, counts_classes=False)
    if spec.task == "classification":
        return PredictedClasses(**columns)
    has_class_metric = wanted == "classification"
    if not is_text and are_amounts(_first_values(preview, [*spec.label, *spec.prediction]), has_class_metric):
        return Regression(**columns, n_features=spec.n_features, is_guessed=True)
    return PredictedClasses(
        **columns,
        is_guessed=True,
        has_class_metric=has_class_metric,
        is_stored_as_text=is_text,
        n_features=spec.n_features,
    )


def _task_of_scores(spec: EvaluateSpec, preview: Preview, given: GivenModels, others: set[str]) -> Task:
    every = [item for items in given.values() for item in items]
    scores = {name: find_scores(own, preview, others | claimed(every, own, preview)) for name, own in given.items()}
    first_name, *other_names = given
    found = scores[first_name]
    is_single = len(found.classes) == 1
    needs_labels = spec.query is not None or len(found.columns) > 1
    labels = _first_values(preview, spec.label) if needs_labels else set()
    candidate = with_classes(found, spec.classes, labels)

    positive = None if spec.positive is None else class_name(spec.positive)
    classes: tuple[str, ...] = ()
    if not is_single:
        classes, positive = order_classes(candidate.classes, positive)

    models = [_model(first_name, candidate, classes).replace(prediction=spec.prediction)]
    models += [_model(name, paired(scores[name], found, candidate.classes), classes) for name in other_names]

    shared: dict[str, Any] = {
        "label": spec.label,
        "models": tuple(models),
        "weight": spec.weight_column,
        "classes": classes,
        "logits": spec.logits,
        "na_is_missing": all(map(is_number, classes or [positive or DEFAULT_POSITIVE])),
    }
    if positive is not None:
        return Binary(**shared, positive=positive, threshold=spec.threshold, query=spec.query)
    if is_single:
        is_graded = spec.query is not None and all(map(is_number, labels)) and not _is_text(preview, spec.label[0])
        return Binary(
            **shared, is_positive_assumed=True, is_graded=is_graded, threshold=spec.threshold, query=spec.query
        )
    if spec.threshold is not None or spec.query:
        raise InputError("--threshold and --query need one positive class's score. Name the class with --positive.")
    return Multiclass(**shared)


def _model(name: str, scores: ScoreColumns, classes: Sequence[str]) -> Model:
    place_of = {scored: place for place, scored in enumerate(scores.classes)}
    order = tuple(place_of[each] for each in classes) or (0,)
    return Model(name, score=tuple(scores.columns), is_vector=scores.is_vector, score_order=order)


def _first_values(preview: Preview, names: Sequence[str]) -> set[str]:
    """The first distinct values of these columns, spelt as classes."""
    sample = preview.sample([Column(name, Kind.CATEGORY) for name in dict.fromkeys(names)])
    if sample is None:
        return set()
    values = [value for column in sample.columns.values() for value in column.values[:_ENOUGH_VALUES]]
    return {class_name(value) for value in values if value} - MISSING_SPELLINGS


def _is_text(preview: Preview, name: str) -> bool:
    column = Column(name, Kind.RAW)
    sample = preview.sample([column])
    return sample is not None and not any(is_type(sample.columns[column].type) for is_type in _NOT_TEXT)
