"""Tweedie deviances: the losses for counts and amounts whose variance grows as a power of their mean."""

import math
from typing import Any

import numpy as np

from daskeval.compiled import inline
from daskeval.metrics.catalogue import LOSS, Parameter
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.regression import REGRESSION, label_squares, mse, r2

_NORMAL, _POISSON, _GAMMA = 0.0, 1.0, 2.0  # the powers that have names, and formulas of their own
_TINY = np.finfo(np.float64).tiny  # makes 0 ln 0 come out as 0
_DEVIANCE = {"per_target": True, "limits": LOSS}
_OUT_OF_RANGE = "a prediction is 0 or less, or a label is too low for this power"


class _Power(Parameter):
    """No distribution has a power between the normal's and Poisson's."""

    def accepts(self, value: float) -> bool:
        return super().accepts(value) and not _NORMAL < value < _POISSON


_POWER = _Power("p", "a number that is not between 0 and 1", "1.5", lowest=-math.inf)


@inline
def _unit_deviance(label: float, prediction: float, power: float) -> float:
    is_label_too_low = (power >= _POISSON and label < 0) or (power >= _GAMMA and label == 0)
    if prediction <= 0 or is_label_too_low:
        return np.nan
    ratio = label / prediction
    if power == _POISSON:
        return 2 * (label * math.log(max(ratio, _TINY)) - label + prediction)
    if power == _GAMMA:
        return 2 * (ratio - 1 - math.log(ratio))
    of_ratio = max(ratio, 0.0) ** (2 - power) - 1 - (2 - power) * (ratio - 1)
    return float(2 * prediction ** (2 - power) * of_ratio / ((1 - power) * (2 - power)))


@REGRESSION.metric("lower", undefined="a prediction is 0 or less, or a label is negative", is_mean=True, **_DEVIANCE)
def poisson_deviance(stats: GroupStats) -> np.ndarray:
    """The loss for counts: the mean of 2 (y ln(y / p) - y + p)."""
    return stats.mean(_unit_deviance, _POISSON)


@REGRESSION.metric("lower", undefined="a label or prediction is 0 or less", is_mean=True, **_DEVIANCE)
def gamma_deviance(stats: GroupStats) -> np.ndarray:
    """The loss for amounts whose errors grow in step with them: the mean of 2 (ln(p / y) + y / p - 1)."""
    return stats.mean(_unit_deviance, _GAMMA)


@REGRESSION.metric("lower", parameter=_POWER, undefined=_OUT_OF_RANGE, is_mean=True, **_DEVIANCE)
def tweedie_deviance(stats: GroupStats, power: float) -> Estimate | np.ndarray:
    """The mean Tweedie deviance of this power: 0 is mse, 1 is Poisson's, 2 is gamma's, and 1.5 suits claims."""
    return mse(stats) if power == _NORMAL else stats.mean(_unit_deviance, power)


@inline
def _convex_part(label: Any, _prediction: Any, power: float) -> Any:
    """The part of a deviance that is not linear in the label, for one label or an array of them."""
    if power == _POISSON:
        return 2 * label * np.log(np.maximum(label, _TINY))
    if power == _GAMMA:
        return -2 * np.log(label)
    return 2 * np.maximum(label, 0.0) ** (2 - power) / ((1 - power) * (2 - power))


@REGRESSION.metric(
    "higher",
    parameter=_POWER,
    per_target=True,
    limits=(-math.inf, 1.0),
    undefined=f"the label is constant, {_OUT_OF_RANGE}",
)
def d2_tweedie(stats: GroupStats, power: float) -> Estimate | np.ndarray:
    """The share of the Tweedie deviance that is saved over always predicting the mean label."""
    if power == _NORMAL:
        return r2(stats)
    mean_label = stats.moments.lowest_label + stats.moments.label_mean
    # About the mean label, the linear parts of the rows' deviances cancel out.
    of_the_mean = stats.mean(_convex_part, power) - _convex_part(mean_label, mean_label, power)
    is_defined = (label_squares(stats.moments) > 0) & (mean_label > 0)
    return np.where(is_defined, 1 - stats.mean(_unit_deviance, power) / of_the_mean, np.nan)
