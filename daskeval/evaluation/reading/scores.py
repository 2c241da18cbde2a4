"""Which class each of a model's scores is for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, listing
from daskeval.evaluation import limits
from daskeval.sources import Source
from daskeval.spelling import DEFAULT_POSITIVE, class_name, has_default_positive, sorted_classes


class Scores(NamedTuple):
    columns: list[str]  # one for each score, or one vector
    names: list[str]  # the class of each score
    is_vector: bool


def find_scores(given: Sequence[str], source: Source) -> Scores:
    """With the classes that the columns' names, or a vector's places, suggest."""
    named = [pair for item in given for pair in _matches(item, source.columns)]
    columns, names = [column for column, _ in named], [class_name(name) for _, name in named]
    if is_vector := len(columns) == 1 and source.is_vector(columns[0]):
        vector = Column(columns[0], Kind.VECTOR)
        batch = source.sample([vector])
        names = [str(place) for place in range(2 if batch is None else batch.columns[vector].shape[1])]
    limits.check_classes(len(names), listing(given))
    return Scores(columns, names, is_vector)


def _matches(item: str, columns: Sequence[str]) -> list[tuple[str, str]]:
    if "*" not in item or item in columns:
        return [(item, item)]
    pattern = re.compile("(.*)".join(map(re.escape, item.split("*"))), re.DOTALL)
    matches = [(match[0], "".join(match.groups())) for match in map(pattern.fullmatch, columns) if match]
    if len(matches) < 2:
        raise InputError(f"{item!r} matches {len(matches)} of the columns {listing(columns)}. Each class needs one.")
    return matches


def with_classes(scores: Scores, stated: Sequence[str]) -> Scores:
    names = [class_name(name.strip()) for item in stated for name in item.split(",")]
    if names and len(scores.names) == 1:
        raise InputError("--classes is for several scores in a row. Name a single score's class with --positive.")
    if names:
        _check_width(scores, len(names), "--classes names")
    return scores._replace(names=names or scores.names)


def paired(baseline: Scores, found: Scores, classes: list[str]) -> Scores:
    """By name, if the baseline's scores are named like the candidate's or like the classes. Else by their order."""
    _check_width(baseline, len(classes), "--score has")
    if len(classes) == 1 or baseline.is_vector:
        return baseline._replace(names=classes)
    for names in ([] if found.is_vector else found.names, classes):
        if set(baseline.names) == set(names):
            class_of = dict(zip(names, classes, strict=True))
            return baseline._replace(names=[class_of[name] for name in baseline.names])
    if set(baseline.names) & {*found.names, *classes} and baseline.columns != baseline.names:
        raise InputError(
            f"The baseline's scores are for {listing(baseline.names)}, and the candidate's for {listing(classes)}. "
            "Give one --baseline for each class, in the order of the candidate's."
        )
    return baseline._replace(names=classes)


def _check_width(scores: Scores, width: int, other: str) -> None:
    if len(scores.names) != width:
        raise InputError(f"{listing(scores.columns)} has {len(scores.names)} score(s) in a row, but {other} {width}.")


def class_order(names: list[str], positive: str | None) -> tuple[list[str], str | None]:
    """The classes, sorted or with the positive one second, and that one. A single score has none of its own."""
    if len(names) == 1:
        return [], positive
    if len(set(names)) < len(names):
        raise InputError(f"Two scores are for one class, among {listing(names)}. Name each class once in --classes.")
    if positive is None and has_default_positive(names):
        positive = DEFAULT_POSITIVE
    if positive is None:
        return sorted_classes(names), None
    if len(names) > 2:
        raise InputError(f"--positive is for two classes, and the scores are for {listing(names)}. Leave it out.")
    if positive not in names:
        raise InputError(f"--positive {positive!r} is none of the scores' classes, {listing(names)}. Check --classes.")
    return sorted(names, key=lambda name: name == positive), positive
