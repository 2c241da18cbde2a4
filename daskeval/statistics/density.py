"""Sparse histograms of equal bins, for the figures of a regression. An outlier costs one cell and no resolution."""

from collections.abc import Sequence

import numpy as np

from daskeval.compiled import Factorizer
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic

_IN_FULL = 1 << 17  # of each task's rows; of the rest, a figure needs only one in `_STRIDE`
_STRIDE = 61
_INDEX_BITS = 30


class Density(Statistic):
    """Of one output's errors, or of its labels against its predictions.

    A cell's `index` times 2 ** `exponent` is its lower edge on each axis.
    """

    output: int
    of_errors: bool

    def accumulator(self) -> "_Points":
        return _Points(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        states = [part.state for part in parts]
        points = np.hstack([np.ldexp(state["index"], state["exponent"]) for state in states])
        weight = np.concatenate([state["weight"] for state in states])
        return self.binned(points, weight, max(int(state["exponent"]) for state in states))

    def binned(self, points: np.ndarray, weight: np.ndarray, exponent: int = -1000) -> State:
        most = 1 << 11 if self.of_errors else 1 << 14
        if largest := np.abs(points).max(initial=0):
            exponent = max(exponent, int(np.frexp(largest)[1]) - _INDEX_BITS)
        index = np.floor(np.ldexp(points, -exponent)).astype(np.int64)
        for rows in (slice(2 * most), slice(None)):  # a few rows find most of the way, and cheaply
            while True:
                cells = Factorizer(most)
                cell = cells((index[0, rows] << 32) + index[-1, rows])
                if len(cells) <= most:
                    break
                index >>= 1
                exponent += 1
        first = np.empty(len(cells), np.intp)
        first[cell] = np.arange(len(cell))
        first = first[order := np.argsort(cells.keys)]
        return {"exponent": np.array(exponent), "index": index[:, first], "weight": np.bincount(cell, weight)[order]}


class _Points:
    def __init__(self, density: Density) -> None:
        self._density, self._seen = density, 0
        self._points = [np.empty((1 if density.of_errors else 2, 0))]
        self._weights = [np.empty(0)]

    def add(self, rows: Predictions, groups: Groups) -> None:
        taken = slice(None, None, 1 if self._seen < _IN_FULL else _STRIDE)
        self._seen += len(rows)
        label, prediction = (column[taken].astype(np.float64) for column in rows.outputs[self._density.output])
        self._points.append(np.nan_to_num([prediction - label] if self._density.of_errors else [label, prediction]))
        weight = np.ones(len(label)) if rows.weight is None else rows.weight[taken]
        self._weights.append(weight * (len(rows) / len(label)))

    def state(self, shape: Shape) -> State:
        return self._density.binned(np.hstack(self._points), np.concatenate(self._weights))
