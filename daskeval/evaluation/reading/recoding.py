"""Turns a column's codes into other numbers, with Python's help only for values that are new."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import kernel
from daskeval.statistics.tables import count_rows

_UNSEEN = -1


class Recoder:
    """`numbers_of` is asked about a code once, when it first occurs. Values of dropped rows leave no trace."""

    def __init__(self) -> None:
        self._table = np.empty(0, np.int32)
        self._complete = self._identity = True

    def __call__(self, codes: np.ndarray, distinct: int, numbers_of: Callable[[np.ndarray], list[int]]) -> np.ndarray:
        if distinct > len(self._table):
            self._table = np.append(self._table, np.full(distinct - len(self._table), _UNSEEN, np.int32))
            self._complete = False
        if not self._complete:
            count_rows(codes, occurrences := np.zeros(distinct, np.int64))
            new = np.flatnonzero((occurrences > 0) & (self._table == _UNSEEN))
            self._table[new] = numbers_of(new)
            self._complete = bool((self._table != _UNSEEN).all())
            self._identity = bool((self._table == np.arange(distinct)).all())
        return codes if self._identity else looked_up(self._table, codes)


def looked_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    out = np.empty(len(codes), np.int32)
    _look_up(table, codes, out)
    return out


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(codes)):
        out[i] = table[np.uint32(codes[i])]
