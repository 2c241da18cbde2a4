"""Turns labels and predicted classes into positions, and refuses those that the task has no place for."""

import re
from collections import defaultdict

import numpy as np

from daskeval.batches import Categories
from daskeval.errors import InputError, listing
from daskeval.evaluation import limits
from daskeval.evaluation.reading.layout import LABELS, MOST_WHOLE_CLASSES, Layout, are_amounts
from daskeval.evaluation.reading.recoding import Recoder
from daskeval.spelling import MISSING_SPELLINGS, class_name, has_default_positive, is_number, sorted_classes

_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d ,.']*[.,]\d+([eE][-+]?\d+)? ?[%$€£]?\)?")


class AmountsFound(Exception):
    """Labels that began like classes went on like amounts."""


class ClassCoder:
    """One for each task. `found` has each class, in order of appearance, with the place where it was first seen."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._missing = {None, *(MISSING_SPELLINGS if LABELS in layout.na_columns else ())}
        self._numbers = {name: number for number, name in enumerate(layout.classes)}
        self._recoders: dict[str, Recoder] = defaultdict(Recoder)
        self._missing_codes: dict[str, tuple[int, list[int]]] = {}
        self._place = ""
        self.found: dict[str, str] = {}

    @property
    def count(self) -> int:
        return 2 if self._layout.positive else len(self._numbers)

    def missing(self, name: str, column: Categories) -> np.ndarray | None:
        checked, codes = self._missing_codes.get(name, (0, []))
        codes += [code for code in range(checked, len(column.values)) if column.values[code] in self._missing]
        self._missing_codes[name] = len(column.values), codes
        return np.isin(column.codes, codes) if codes else None

    def __call__(self, name: str, column: Categories, origin: str) -> np.ndarray:
        def numbers_of(codes: np.ndarray) -> list[int]:
            return [self._number(class_name(column.values[code] or "")) for code in codes.tolist()]

        before, self._place = len(self.found), f"column {name!r} of {origin}"
        numbers = self._recoders[name](column.codes, len(column.values), numbers_of)
        if len(self.found) > before:
            check_found(self._layout, self.found)
        return numbers

    def _number(self, name: str) -> int:
        self.found.setdefault(name, self._place)
        if len(self.found) > limits.MOST_CLASSES:  # refused at once, since a batch of ids takes seconds to name
            check_found(self._layout, self.found)
        if self._layout.positive:
            return int(name == self._layout.positive)
        return self._numbers.setdefault(name, len(self._numbers))


def check_found(layout: Layout, found: dict[str, str]) -> None:
    if layout.finds_classes:
        if layout.guessed:
            _check_are_classes(layout, found)
        if found:
            limits.check_classes(len(found), next(reversed(found.values())))
    elif layout.classes:
        if strays := sorted_classes(found.keys() - layout.classes):
            raise InputError(
                f"{strays[0]!r}, in {found[strays[0]]}, is none of the scores' classes: {listing(layout.classes)}. "
                "Name the class of each score with --classes."
            )
    elif len(found) > 2:
        raise InputError(
            f"A binary task has two labels, but {list(found.values())[2]} brings them to "
            f"{listing(sorted_classes(found))}. "
            "Keep two with --where, or give a --score for each class and no --positive."
        )
    elif layout.assumed_positive and not has_default_positive(found):
        raise InputError(
            f"The labels in {next(reversed(found.values()))} are {listing(sorted_classes(found))}. "
            "Say which one the score is for with --positive."
        )
    elif len(found) == 2 and layout.positive not in found:
        raise InputError(
            f"--positive {layout.positive!r} is not among the labels in {next(reversed(found.values()))}: "
            f"{listing(sorted_classes(found))}. Name one of those."
        )


def _check_are_classes(layout: Layout, found: dict[str, str]) -> None:
    """Amounts with a stray cell of text, or with currency signs, would pass for so many classes."""
    if not layout.stored_as_text and are_amounts(found):
        raise AmountsFound
    amounts = {name for name in found if _AMOUNT.fullmatch(name) and name.count(".") < 2}
    text = [name for name in found if not is_number(name) and name not in MISSING_SPELLINGS]
    if (text or len(amounts) > MOST_WHOLE_CLASSES) and len(amounts) > 2 * max(len(set(text) - amounts), 1):
        odd = f"but {text[0]!r}, in {found[text[0]]}, is no plain number" if text else "but are stored as text"
        raise InputError(
            f"The values of column {layout.label[0]!r} look like amounts, {odd}. "
            "Make them numbers and give --task regression, or if they are classes, give --task classification."
        )
