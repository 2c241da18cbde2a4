"""Turns a column's category codes into other numbers, with Python's help only for values that are new."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import kernel, pooled
from daskeval.statistics.tables import count_rows

_UNSEEN = -1


class Recoder:
    """A look-up table from codes to numbers, filled in as codes occur. So values of dropped rows leave no trace."""

    def __init__(self) -> None:
        self._table = np.empty(0, np.int32)
        self._is_complete = True
        self._is_identity = True

    def recode(self, codes: np.ndarray, n_codes: int, numbers_of: Callable[[np.ndarray], list[int]]) -> np.ndarray:
        """Return each code's number. `numbers_of` is asked about a code once, when it first occurs."""
        if n_codes > len(self._table):
            self._table = np.append(self._table, np.full(n_codes - len(self._table), _UNSEEN, np.int32))
            self._is_complete = False
        if not self._is_complete:
            occurrences = np.zeros(n_codes, np.int64)
            count_rows(codes, occurrences)
            new = np.flatnonzero((occurrences > 0) & (self._table == _UNSEEN))
            self._table[new] = numbers_of(new)
            self._is_complete = bool((self._table != _UNSEEN).all())
            self._is_identity = bool((self._table == np.arange(n_codes)).all())
        return codes if self._is_identity else looked_up(self._table, codes)


def looked_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return `table[codes]` for int32 arrays, without the copy that NumPy makes to widen the codes."""
    out = pooled(len(codes), np.int32)
    _look_up(table, codes, out)
    return out


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(codes)):
        out[i] = table[np.uint32(codes[i])]
