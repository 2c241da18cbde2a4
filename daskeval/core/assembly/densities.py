"""A regression's sparse histograms as small dense ones, which cover all but the outliers."""

from typing import Any

import numpy as np

from daskeval.results import FitHistogram, ResidualHistogram
from daskeval.statistics.statistic import State

_TAIL = 0.001  # the share of the weight that may be left outside, at each end
_RESIDUAL_BINS = 80
_FIT_BINS = 64


def residual_histogram(output: str | None, density: State) -> ResidualHistogram:
    edges, counts, outside = _dense(density, _RESIDUAL_BINS)
    return ResidualHistogram(output, edges, counts, outside)


def fit_histogram(output: str | None, density: State) -> FitHistogram:
    edges, counts, outside = _dense(density, _FIT_BINS)
    return FitHistogram(output, edges, edges, counts, outside)


def _dense(density: State, max_bins: int) -> tuple[list[float], list[Any], float]:
    """The edges, which are the same on every axis, the weight in each cell, and the weight outside them all."""
    index = density["index"]
    weight = density["weight"]
    ends = [np.quantile(axis, [_TAIL, 1 - _TAIL], weights=weight, method="inverted_cdf") for axis in index]
    first = int(np.min(ends))
    span = int(np.max(ends)) - first
    width = span // max_bins + 1
    n_bins = span // width + 1

    cell = (index - first) // width
    is_inside = ((cell >= 0) & (cell < n_bins)).all(axis=0)
    counts = np.zeros((n_bins,) * len(index))
    np.add.at(counts, tuple(cell[:, is_inside]), weight[is_inside])
    edges = np.ldexp(first + width * np.arange(n_bins + 1.0), density["exponent"])
    return np.nan_to_num(edges).tolist(), counts.tolist(), float(weight[~is_inside].sum())
