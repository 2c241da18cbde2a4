"""The four sums that the search keeps of any rows, and how clearly they show an excess of loss.

Arrays of cells have the sides as their first axis: the rows that are judged, and then any reference's.
"""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import kernel, pooled
from daskeval.core.losses import RowLoss
from daskeval.core.rows import RowBatch
from daskeval.record import Record
from daskeval.results.weak_spots import ComparedWith
from daskeval.statistics.replicates import BUCKETS

# A row's usual loss is the baseline's, or else the mean of its class. Its residual is its own less that.
N_TERMS = 4
WEIGHT, LOSS, USUAL_LOSS, SQUARED_RESIDUAL = range(N_TERMS)
CHOOSING_BUCKETS = BUCKETS // 2  # the first so many choose slices, and the others test them
ROUNDING = 1e-11  # of a weight: what may be left after taking it from itself
_TRACE = 0.01  # of a slice's share of the rows: with less of the reference, it has none to speak of
# More than trimming a slice to fit its noise usually gains: in squared standard errors, and as a share of many.
_COST_OF_A_COMPARISON = 5
_DISCOUNT_OF_A_COMPARISON = 0.93


class Excess(NamedTuple):
    """How far some slices' mean loss is above what is expected."""

    total: np.ndarray  # over their rows
    errors: np.ndarray  # the mean in its own standard errors, which no outlier can make many
    row_errors: np.ndarray  # the same, were rows independent, which is steadier from one slice to a like one
    pooled_errors: np.ndarray  # and in those of as many ordinary rows, which fall as soon as sound rows dilute a slice

    def clarity(self, comparisons: np.ndarray) -> np.ndarray:
        """How strongly the slices stand out, less a price for each comparison in their conditions."""
        strength = np.maximum(self.row_errors, 0) * self.pooled_errors
        return np.asarray(strength * _DISCOUNT_OF_A_COMPARISON**comparisons - _COST_OF_A_COMPARISON * comparisons)

    def is_worth(self, comparisons: np.ndarray) -> np.ndarray:
        """Which slices are clear enough, on their own rows' evidence, to pay for so many comparisons."""
        return np.asarray(self.errors > np.sqrt(_COST_OF_A_COMPARISON * comparisons))


class Yardstick(Record, kw_only=True):
    """What the first model's loss is held against."""

    loss: RowLoss
    compared_with: ComparedWith
    baseline: int | None
    stratum_of_class: tuple[int, ...]  # a stratum is a class whose share is allowed for, or all the rare ones
    stratum_means: tuple[float, ...]

    def strata(self, rows: RowBatch) -> np.ndarray | None:
        """None if there is only one."""
        if len(self.stratum_means) == 1:
            return None
        return np.array(self.stratum_of_class, np.int32).take(rows.models[0].label, mode="clip")

    def terms(self, rows: RowBatch) -> np.ndarray:
        """What each row adds to a cell."""
        strata = self.strata(rows)
        if self.baseline is not None:
            usual = self.loss.of_rows(rows.models[self.baseline])
        elif strata is None:
            usual = np.full(rows.batch.rows, self.stratum_means[0])
        else:
            usual = np.array(self.stratum_means).take(strata, mode="clip")
        terms = pooled((rows.batch.rows, N_TERMS))
        _fill_terms(self.loss.of_rows(rows.models[0]), usual, rows.models[0].weight, terms)
        return terms

    def others(self, inside: np.ndarray, everything: np.ndarray) -> np.ndarray:
        """The cells of the rows that slices are compared with. A baseline's are the slices' own."""
        if self.compared_with == "other rows":
            return np.asarray(everything[0] - inside[0])
        return np.asarray(inside[-1])

    def with_stand_ins(self, inside: np.ndarray, everything: np.ndarray, is_simple: np.ndarray) -> np.ndarray:
        """The slices' cells, with the whole reference's for those of one column that it all but lacks.

        A slice of more columns gets none, or any hard value would look weak beside a value that is new.
        """
        if self.compared_with != "reference":
            return inside
        weights = [cells[..., WEIGHT].reshape(2, cells.shape[1], -1).sum(axis=2) for cells in (inside, everything)]
        with np.errstate(all="ignore"):
            share, reference_share = weights[0] / weights[1]
        filled = inside.copy()
        filled[1, is_simple & (reference_share < _TRACE * share)] = everything[1]
        return filled

    def gap(self, inside: np.ndarray, everything: np.ndarray) -> np.ndarray:
        """The slices' mean loss less that which they are compared with."""
        theirs = USUAL_LOSS if self.compared_with == "baseline" else LOSS
        return np.asarray(mean(inside[0], LOSS) - mean(self.others(inside, everything), theirs))

    def excess(self, inside: np.ndarray, everything: np.ndarray, must_stand_out: bool = True) -> Excess:
        """The slices' rough excess, from cells that come in parts of whole units.

        To stand out, a slice must also exceed what its classes account for, or else the gap that all rows have.
        """
        compared = [inside[0]] if self.compared_with == "baseline" else [inside[0], self.others(inside, everything)]
        with np.errstate(all="ignore"):
            size = self.gap(inside, everything)
            if self.compared_with == "other rows":
                size -= np.maximum(mean(compared[0], USUAL_LOSS) - mean(compared[1], USUAL_LOSS), 0)
            elif must_stand_out:
                size -= np.maximum(self.gap(everything, everything), 0)
            weights = [_total(cells, WEIGHT) for cells in compared]
            per_weight = _squares(everything[0]) / _total(everything[0], WEIGHT)
            own = [_squares(cells) for cells in compared]
            of_rows = [_total(cells, SQUARED_RESIDUAL) for cells in compared]
            pooled_squares = [per_weight * weight for weight in weights]
            errors = [_in_standard_errors(size, squares, weights) for squares in (own, of_rows, pooled_squares)]
        return Excess(size * weights[0], *errors)


def _in_standard_errors(size: np.ndarray, squares: list[np.ndarray], weights: list[np.ndarray]) -> np.ndarray:
    """A difference of means over its standard error, or 0 where it has none."""
    variance = sum(each / weight**2 for each, weight in zip(squares, weights, strict=True))
    return np.asarray(np.nan_to_num(size / np.sqrt(variance), posinf=0, neginf=0))


def _total(cells: np.ndarray, term: int) -> np.ndarray:
    return np.asarray(np.einsum("...p->...", cells[..., term]))  # several times as fast as `sum` along a short axis


def mean(cells: np.ndarray, term: int) -> np.ndarray:
    """A term's mean over the last axis of cells, be that of parts or of strata."""
    return np.asarray(_total(cells, term) / _total(cells, WEIGHT))


def _squares(parts: np.ndarray) -> np.ndarray:
    """The variance of the sum of residuals. A unit's rows may vary together, which the parts then show."""
    of_rows = _total(parts, SQUARED_RESIDUAL)
    if parts.shape[-2] == 1:
        return of_rows
    residuals = parts[..., LOSS] - parts[..., USUAL_LOSS]
    return np.asarray(np.maximum(of_rows, residuals.var(axis=-1, ddof=1) * parts.shape[-2]))


@kernel
def _fill_terms(loss: np.ndarray, usual: np.ndarray, weight: np.ndarray | None, terms: np.ndarray) -> None:
    for i in range(len(loss)):
        w = 1.0 if weight is None else weight[i]
        terms[i, WEIGHT] = w
        terms[i, LOSS] = w * loss[i]
        terms[i, USUAL_LOSS] = w * usual[i]
        terms[i, SQUARED_RESIDUAL] = (w * (loss[i] - usual[i])) ** 2


@kernel
def add_terms(cell: np.ndarray, terms: np.ndarray, cells: np.ndarray) -> None:
    for i in range(len(cell)):
        for term in range(N_TERMS):
            cells[np.uint32(cell[i]), term] += terms[i, term]
