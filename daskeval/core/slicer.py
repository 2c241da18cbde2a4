"""Finds the slice of each row, and numbers the slices as they turn up."""

from collections.abc import Collection

import numpy as np

from daskeval import validation
from daskeval.batches import Batch
from daskeval.compiled import Factorizer, pooled
from daskeval.core.slicing import ByBin, ByValue, SliceKey, Slicing
from daskeval.errors import RunError
from daskeval.spelling import MISSING_SPELLINGS
from daskeval.statistics.recoding import Recoder
from daskeval.statistics.statistic import ALL_ROWS, Groups

FILES_CHANGED = "The files changed between two passes over them. Run again once they are written."

SliceNumbers = dict[SliceKey, int]
_CODE_BITS = 32  # two codes make one int64 key


class Slicer:
    """Serves one slicing over one stream of batches. Slices `known` from the first pass keep their numbers."""

    def __init__(self, slicing: Slicing, na_columns: Collection[str], known: SliceNumbers | None = None) -> None:
        self._slicing = slicing
        self._coders = [_ColumnCoder(by, by.name in na_columns) for by in slicing.by]
        # Each further column is paired with all those before it, and the distinct pairs are numbered.
        self._pairings = [Factorizer() for _ in slicing.by[1:]]
        self._recoder = Recoder()
        self._takes_new_slices = known is None
        self.numbers: SliceNumbers = {} if known is None else known
        if not slicing.by:
            self.numbers = {(): 0}

    def groups(self, batch: Batch) -> Groups:
        """The number of each row's slice."""
        if not self._coders:
            return ALL_ROWS
        codes = self._coders[0].codes(batch)
        n_codes = self._coders[0].n_codes
        for coder, pairing in zip(self._coders[1:], self._pairings, strict=True):
            pairs = np.left_shift(codes, _CODE_BITS, dtype=np.int64, out=pooled(batch.rows, np.int64))
            pairs |= coder.codes(batch)
            codes = pairing(pairs)
            n_codes = len(pairing)
        numbers = self._recoder.recode(codes, n_codes, self._numbers_of)
        validation.check_slices(len(self.numbers), str(self._slicing))
        return Groups(numbers, len(self.numbers))

    def _numbers_of(self, codes: np.ndarray) -> list[int]:
        keys = self._keys_of(codes)
        if self._takes_new_slices:
            return [self.numbers.setdefault(key, len(self.numbers)) for key in keys]
        try:
            return [self.numbers[key] for key in keys]
        except KeyError:
            raise RunError(FILES_CHANGED) from None

    def _keys_of(self, codes: np.ndarray) -> list[SliceKey]:
        """Undo the pairings, from the last column back."""
        values_by_column = []
        for coder, pairing in zip(reversed(self._coders), reversed(self._pairings), strict=False):
            codes, last_codes = np.divmod(pairing.keys[codes], 1 << _CODE_BITS)
            values_by_column.append(coder.values(last_codes))
        values_by_column.append(self._coders[0].values(codes))
        return list(zip(*reversed(values_by_column), strict=True))


class _ColumnCoder:
    """Gives each value or bin of one column a small code, which keeps its meaning from batch to batch."""

    def __init__(self, by: ByValue, na_is_missing: bool) -> None:
        self._by = by
        self._na_is_missing = na_is_missing
        self._bins = Factorizer()
        self._values: list[str | None] = []

    @property
    def n_codes(self) -> int:
        return len(self._values)

    def codes(self, batch: Batch) -> np.ndarray:
        column = batch.columns[self._by.column]
        if not isinstance(self._by, ByBin):
            self._values = column.values
            return np.asarray(column.codes)
        codes = self._bins(self._by.bins(column))
        new_bins = self._bins.keys[len(self._values) :].tolist()
        self._values += map(self._by.bin_name, new_bins)
        return codes

    def values(self, codes: np.ndarray) -> list[str | None]:
        values = [self._values[code] for code in codes.tolist()]
        if self._na_is_missing:
            return [None if value in MISSING_SPELLINGS else value for value in values]
        return values
