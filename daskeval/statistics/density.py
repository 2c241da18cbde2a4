"""Sparse histograms of equal bins, for the figures of a regression. An outlier costs one cell and no resolution."""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import Factorizer
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic

_UNSAMPLED_ROWS = 1 << 17  # of each task's rows; of the rest, a figure needs only one in `_STRIDE`
_STRIDE = 61
_INDEX_BITS = 30  # so that a cell's two indices share an int64 key
_LEAST_EXPONENT = -1000
_MAX_ERROR_CELLS = 1 << 11
_MAX_SCATTER_CELLS = 1 << 14


class Density(Statistic):
    """Bins one output's errors, or its labels against its predictions.

    The state has each occupied cell's `weight`. Its `index` times 2 ** `exponent` is its lower edge on each axis.
    """

    output: int
    of_errors: bool

    def accumulator(self) -> "_SampledPoints":
        return _SampledPoints(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        states = [part.state for part in parts]
        points = np.hstack([np.ldexp(state["index"], state["exponent"]) for state in states])
        weight = np.concatenate([state["weight"] for state in states])
        return self.binned(points, weight, max(int(state["exponent"]) for state in states))

    def binned(self, points: np.ndarray, weight: np.ndarray, exponent: int = _LEAST_EXPONENT) -> State:
        """Bin points, axes by rows, at the least exponent from this one up that leaves few enough cells."""
        max_cells = _MAX_ERROR_CELLS if self.of_errors else _MAX_SCATTER_CELLS
        largest = np.abs(points).max(initial=0)
        if largest:
            exponent = max(exponent, int(np.frexp(largest)[1]) - _INDEX_BITS)
        index = np.floor(np.ldexp(points, -exponent)).astype(np.int64)
        for rows in (slice(2 * max_cells), slice(None)):  # a few rows find most of the way, and cheaply
            while True:
                cells = Factorizer(max_cells)
                cell = cells((index[0, rows] << 32) + index[-1, rows])
                if len(cells) <= max_cells:
                    break
                index >>= 1
                exponent += 1
        row_in_cell = np.empty(len(cells), np.intp)
        row_in_cell[cell] = np.arange(len(cell))
        order = np.argsort(cells.keys)
        return {
            "exponent": np.array(exponent),
            "index": index[:, row_in_cell[order]],
            "weight": np.bincount(cell, weight)[order],
        }


class _SampledPoints:
    """Keeps a sample of the rows as points, weighted to stand for them all, and bins them at the end."""

    def __init__(self, density: Density) -> None:
        self._density = density
        self._rows_seen = 0
        self._points = [np.empty((1 if density.of_errors else 2, 0))]
        self._weights = [np.empty(0)]

    def add(self, rows: Predictions, groups: Groups) -> None:
        sample = slice(None, None, 1 if self._rows_seen < _UNSAMPLED_ROWS else _STRIDE)
        self._rows_seen += len(rows)
        label, prediction = (column[sample].astype(np.float64) for column in rows.outputs[self._density.output])
        axes = [prediction - label] if self._density.of_errors else [label, prediction]
        weight = np.ones(len(label)) if rows.weight is None else rows.weight[sample]
        self._points.append(np.nan_to_num(axes))
        self._weights.append(weight * (len(rows) / len(label)))

    def state(self, shape: Shape) -> State:
        return self._density.binned(np.hstack(self._points), np.concatenate(self._weights))
