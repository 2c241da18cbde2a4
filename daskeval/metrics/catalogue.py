"""What a metric is, and how one is found by name."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from daskeval.errors import InputError, suggestion
from daskeval.metrics.evidence import Estimate, Evidence, Problem
from daskeval.record import Record
from daskeval.statistics.binarizers import Binarizer
from daskeval.statistics.reductions import RankReduction, RankValue
from daskeval.statistics.statistic import Shape
from daskeval.statistics.tables import CellStatistic

Formula = Callable[..., Estimate | np.ndarray]
SHARE, LOSS, UNBOUNDED = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


class Parameter(NamedTuple):
    letter: str
    wanted: str
    accepts: Callable[[float], bool]
    example: str
    default: float | None = None  # the value that the default set uses


def fraction(letter: str, example: str) -> Parameter:
    return Parameter(letter, "a number from 0 to 1", lambda value: 0 <= value <= 1, example)


def whole(letter: str, example: str, default: int | None = None) -> Parameter:
    return Parameter(letter, "a whole number from 1", lambda value: value >= 1 and value.is_integer(), example, default)


class Family(Record):
    title: str
    task: str
    applies: Callable[[Problem], bool]
    needs: str  # completes "METRIC needs ..."
    by_default: Callable[[Problem], bool] = lambda problem: True
    reads: Literal["classes", "probabilities", "numbers"] = "numbers"  # scores outside [0, 1] rule out the first two

    def metric(self, better: Literal["higher", "lower"] | None, **traits: Any) -> Callable[[Formula], Formula]:
        """Add a function to the catalogue. Its name is the metric's, and its docstring the definition."""

        def register(formula: Formula) -> Formula:
            name = traits.pop("name", formula.__name__)
            metric = Metric(name, formula, self, better, **traits)
            CATALOGUE[metric.title] = metric
            return formula

        return register


class Metric(Record):
    name: str
    formula: Formula
    family: Family
    better: Literal["higher", "lower"] | None
    default: bool = False
    parameter: Parameter | None = None
    undefined: str = "there are no rows with weight"
    limits: tuple[float, float] = SHARE
    interval: Literal["jackknife", "wilson"] | None = "jackknife"
    each: bool = False  # it has a value for each class or output
    overall: Callable[..., np.ndarray] = np.mean  # of the outputs
    average: Literal["macro", "weighted"] | None = None  # over classes, each of which may have too few rows
    top_heavy: bool = False  # one positive at the top of the ranking moves it by 1 / positives
    is_count: bool = False
    is_fact: bool = False  # about these rows, like a count, so that a gate can judge it on however few
    relative_error: bool = False
    requires: tuple[Callable[[Problem], bool], str] | None = None  # beyond what its family does

    @property
    def title(self) -> str:
        return f"{self.name}@{self.parameter.letter}" if self.parameter else self.name

    @property
    def definition(self) -> str:
        return " ".join((self.formula.__doc__ or "").split())

    def lacks(self, problem: Problem) -> str | None:
        conditions = [(self.family.applies, self.family.needs), *([self.requires] if self.requires else [])]
        return next((need for holds, need in conditions if not holds(problem)), None)


CATALOGUE: dict[str, Metric] = {}
_KNOWN_ELSEWHERE = {
    "auc": "roc_auc",
    "pr_auc": "average_precision",
    "map": "mean_ap",
    "sensitivity": "recall",
    "matthews_corrcoef": "mcc",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "median_absolute_error": "median_ae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_log_error": "msle",
}


class Needs(NamedTuple):
    tables: list[CellStatistic]
    reductions: list[tuple[Binarizer, RankReduction]]


class Request(Record):
    """A metric, with its parameter if it takes one."""

    title: str
    parameters: tuple[float, ...] = ()

    @property
    def metric(self) -> Metric:
        return CATALOGUE[self.title]

    @cached_property
    def name(self) -> str:
        return "@".join([self.metric.name, *(np.format_float_positional(value, trim="-") for value in self.parameters)])

    def check(self, problem: Problem) -> None:
        if need := self.metric.lacks(problem):
            raise InputError(
                f"{self.name} needs {need}, and this is a {problem.task} task. `daskeval metrics` lists the others."
            )

    def measure(self, evidence: Evidence) -> Estimate:
        with np.errstate(all="ignore"):
            found = self.metric.formula(evidence, *self.parameters)
        estimate = found if isinstance(found, Estimate) else Estimate(found)
        return estimate.replace(value=np.where(np.isfinite(estimate.value), estimate.value, np.nan))

    def report(self, evidence: Evidence) -> Estimate:
        """`measure`, and with several outputs, a last column that is over all of them."""
        estimate = self.measure(evidence)
        if evidence.problem.outputs < 2 or not self.metric.each:
            return estimate

        def with_overall(columns: np.ndarray) -> np.ndarray:
            return np.column_stack([columns, self.metric.overall(columns, axis=1)])

        return Estimate(with_overall(estimate.value), None if estimate.error is None else with_overall(estimate.error))

    def needs(self, problem: Problem) -> Needs:
        needs = Needs([], [])

        def table(statistic: CellStatistic) -> np.ndarray:
            needs.tables.append(statistic)
            return statistic.blank(Shape(0, problem.classes))

        def ranking(binarizer: Binarizer, reduction: RankReduction) -> RankValue:
            needs.reductions.append((binarizer, reduction))
            return RankValue(*np.empty((3, 0)))

        self.measure(Evidence(problem, table, ranking))
        return needs


def request(text: str) -> Request:
    name, at, given = text.strip().partition("@")
    named = [metric for metric in CATALOGUE.values() if metric.name == name]
    if not named:
        raise InputError(f"There is no metric {text!r}. {_advice(text)} `daskeval metrics` lists them.")
    metric = next((metric for metric in named if bool(metric.parameter) == bool(at)), named[0])
    if metric.parameter is None:
        if at:
            raise InputError(f"{name} takes no parameter: ask for {name!r}, not {text!r}.")
        return Request(metric.title)
    try:
        value = float(given)
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and metric.parameter.accepts(value)):
        raise InputError(
            f"{text!r} needs {metric.parameter.wanted} after '@', as in {name}@{metric.parameter.example}."
        )
    return Request(metric.title, (value,))


def _advice(text: str) -> str:
    if "," in text:
        return "Repeat --metric for each."
    name = text.lower().removeprefix("neg_").removesuffix("_score")
    return suggestion(_KNOWN_ELSEWHERE.get(name, name), CATALOGUE)


def defaults(problem: Problem) -> list[Request]:
    return [
        Request(title, (float(metric.parameter.default),) if metric.parameter and metric.parameter.default else ())
        for title, metric in CATALOGUE.items()
        if metric.default and metric.family.by_default(problem) and not metric.lacks(problem)
    ]
