"""Infers a task in which a row has several labels or outputs: multilabel, or a regression."""

import re
from collections.abc import Collection, Sequence
from itertools import chain

import pyarrow as pa

from daskeval.batches import Column, Kind, Preview
from daskeval.errors import InputError
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.table import TableSpec
from daskeval.spelling import BRACKETED, MISSING_SPELLINGS
from daskeval.tasks.layouts import FirstLists, Form, Layout, layout_of, paired_up
from daskeval.tasks.models import GivenModels
from daskeval.tasks.multilabel import Multilabel
from daskeval.tasks.regression import Regression
from daskeval.tasks.score_columns import claimed, is_pattern, stated_classes
from daskeval.tasks.task import Model, Task


def has_several_labels(spec: TableSpec, preview: Preview, wanted: str | None) -> bool:
    """Whether --label stands for several values in a row. `wanted` is the task that --task or the metrics name."""
    if spec.task == "multilabel" or len(spec.label) > 1 or is_pattern(spec.label[0], preview):
        return True
    if spec.task == "classification":
        return False
    column = Column(spec.label[0], Kind.RAW)
    sample = preview.sample([column])
    if sample is None or pa.types.is_primitive(sample.columns[column].type):
        return False
    values = sample.columns[column]
    if pa.types.is_nested(values.type) or (preview.is_vector(column.name) and wanted == "regression"):
        return preview.is_vector(column.name)
    if not _are_written_lists(values):
        return False
    if wanted != "multilabel":
        raise InputError(
            f"Column {column.name!r} holds lists written as text, which could also be the names of classes. "
            "Give --task multilabel for tags, --task regression for amounts, or --task classification."
        )
    return True


def _are_written_lists(values: pa.Array) -> bool:
    cells = [cell for cell in values.to_pylist() if cell is not None and cell not in MISSING_SPELLINGS]
    return bool(cells) and all(isinstance(cell, str) and re.match(BRACKETED, cell.strip()) for cell in cells)


def task_of_several(
    spec: EvaluateSpec, preview: Preview, given: GivenModels, others: Collection[str], wanted: str | None
) -> Task:
    """The task, with its patterns expanded. They pass over the `others`, which are the columns of other options."""
    if spec.task == "classification":
        raise InputError("--task classification takes one --label. For several, give --task multilabel.")
    is_regression = not spec.score and (wanted == "regression" if wanted else _look_like_amounts(spec, preview))
    for name in ("positive", "query", "negative_rate"):
        if getattr(spec, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for one label. With several, leave it out.")

    layouts, names = paired_up(_layouts(spec, preview, given, others, is_regression), stated_classes(spec.classes))
    label = layouts[0]
    models = _models(spec, given, layouts[1:], len(names))
    if is_regression:
        return Regression(
            label=label.columns,
            models=models,
            weight=spec.weight_column,
            list_length=0 if label.has_columns else len(names),
            n_features=spec.n_features,
            is_guessed=wanted is None,
        )
    return Multilabel(
        label=label.columns,
        models=models,
        weight=spec.weight_column,
        classes=names,
        logits=spec.logits,
        threshold=spec.threshold,
        tag_columns=tuple(dict.fromkeys(layout.columns[0] for layout in layouts if layout.form is Form.TAGS)),
    )


def _look_like_amounts(spec: EvaluateSpec, preview: Preview) -> bool:
    """Whether to try a regression, which is refused in the end if it meets only whole numbers."""
    if len(spec.label) > 1 or is_pattern(spec.label[0], preview):
        return True
    label = FirstLists.of(spec.label[0], preview)
    if len(spec.prediction) > 1 or is_pattern(spec.prediction[0], preview):
        return not (label.are_indicators or label.are_tags)
    prediction = FirstLists.of(spec.prediction[0], preview)
    are_indicators = label.are_indicators and prediction.are_indicators
    return label.width == prediction.width > 1 and not are_indicators


def _layouts(
    spec: EvaluateSpec, preview: Preview, given: GivenModels, others: Collection[str], is_regression: bool
) -> list[Layout]:
    """Those of the label, of each model, and last of any --prediction that goes beside --score."""
    every = [*spec.label, *spec.prediction, *chain.from_iterable(given.values())]

    def layout(items: Sequence[str], are_numbers: bool) -> Layout:
        return layout_of(items, preview, {*others, *claimed(every, items, preview)}, may_be_tags=not are_numbers)

    layouts = [layout(spec.label, is_regression)]
    layouts += [layout(items, is_regression or bool(spec.score)) for items in given.values()]
    if spec.score and spec.prediction:
        layouts.append(layout(spec.prediction, are_numbers=False))
    return layouts


def _models(spec: EvaluateSpec, given: GivenModels, outputs: Sequence[Layout], width: int) -> tuple[Model, ...]:
    named = zip(given, outputs, strict=False)
    if not spec.score:
        return tuple(Model(name, layout.columns) for name, layout in named)
    models = [Model(name, score=layout.columns, score_order=tuple(range(width))) for name, layout in named]
    if spec.prediction:
        models[0] = models[0].replace(prediction=outputs[-1].columns)
    return tuple(models)
