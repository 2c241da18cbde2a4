"""Moments of a regression's labels and errors, kept about their means so that a large offset costs no digits."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import difference, greater, inline, kernel, lesser, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.tables import RUN, TableStatistic, run_from, sole_group


class MomentColumns(NamedTuple):
    """The numbers in a cell of `Moments`, in order. Means and sums are weighted."""

    weight: np.ndarray
    label_mean: np.ndarray  # less the lowest label, since a large mean's own rounding would reach the squares
    label_squares: np.ndarray  # about the mean
    error_mean: np.ndarray
    error_squares: np.ndarray  # about the mean
    absolute_error: np.ndarray
    largest_error: np.ndarray
    lowest_label: np.ndarray
    highest_label: np.ndarray


_WIDTH = len(MomentColumns._fields)
_WEIGHT, _LABEL_MEAN, _LABEL_SQUARES, _ERROR_MEAN, _ERROR_SQUARES, _ABSOLUTE, _LARGEST, _LOWEST, _HIGHEST = range(
    _WIDTH
)


class Moments(TableStatistic):
    """Gathers `MomentColumns` for each output of a regression."""

    outputs: int

    def cell_shape(self, classes: int) -> tuple[int, ...]:
        return (self.outputs, _WIDTH)

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        for output, (label, prediction) in enumerate(rows.outputs):
            _add_rows(label, prediction, rows.weight, group, table.reshape(-1, _WIDTH), output, self.outputs)

    def combine(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        combined = np.array(left, order="C")
        _add_cells(combined.reshape(-1, _WIDTH), np.array(right, order="C").reshape(-1, _WIDTH))
        return combined


class SwappedMoments(Moments):
    """Gathers the same with labels and predictions in each other's places, which gives the predictions' variance."""

    def add(self, table: np.ndarray, rows: Predictions, group: np.ndarray | None) -> None:
        labels, predictions = map(list, zip(*rows.outputs, strict=True))
        super().add(table, Predictions(predictions, labels, weight=rows.weight), group)


@inline
def _absorb(cell: np.ndarray, part: np.ndarray | tuple[float, ...]) -> None:
    """Add the moments of more rows to a cell, by the pairwise update of Chan, Golub and LeVeque."""
    before = cell[_WEIGHT]
    if not before:
        cell[_LOWEST] = part[_LOWEST]
        cell[_HIGHEST] = part[_HIGHEST]
    share = part[_WEIGHT] / (before + part[_WEIGHT])
    rise = part[_LOWEST] - cell[_LOWEST]  # of the origin that the mean label is measured from
    label_gap = rise + (part[_LABEL_MEAN] - cell[_LABEL_MEAN])
    error_gap = part[_ERROR_MEAN] - cell[_ERROR_MEAN]
    cell[_WEIGHT] = before + part[_WEIGHT]
    cell[_LABEL_MEAN] += label_gap * share - lesser(rise, 0.0)
    cell[_LABEL_SQUARES] += part[_LABEL_SQUARES] + label_gap * before * share * label_gap
    cell[_ERROR_MEAN] += error_gap * share
    cell[_ERROR_SQUARES] += part[_ERROR_SQUARES] + error_gap * before * share * error_gap
    cell[_ABSOLUTE] += part[_ABSOLUTE]
    cell[_LARGEST] = greater(cell[_LARGEST], part[_LARGEST])
    cell[_LOWEST] = lesser(cell[_LOWEST], part[_LOWEST])
    cell[_HIGHEST] = greater(cell[_HIGHEST], part[_HIGHEST])


@kernel
def _add_cells(cells: np.ndarray, more: np.ndarray) -> None:
    for i in range(len(cells)):
        if more[i, _WEIGHT]:
            _absorb(cells[i], more[i])


@summing_kernel
def _add_rows(
    label: np.ndarray,
    prediction: np.ndarray,
    weight: np.ndarray | None,
    group: np.ndarray | None,
    cells: np.ndarray,
    output: int,
    outputs: int,
) -> None:
    for start in range(0, len(label), RUN):
        rows = run_from(start, len(label))
        sole = 0 if group is None else sole_group(group[start : start + RUN])
        if sole < 0 and group is not None:
            for i in rows:
                w = 1.0 if weight is None else weight[i]
                y = np.float64(label[i])
                error = difference(prediction[i], y)
                of_row = w, 0.0, 0.0, error, 0.0, w * abs(error), abs(error), y, y
                _absorb(cells[np.uint32(group[i] * outputs + output)], of_row)
            continue

        # Find the run's means, with labels measured from its first.
        first = np.float64(label[start])
        total = label_sum = error_sum = absolute = largest = 0.0
        for i in rows:
            w = 1.0 if weight is None else weight[i]
            error = difference(prediction[i], label[i])
            total += w
            label_sum += w * difference(label[i], first)
            error_sum += w * error
            absolute += w * abs(error)
            largest = greater(largest, abs(error))
        label_mean = label_sum / total
        error_mean = error_sum / total

        # Then the squares about those means.
        label_squares = error_squares = 0.0
        lowest = highest = first
        for i in rows:
            w = 1.0 if weight is None else weight[i]
            y = np.float64(label[i])
            label_gap = difference(difference(y, first), label_mean)
            error_gap = difference(difference(prediction[i], y), error_mean)
            label_squares += w * label_gap * label_gap
            error_squares += w * error_gap * error_gap
            lowest = lesser(lowest, y)
            highest = greater(highest, y)
        label_mean += difference(first, lowest)
        of_run = total, label_mean, label_squares, error_mean, error_squares, absolute, largest, lowest, highest
        _absorb(cells[sole * outputs + output], of_run)
