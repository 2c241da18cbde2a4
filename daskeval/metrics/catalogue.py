"""What a metric is, and the catalogue that the built-in ones join."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from daskeval.metrics.group_stats import Estimate
from daskeval.metrics.needs import SINGLE_LABEL, Need, always
from daskeval.record import Record
from daskeval.statistics.replicates import Resampling
from daskeval.tasks import Reading, Task

Formula = Callable[..., Estimate | np.ndarray]  # takes `GroupStats`, and the parameter if the metric has one
Leverage = Callable[..., np.ndarray]  # takes `GroupStats`, `SampleSize`, and the parameter if the metric has one
Direction = Literal["higher", "lower"] | None

# The limits of a metric's values.
SHARE = (0.0, 1.0)
LOSS = (0.0, math.inf)
UNBOUNDED = (-math.inf, math.inf)

# What people look at first.
_FOREMOST = (
    *("roc_auc_macro", "f1_samples", "hamming_loss"),
    *("gauc", "ndcg@k", "mrr", "mean_ap"),
    *("roc_auc", "average_precision", "accuracy", "f1_macro", "roc_auc_ovr", "log_loss", "precision", "recall", "f1"),
    *("precision_macro", "recall_macro", "balanced_accuracy", "mcc", "rmse", "mae", "r2", "mean_error", "max_error"),
)


class Parameter(Record):
    """The number after the @ in a metric's name."""

    letter: str
    wanted: str  # what it must be, in words
    example: str
    lowest: float
    highest: float = math.inf
    is_whole: bool = False
    default: float | None = None  # the value that it has among the default metrics

    def accepts(self, value: float) -> bool:
        is_in_range = math.isfinite(value) and self.lowest <= value <= self.highest
        return is_in_range and (value.is_integer() or not self.is_whole)


def fraction_parameter(letter: str, example: str) -> Parameter:
    return Parameter(letter, "a number from 0 to 1", example, lowest=0, highest=1)


def whole_parameter(letter: str, example: str, default: int | None = None) -> Parameter:
    return Parameter(letter, "a whole number from 1", example, lowest=1, is_whole=True, default=default)


class Family(Record):
    """Metrics that need the same of a task."""

    title: str
    task: str  # the tasks that it is for, in words
    need: Need
    by_default: Callable[[Task], bool] = always  # whether its default metrics are reported for a task
    reading: Reading = "numbers"
    is_per_query: bool = False
    is_single_label: bool = False  # its metrics have no meaning in a multilabel task

    def metric(self, better: Direction, **traits: Any) -> Callable[[Formula], Formula]:
        """Add a function to the catalogue. Its name is the metric's, and its docstring the definition."""
        return partial(self._register, better=better, **traits)

    def _register(self, formula: Formula, better: Direction, name: str | None = None, **traits: Any) -> Formula:
        metric = MetricDefinition(name or formula.__name__, formula, self, better, **traits)
        CATALOGUE[metric.title] = metric
        return formula


class MetricDefinition(Record):
    """A formula on the statistics of groups of rows, with all that intervals, gates and reports must know of it."""

    name: str
    formula: Formula
    family: Family
    better: Direction
    best: float | None = None  # for a metric with no direction, which is better the nearer it is to this
    default: bool = False
    parameter: Parameter | None = None
    requires: Need | None = None  # beyond what its family does
    undefined: str = "there are no rows with weight"  # why the formula gives NaN, where it does
    limits: tuple[float, float] = SHARE
    # The jackknife needs a value that changes smoothly with the rows. A maximum or a quantile takes half-samples.
    interval: Literal["jackknife", "wilson", "half-samples"] | None = "jackknife"
    leverage: Leverage | None = None  # how far one row could move it, of a kind too rare to have been seen
    noise_bias: float = 0  # with half-samples: the standard errors that noise alone adds where the truth is 0
    per_target: bool = False  # it has a value for each class or output
    overall: Literal["mean", "max"] = "mean"  # how the outputs' values make one
    average: Literal["macro", "weighted"] | None = None  # over classes, each of which may have too few rows
    is_top_heavy: bool = False  # one positive at the top of the ranking moves it by 1 / positives
    is_count: bool = False
    is_mean: bool = False  # over rows, so that its change is a sum over any slices
    is_trade_off: bool = False  # moving the threshold improves it at another metric's cost
    reads_label: bool = True
    reads_model: bool = True  # if not, every model has the same value
    description: str | None = None  # a user's metric has this in place of a docstring
    columns: tuple[str, ...] = ()  # that a user's metric names
    has_relative_bound: bool = False  # the error bound that it is allowed is a share of its value

    @property
    def title(self) -> str:
        return f"{self.name}@{self.parameter.letter}" if self.parameter else self.name

    @property
    def definition(self) -> str:
        return self.description or " ".join((self.formula.__doc__ or "").split())

    @property
    def is_own(self) -> bool:
        """Whether the user has defined it."""
        return self.description is not None

    @property
    def has_order(self) -> bool:
        """Whether one value can be called worse than another."""
        return self.better is not None or self.best is not None

    @property
    def is_bounded(self) -> bool:
        return all(map(math.isfinite, self.limits))

    @property
    def resampling(self) -> Resampling | None:
        """The replicates that its interval rests on."""
        if self.interval is None:
            return None
        return Resampling.HALVES if self.interval == "half-samples" else Resampling.JACKKNIFE

    @property
    def prominence(self) -> int:
        """How early a report shows it, where nobody has said which metrics matter. The greatest comes first."""
        return len(_FOREMOST) - _FOREMOST.index(self.title) if self.title in _FOREMOST else 0

    def unmet_need(self, task: Task) -> Need | None:
        """The first thing that the metric needs and the task lacks."""
        needs = filter(None, [SINGLE_LABEL if self.family.is_single_label else None, self.family.need, self.requires])
        return next((need for need in needs if not need.is_met(task)), None)


CATALOGUE: dict[str, MetricDefinition] = {}
