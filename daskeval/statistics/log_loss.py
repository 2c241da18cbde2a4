"""The sum of -ln p over the true classes' probabilities, which is what log loss needs."""

import math
from functools import partial

import numpy as np

from daskeval.compiled import greater, kernel, lesser, pooled
from daskeval.compiled.elementary import log
from daskeval.statistics.predictions import Predictions, of_class
from daskeval.statistics.tables import TableStatistic, add_up

_EPSILON = float(np.finfo(np.float64).eps)
_FACTORS = 16  # so many clipped probabilities multiply without underflow


class LogLossSum(TableStatistic):
    """Gathers the weighted sum of the rows' log losses and the sum of the weights, in the cells of `Sums`."""

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (1, 2)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        # Rows that are summed alike can share a logarithm, since ln a + ln b is ln ab.
        rows_per_term = _FACTORS if group is None and rows.weight is None else 1
        terms = rows.derived((log_losses, rows_per_term), partial(log_losses, rows_per_term=rows_per_term))
        add_up(terms, rows.weight, group, table)
        table[0, 0, 1] += len(rows) - len(terms)  # each term was counted as one row


def log_losses(rows: Predictions, rows_per_term: int = 1) -> np.ndarray:
    """Return each row's log loss, or the sums of a few rows' at a time."""
    terms = pooled(math.ceil(len(rows) / rows_per_term))
    if rows.has_class_scores:
        _find_losses(of_class(rows.class_scores, rows.label), None, terms)
    else:
        _find_losses(rows.probability, rows.label, terms)
    return terms


@kernel
def _find_losses(probability: np.ndarray, label: np.ndarray | None, terms: np.ndarray) -> None:
    """Put the loss of row i in term i modulo their number. With labels, the probability is the positive class's."""
    for i in range(len(terms)):
        terms[i] = 1.0
    for start in range(0, len(probability), len(terms)):
        for i in range(min(len(terms), len(probability) - start)):
            row = np.uint64(start + i)
            p = np.float64(probability[row])
            if label is not None:
                p = p if label[row] else 1.0 - p
            terms[i] *= lesser(greater(p, _EPSILON), 1.0 - _EPSILON)
    for i in range(len(terms)):
        terms[i] = -log(terms[i])
