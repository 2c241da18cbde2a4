"""Numbers the slices that one task's rows fall in."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from daskeval.batches import Column
from daskeval.compiled import Factorizer
from daskeval.errors import RunError
from daskeval.evaluation import limits
from daskeval.evaluation.reading.by import NumberRanges, Periods, SliceKey, Slicing, Values
from daskeval.evaluation.reading.recoding import Recoder
from daskeval.spelling import MISSING_SPELLINGS
from daskeval.statistics.statistic import ALL_ROWS, Groups

FILES_CHANGED = "The files changed between two passes over them. Run again once they are written."


class Slicer:
    """With `known` slices, from an earlier pass, it keeps their numbers."""

    def __init__(self, slicing: Slicing, na_columns: Collection[str], known: dict[SliceKey, int] | None = None) -> None:
        self._slicing, self._closed = slicing, known is not None
        self._cuts = [_Cut(cut, cut.name in na_columns) for cut in slicing.cuts]
        self._pairs = [Factorizer() for _ in slicing.cuts[1:]]
        self._recode = Recoder()
        self.numbers = known if known is not None else {} if slicing.cuts else {(): 0}

    def __call__(self, columns: Mapping[Column, Any]) -> Groups:
        if not self._cuts:
            return ALL_ROWS
        codes, count = self._cuts[0].codes(columns)
        for cut, pairs in zip(self._cuts[1:], self._pairs, strict=True):
            codes = pairs((codes.astype(np.int64) << 32) | cut.codes(columns)[0])
            count = len(pairs)
        index = self._recode(codes, count, self._numbers_of)
        limits.check_slices(len(self.numbers), str(self._slicing))
        return Groups(index, len(self.numbers))

    def _numbers_of(self, codes: np.ndarray) -> list[int]:
        later = []
        for cut, pairs in zip(self._cuts[:0:-1], self._pairs[::-1], strict=True):
            codes, own = np.divmod(pairs.keys[codes], 1 << 32)
            later.append(cut.values(own))
        keys, numbers = zip(self._cuts[0].values(codes), *later[::-1], strict=True), self.numbers
        try:
            return (
                [numbers[key] for key in keys]
                if self._closed
                else [numbers.setdefault(key, len(numbers)) for key in keys]
            )
        except KeyError:
            raise RunError(FILES_CHANGED) from None


class _Cut:
    def __init__(self, cut: Values, na_is_missing: bool) -> None:
        self._cut, self._column = cut, cut.column
        self._na_is_missing = na_is_missing
        self._keys = Factorizer()
        self._values: list[str | None] = []

    def codes(self, columns: Mapping[Column, Any]) -> tuple[np.ndarray, int]:
        column = columns[self._column]
        if isinstance(self._cut, Periods | NumberRanges):
            codes = self._keys(self._cut.keys(column))
            self._values += map(self._cut.value, self._keys.keys[len(self._values) :].tolist())
        else:
            codes, self._values = column.codes, column.values
        return codes, len(self._values)

    def values(self, codes: np.ndarray) -> list[str | None]:
        values = list(map(self._values.__getitem__, codes.tolist()))
        return [None if value in MISSING_SPELLINGS else value for value in values] if self._na_is_missing else values
