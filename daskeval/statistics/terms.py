"""Sums and maxima of a term that the user has defined for each row."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from daskeval.batches import Column
from daskeval.compiled import kernel, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Definition
from daskeval.statistics.tables import RUN, TableStatistic, run_from


class RowTerm(Definition):
    """A number for each row, which depends on no other row.

    Saved states know it by its repr, so that leaves out whatever follows from the task.
    """

    @property
    @abstractmethod
    def columns(self) -> list[Column]:
        """What it reads, beyond the label and the model's output."""

    @abstractmethod
    def values(self, rows: Predictions) -> np.ndarray:
        """Floats, with NaN for a row that is to be skipped."""


class TermStatistic(TableStatistic):
    """Gathers something of a term."""

    term: RowTerm


class TermTotals(NamedTuple):
    """The numbers in a cell of `TermSums`, in order."""

    total: np.ndarray  # weighted
    weight: np.ndarray  # of the rows that have a term
    nonzero: np.ndarray  # a count of rows, as are the rest
    ones: np.ndarray
    skipped: np.ndarray


_TOTAL, _WEIGHT, _NONZERO, _ONES, _SKIPPED = range(len(TermTotals._fields))


class TermSums(TermStatistic):
    """Gathers `TermTotals`."""

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (len(TermTotals._fields),)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        _add_terms(rows.derived(self.term, self.term.values), rows.weight, group, table)


@summing_kernel
def _add_terms(terms: np.ndarray, weight: np.ndarray | None, group: np.ndarray | None, table: np.ndarray) -> None:
    for start in range(0, len(terms), RUN):
        for i in run_from(start, len(terms)):
            g = np.uint32(0 if group is None else group[i])
            term = terms[i]
            if term != term:
                table[g, _SKIPPED] += 1
                continue
            w = 1.0 if weight is None else weight[i]
            table[g, _TOTAL] += w * term
            table[g, _WEIGHT] += w
            table[g, _NONZERO] += term != 0
            table[g, _ONES] += term == 1


class TermExtreme(TermStatistic):
    """Gathers the greatest of a term times a sign, and then whether any row has a term."""

    sign: int

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (2,)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        _raise_maxima(rows.derived(self.term, self.term.values), self.sign, group, table)

    def combine(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        keeps_left = (right[..., 1] == 0) | ((left[..., 1] > 0) & (left[..., 0] >= right[..., 0]))
        return np.where(keeps_left[..., None], left, right)

    def values(self, table: np.ndarray) -> np.ndarray:
        """Each group's maximum, or its minimum if the sign is negative."""
        return np.where(table[:, 1] > 0, self.sign * table[:, 0], np.nan)


@kernel
def _raise_maxima(terms: np.ndarray, sign: int, group: np.ndarray | None, table: np.ndarray) -> None:
    for i in range(len(terms)):
        g = np.uint32(0 if group is None else group[i])
        term = sign * terms[i]
        if term > table[g, 0] or (term == term and not table[g, 1]):
            table[g, 0] = term
            table[g, 1] = 1
