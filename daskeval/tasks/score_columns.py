"""Works out which columns hold a model's scores, and which class each score is for."""

import re
from collections.abc import Collection, Sequence

from daskeval import validation
from daskeval.batches import Column, Kind, Preview
from daskeval.errors import InputError, listing
from daskeval.record import Record
from daskeval.spelling import DEFAULT_POSITIVE, class_name, has_default_positive, sorted_classes


class ScoreColumns(Record):
    """A model's score columns, with the class of each score."""

    columns: list[str]  # one for each score, or one that holds a list of them
    classes: list[str]
    is_vector: bool


def find_scores(given: Sequence[str], preview: Preview, taken: Collection[str]) -> ScoreColumns:
    """The columns that these names and patterns stand for, with the classes that their names or places suggest."""
    columns, classes = expanded(given, preview, taken)
    is_vector = len(columns) == 1 and preview.is_vector(columns[0])
    if is_vector:
        classes = positions_in(columns[0], preview)
    validation.check_classes(len(classes), listing(given))
    return ScoreColumns(columns, classes, is_vector)


def expanded(given: Sequence[str], preview: Preview, taken: Collection[str]) -> tuple[list[str], list[str]]:
    """The columns, and the class that each name suggests. A pattern passes over those `taken` by other options."""
    free = [name for name in preview.columns if name not in taken]
    named: list[tuple[str, str]] = []
    for item in given:
        matches = matching(item, free) if is_pattern(item, preview) else {item: item}
        if is_pattern(item, preview) and len(matches) < 2:
            raise InputError(f"{item!r} matches {len(matches)} of the columns {listing(free)}. Each class needs one.")
        named += matches.items()
    return [column for column, _ in named], [class_name(name) for _, name in named]


def positions_in(name: str, preview: Preview) -> list[str]:
    """The positions in a column of vectors, as names."""
    vector = Column(name, Kind.VECTOR)
    sample = preview.sample([vector])
    width = 2 if sample is None else sample.columns[vector].shape[1]
    return [str(place) for place in range(width)]


def stated_classes(given: Sequence[str]) -> list[str]:
    return [class_name(name.strip()) for item in given for name in item.split(",")]


def is_pattern(item: str, preview: Preview) -> bool:
    return "*" in item and item not in preview.columns


def matching(pattern: str, columns: Sequence[str]) -> dict[str, str]:
    """The columns that a pattern matches, each with the text that its stars stood for."""
    expression = re.compile("(.*)".join(map(re.escape, pattern.split("*"))), re.DOTALL)
    matches = filter(None, map(expression.fullmatch, columns))
    return {match[0]: "".join(match.groups()) for match in matches}


def claimed(theirs: Sequence[str], ours: Sequence[str], preview: Preview) -> set[str]:
    """The columns that another option names outright, or by a longer pattern than ours, as 'p_old_*' is than 'p_*'."""
    longest = max(map(len, ours))
    taken = set()
    for item in theirs:
        if not is_pattern(item, preview):
            taken.add(item)
        elif len(item) > longest:
            taken.update(matching(item, preview.columns))
    return taken


def with_classes(scores: ScoreColumns, stated: Sequence[str], labels: set[str]) -> ScoreColumns:
    """The scores under the classes that --classes states, or under their whole names if the labels are written so."""
    classes = stated_classes(stated)
    if classes and len(scores.classes) == 1:
        raise InputError("--classes is for several scores in a row. Name a single score's class with --positive.")
    if classes:
        _check_width(scores, len(classes), "--classes names")
        return scores.replace(classes=classes)
    whole_names = [class_name(column) for column in scores.columns]
    if not scores.is_vector and labels.isdisjoint(scores.classes) and not labels.isdisjoint(whole_names):
        return scores.replace(classes=whole_names)
    return scores


def paired(other: ScoreColumns, first: ScoreColumns, classes: list[str]) -> ScoreColumns:
    """Another model's scores under the first one's `classes`: by name where they are named alike, or else by order."""
    _check_width(other, len(classes), "--score has")
    if len(classes) == 1 or other.is_vector:
        return other.replace(classes=classes)
    namings = [classes] if first.is_vector else [first.classes, classes]
    for names in namings:
        if set(other.classes) == set(names):
            class_of = dict(zip(names, classes, strict=True))
            return other.replace(classes=[class_of[name] for name in other.classes])
    came_from_pattern = other.columns != other.classes
    if came_from_pattern and set(other.classes) & {*first.classes, *classes}:
        raise InputError(
            f"The scores in {listing(other.columns)} are for {listing(other.classes)}, and those of --score for "
            f"{listing(classes)}. Name a column for each class, in that order."
        )
    return other.replace(classes=classes)


def _check_width(scores: ScoreColumns, width: int, other: str) -> None:
    if len(scores.classes) != width:
        raise InputError(f"{listing(scores.columns)} has {len(scores.classes)} score(s) in a row, but {other} {width}.")


def order_classes(classes: Sequence[str], positive: str | None) -> tuple[tuple[str, ...], str | None]:
    """Several known classes in their order, and the positive one if they have one. That one comes second."""
    if len(set(classes)) < len(classes):
        raise InputError(f"Two scores are for one class, among {listing(classes)}. Name each class once in --classes.")
    if positive is None and has_default_positive(classes):
        positive = DEFAULT_POSITIVE
    if positive is None:
        return tuple(sorted_classes(classes)), None
    if len(classes) > 2:
        raise InputError(f"--positive is for two classes, and there are {listing(classes)}. Leave it out.")
    if positive not in classes:
        raise InputError(f"--positive {positive!r} is neither of the classes, {listing(classes)}. Name one of those.")
    return tuple(sorted(classes, key=lambda name: name == positive)), positive
