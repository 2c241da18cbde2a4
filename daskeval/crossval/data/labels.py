"""The labels of a multilabel search. In whatever form they are stored, an estimator gets a matrix of 0 and 1."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from daskeval.batches import NO_LIST, Batch, Column, Kind, Preview
from daskeval.errors import InputError, listing
from daskeval.options.crossval import CrossvalSpec
from daskeval.spelling import class_name, sorted_classes
from daskeval.tasks.layouts import Form, layout_of
from daskeval.tasks.score_columns import expanded
from daskeval.tasks.several import has_several_labels
from daskeval.validation import check_classes


def with_labels_settled(spec: CrossvalSpec, preview: Preview, classify: bool) -> CrossvalSpec:
    """Return the options with any pattern in --label expanded, and with the task named if it is multilabel."""
    is_multilabel = classify and has_several_labels(spec, preview, spec.task)
    if is_multilabel and (spec.positive is not None or spec.negative_rate is not None):
        raise InputError("--positive and --negative-rate are for one label. With several, leave them out.")
    others = [*spec.feature, spec.weight, spec.group, spec.query, spec.time, spec.fold_column]
    label, _ = expanded(spec.label, preview, set(filter(None, others)))
    return replace(spec, label=tuple(label), task="multilabel" if is_multilabel else spec.task)


def label_columns(names: Sequence[str], preview: Preview) -> tuple[Column, ...]:
    layout = layout_of(names, preview, (), may_be_tags=True)
    kind = {Form.TAGS: Kind.TAGS, Form.VECTOR: Kind.VECTOR}.get(layout.form, Kind.NUMBER)
    return tuple(Column(name, kind) for name in names)


def replace_tags_by_indicators(batches: list[Batch], column: Column) -> list[str]:
    """Give the batches a column for each tag of all files, with NaN in a row that lacks any. Return those tags."""
    # The batches of one read share their list of values.
    value_lists = {id(each.values): each.values for each in (batch.columns[column].items for batch in batches)}
    tags = sorted_classes({class_name(text) for values in value_lists.values() for text in values if text})
    check_classes(len(tags), repr(column.name))
    place_of_tag = {tag: place for place, tag in enumerate(tags)}
    place_of_code = {}
    for key, values in value_lists.items():
        place_of_code[key] = np.array([place_of_tag[class_name(text)] if text else -1 for text in values], np.intp)
    for batch in batches:
        lists = batch.columns[column]
        indicators = np.zeros((batch.rows, len(tags) + 1), np.float16)  # the last is for null items
        indicators[lists.rows_of_items(), place_of_code[id(lists.items.values)][lists.items.codes]] = 1
        indicators[(lists.sizes == NO_LIST) | (indicators[:, -1] > 0)] = np.nan
        batch.columns[column] = indicators[:, :-1]
    return tags


def label_matrix(
    parts: Sequence[np.ndarray], columns: Sequence[Column], tags: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Return the usable rows' indicators, from their values in each column, and the labels' names."""
    values = np.column_stack(parts)
    names = [column.name for column in columns]
    if ((values != 0) & (values != 1)).any():
        raise InputError(f"A classifier takes several labels as 0 or 1, and there are others in {listing(names)}.")
    if columns[0].kind is Kind.VECTOR:
        names = list(map(str, range(values.shape[1])))
    elif columns[0].kind is Kind.TAGS:
        occurs = np.flatnonzero(values.any(axis=0))
        values = values[:, occurs]
        names = [tags[place] for place in occurs]
    if len(names) < 2:
        raise InputError(f"The label {columns[0].name!r} has fewer than two tags. Check --label and --where.")
    return values.astype(np.int8), names
