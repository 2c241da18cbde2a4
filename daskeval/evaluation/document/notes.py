"""What a reader of the result should know about its labels and slices."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from daskeval.errors import listing
from daskeval.evaluation.judging.knowledge import Knowledge
from daskeval.spelling import is_number


def notes(knowledge: Knowledge, classes: list[str]) -> Iterator[str]:
    layout, summary = knowledge.layout, knowledge.summary
    if alike := _spelt_alike(classes):
        yield f"Classes that differ only in letter case, spaces or the like are kept apart: {listing(alike)}."
    for at, slicing in enumerate(layout.slicings):
        if len(slicing.cuts) == 1 and (alike := _spelt_alike(value for (value,) in summary.slices[at] if value)):
            yield f"Slices of {slicing} that are spelt nearly alike are kept apart: {listing(alike)}."
        if emptied := [
            ", ".join(map(str, summary.slices[at][gone])) for gone in np.flatnonzero(summary.slice_rows(at) == 0)
        ]:
            yield f"Every row was dropped from these slices of {slicing}: {listing(emptied)}."
    if layout.graded and summary.extents[layout.label[0]][1] > 1:
        yield "Labels are grades of relevance. NDCG gains by the grade; for all else, a grade above 0 is positive."
    if layout.flags_as_amounts:
        yield "Labels of 0 and 1 were taken as amounts. If the predictions are probabilities, use --score."
    if layout.positive and not layout.graded and layout.positive not in summary.classes:
        yield f"No row has the positive class, {layout.positive!r}."
    if knowledge.problem.task == "multiclass" and layout.finds_classes:
        counts = knowledge.evidence(0, 0).classes
        if not (counts.actual * counts.predicted).any():
            yield "No predicted class is ever a label. Are the two columns spelt alike?"


def _spelt_alike(names: Iterable[str]) -> list[str]:
    by_spelling = defaultdict(list)
    for name in names:
        plain = float(name) if is_number(name) else unicodedata.normalize("NFKC", name).strip(" .").casefold()
        by_spelling[plain].append(name)
    return [name for alike in by_spelling.values() if len(alike) > 1 for name in alike]
