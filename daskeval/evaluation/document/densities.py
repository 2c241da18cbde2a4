"""A regression's sparse histograms as small dense ones, which cover all but the outliers."""

from typing import Any

import numpy as np

from daskeval.statistics.statistic import State

_TAIL = 0.001


def residuals(state: State) -> dict[str, Any]:
    edges, counts, outside = _dense(state, 80)
    return {"edges": edges, "counts": counts, "outside": outside}


def fit(state: State) -> dict[str, Any]:
    edges, counts, outside = _dense(state, 64)
    return {"label_edges": edges, "prediction_edges": edges, "counts": counts, "outside": outside}


def _dense(state: State, most_bins: int) -> tuple[list[float], list[Any], float]:
    """The same edges on every axis."""
    index, weight = state["index"], state["weight"]
    ends = [np.quantile(axis, [_TAIL, 1 - _TAIL], weights=weight, method="inverted_cdf") for axis in index]
    first, last = int(np.min(ends)), int(np.max(ends))
    width = (last - first) // most_bins + 1
    bins = (last - first) // width + 1
    cell = (index - first) // width
    inside = ((cell >= 0) & (cell < bins)).all(axis=0)
    counts = np.zeros((bins,) * len(index))
    np.add.at(counts, tuple(cell[:, inside]), weight[inside])
    edges = np.ldexp(first + width * np.arange(bins + 1.0), state["exponent"])
    return np.nan_to_num(edges).tolist(), counts.tolist(), float(weight[~inside].sum())
