"""Moments of a regression's labels and errors, kept about their means so that a large offset costs no digits."""

from typing import NamedTuple

import numpy as np

from daskeval.compiled import difference, greater, inline, kernel, lesser, summing_kernel
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.tables import RUN, TableStatistic, rows_from, sole_group


class MomentColumns(NamedTuple):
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


class Moments(TableStatistic):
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


@inline
def _absorb(cells: np.ndarray, at: int | np.uint32, part: tuple[float, ...]) -> None:
    """The pairwise update of Chan, Golub and LeVeque."""
    weight, label_mean, label_squares, error_mean, error_squares, absolute, largest, lowest, highest = part
    before = cells[at, 0]
    if not before:
        cells[at, 7], cells[at, 8] = lowest, highest
    share = weight / (before + weight)
    rise = difference(lowest, cells[at, 7])
    label_gap, error_gap = rise + difference(label_mean, cells[at, 1]), difference(error_mean, cells[at, 3])
    cells[at, 0] = before + weight
    cells[at, 1] += label_gap * share - lesser(rise, 0.0)
    cells[at, 2] += label_squares + label_gap * before * share * label_gap
    cells[at, 3] += error_gap * share
    cells[at, 4] += error_squares + error_gap * before * share * error_gap
    cells[at, 5] += absolute
    cells[at, 6] = greater(cells[at, 6], largest)
    cells[at, 7] = lesser(cells[at, 7], lowest)
    cells[at, 8] = greater(cells[at, 8], highest)


@kernel
def _add_cells(cells: np.ndarray, more: np.ndarray) -> None:
    for at in range(len(cells)):
        part = more[at]
        if part[0]:
            _absorb(cells, at, (part[0], part[1], part[2], part[3], part[4], part[5], part[6], part[7], part[8]))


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
        rows, sole = rows_from(start, len(label)), 0 if group is None else sole_group(group[start : start + RUN])
        if sole < 0 and group is not None:
            for i in rows:
                w, y = 1.0 if weight is None else weight[i], np.float64(label[i])
                error = difference(prediction[i], y)
                at = np.uint32(group[i] * outputs + output)
                _absorb(cells, at, (w, 0.0, 0.0, error, 0.0, w * abs(error), abs(error), y, y))
            continue
        total = label_sum = error_sum = absolute = largest = label_squares = error_squares = 0.0
        first = lowest = highest = np.float64(label[start])
        for i in rows:
            w, y = 1.0 if weight is None else weight[i], np.float64(label[i])
            error = difference(prediction[i], y)
            total, label_sum, error_sum = total + w, label_sum + w * difference(y, first), error_sum + w * error
            absolute, largest = absolute + w * abs(error), greater(largest, abs(error))
        label_mean, error_mean = label_sum / total, error_sum / total
        for i in rows:
            w, y = 1.0 if weight is None else weight[i], np.float64(label[i])
            label_gap = difference(difference(y, first), label_mean)
            error_gap = difference(difference(prediction[i], y), error_mean)
            label_squares += w * label_gap * label_gap
            error_squares += w * error_gap * error_gap
            lowest, highest = lesser(lowest, y), greater(highest, y)
        label_mean += difference(first, lowest)
        run = total, label_mean, label_squares, error_mean, error_squares, absolute, largest, lowest, highest
        _absorb(cells, sole * outputs + output, run)
