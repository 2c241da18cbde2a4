"""Numbers the slices that one task's rows fall in."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from daskeval.compiled import Numbering
from daskeval.errors import RunError
from daskeval.evaluation import limits
from daskeval.evaluation.classes import MISSING_SPELLINGS
from daskeval.evaluation.reading.by import NumberRanges, Periods, SliceKey, Slicing, Values
from daskeval.evaluation.reading.recoding import Recoder
from daskeval.sources import Column
from daskeval.statistics.statistic import ALL_ROWS, Groups

FILES_CHANGED = "The files changed between two passes over them. Run again once they are written."


class Slicer:
    """With `known` slices, from an earlier pass, it keeps their numbers."""

    def __init__(self, slicing: Slicing, na_columns: Collection[str], known: Sequence[SliceKey] | None = None) -> None:
        self._slicing, self._closed = slicing, known is not None
        self._cuts = [_Cut(cut, cut.name in na_columns) for cut in slicing.cuts]
        self._pairs = [Numbering() for _ in slicing.cuts[1:]]
        self._recode = Recoder(self._number)
        self.numbers = {key: number for number, key in enumerate(known or ([] if slicing.cuts else [()]))}

    def __call__(self, columns: Mapping[Column, Any]) -> Groups:
        if not self._cuts:
            return ALL_ROWS
        codes, count = self._cuts[0].codes(columns)
        for cut, pairs in zip(self._cuts[1:], self._pairs, strict=True):
            codes = pairs((codes.astype(np.int64) << 32) | cut.codes(columns)[0])
            count = len(pairs)
        index = self._recode(codes, count)
        limits.check_slices(len(self.numbers), str(self._slicing))
        return Groups(index, len(self.numbers))

    def _number(self, code: int) -> int:
        later: SliceKey = ()
        for cut, pairs in zip(self._cuts[:0:-1], self._pairs[::-1], strict=True):
            code, own = divmod(int(pairs.keys[code]), 1 << 32)
            later = (cut.value(own), *later)
        key = (self._cuts[0].value(code), *later)
        if self._closed and key not in self.numbers:
            raise RunError(FILES_CHANGED)
        return self.numbers.setdefault(key, len(self.numbers))


class _Cut:
    def __init__(self, cut: Values, na_is_missing: bool) -> None:
        self._cut, self._column = cut, cut.column
        self._missing = MISSING_SPELLINGS if na_is_missing else frozenset()
        self._keys = Numbering()
        self._values: list[str | None] = []

    def codes(self, columns: Mapping[Column, Any]) -> tuple[np.ndarray, int]:
        column = columns[self._column]
        if isinstance(self._cut, Periods | NumberRanges):
            codes = self._keys(self._cut.keys(column))
            self._values += map(self._cut.value, self._keys.keys[len(self._values) :].tolist())
        else:
            codes, self._values = column.codes, column.values
        return codes, len(self._values)

    def value(self, code: int) -> str | None:
        value = self._values[code]
        return None if value in self._missing else value
