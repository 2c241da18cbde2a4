"""`daskeval.Metric`: a metric that is given as two Python functions."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, listing, one_line
from daskeval.expressions import ValueType
from daskeval.metrics.catalogue import MetricDefinition
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.own.definition import OwnFormula, own_definition, own_estimate, totals
from daskeval.metrics.own.roles import Roles
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.terms import RowTerm
from daskeval.tasks import NamedColumn
from daskeval.usercode.fingerprint import fingerprint
from daskeval.usercode.pickling import portable

Arrays = Mapping[str, np.ndarray]

_ROLES = ("label", "score", "prediction")
_WEIGHT = "weight"
_ROWS_TRIED_ALONE = 16


@dataclass(frozen=True)
class Metric:
    """A metric of your own. It gets slices, intervals, comparisons, gates and the cache, as a built-in one does.

    Parameters
    ----------
    name
        What the result and the gates call it.
    terms
        Takes a mapping of NumPy arrays: ``label``, ``score`` and ``prediction``, where the run has them, and the
        `columns`. It returns a dict of arrays, with a value for each row that depends on that row alone.
    finish
        Takes the weighted sums of those, and ``weight``, as arrays with a value for each group of rows. It returns the
        metric for each group.
    better
        ``"higher"``, ``"lower"``, or the best value.
    columns
        Any other columns that `terms` reads.

    Examples
    --------
    >>> gap = daskeval.Metric(
    ...     "gap", lambda rows: {"gap": abs(rows["label"] - rows["score"])}, lambda sums: sums["gap"] / sums["weight"]
    ... )
    >>> daskeval.evaluate("preds/", label="y", score="p", metric=[gap])["gap"]
    """

    name: str
    terms: Callable[[Arrays], Mapping[str, Any]]
    finish: Callable[[Arrays], Any]
    better: Literal["higher", "lower"] | float | None = None
    columns: str | Iterable[str] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and callable(self.terms) and callable(self.finish)):
            raise InputError("A Metric takes a name and two functions: terms(rows) and finish(sums).")
        columns = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
        object.__setattr__(self, "columns", columns)
        if not set(columns).isdisjoint(_ROLES):
            raise InputError(f"{listing(_ROLES)} are the run's own. Leave them out of the columns of {self.name!r}.")


class _Functions:
    """A metric's functions. They are known by a digest of their code, and travel with any that workers may lack."""

    def __init__(self, metric: Metric) -> None:
        self.name = metric.name
        self._functions = portable({"terms": metric.terms, "finish": metric.finish})
        self._digest = fingerprint((metric.terms, metric.finish))

    def call(self, function: str, arrays: Arrays) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self._functions.value[function](arrays)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The {function} function of the metric {self.name!r} failed: {one_line(error)}"
            ) from error

    def __repr__(self) -> str:
        return f"{self.name} #{self._digest}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Functions) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class _LazyArrays(Mapping[str, np.ndarray]):
    """Arrays that are made when they are first read. Each is a copy, which a function may change or keep."""

    def __init__(self, names: Iterable[str], make: Callable[[str], np.ndarray]) -> None:
        self._names = list(names)
        self._make = make
        self._made: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name in _ROLES and name not in self._names:
            raise KeyError(f"this run has no single {name} for each row. Name the columns in the metric's columns")
        if name not in self._names:
            raise KeyError(f"{name} is not among {listing(self._names)}. Name any other in the metric's columns")
        if name not in self._made:
            self._made[name] = _widened(self._make(name))
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _widened(values: np.ndarray) -> np.ndarray:
    """A copy in 64 bits, in which arithmetic does not wrap round. True and false become 1 and 0."""
    wide = np.float64 if values.dtype.kind == "f" else np.int64
    return values.astype(wide if np.can_cast(values.dtype, wide) else values.dtype)


class _PythonTerm(RowTerm):
    """One of the terms that a metric's function gives."""

    functions: _Functions
    key: str
    roles: Roles
    named: tuple[NamedColumn, ...]

    def __repr__(self) -> str:
        return f"Term({self.functions!r}, {self.key!r})"

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {
            each.name: Column(each.spelling, Kind.OPERAND, type=each.type or ValueType.NUMBER) for each in self.named
        }

    @property
    def columns(self) -> list[Column]:
        of_roles = [column for role in _ROLES for column in self.roles.columns(role)]
        return [*self._columns.values(), *of_roles]

    def values(self, rows: Predictions) -> np.ndarray:
        if self.key == _WEIGHT:
            return np.ones(len(rows))
        terms = rows.derived(self.functions, self._checked_terms)
        if self.key not in terms:
            raise InputError(f"The metric {self.functions.name!r} reads the sum {self.key!r}, but has no such term.")
        return np.where(np.isnan(terms[self.key]), np.inf, terms[self.key])  # undefined, rather than skipped

    def _checked_terms(self, rows: Predictions) -> dict[str, np.ndarray]:
        """A term such as a score less the mean would change with the size of batches, so some rows are tried alone."""
        start = len(rows) - min(len(rows) // 2, _ROWS_TRIED_ALONE) if len(rows) > 1 else 0
        terms = self._terms(rows, 0)
        for key, alone in self._terms(rows, start).items():
            if not np.allclose(alone, terms[key][start:], rtol=1e-6, atol=1e-12, equal_nan=True):
                raise InputError(
                    f"The term {key!r} of the metric {self.functions.name!r} depends on other rows, so it cannot be "
                    "merged. Make each row's value from that row alone, and combine their sums in finish."
                )
        return terms

    def _terms(self, rows: Predictions, start: int) -> dict[str, np.ndarray]:
        types = self.roles.types

        def array(name: str) -> np.ndarray:
            values = (self.roles.values(rows, name) if name in types else rows.columns[self._columns[name]])[start:]
            return np.asarray(values if isinstance(values, np.ndarray) else values.to_numpy())

        given = self.functions.call("terms", _LazyArrays([*types, *self._columns], array))
        count = len(rows) - start
        is_sound = isinstance(given, Mapping) and _WEIGHT not in given
        if not (is_sound and all(_are_numbers(values, count) for values in given.values())):
            raise InputError(
                f"The terms function of the metric {self.functions.name!r} must return a dict of arrays, each with one "
                "number for each row. None may be called 'weight'."
            )
        return {key: np.asarray(values, np.float64) for key, values in given.items()}


def _are_numbers(values: Any, count: int) -> bool:
    array = np.asarray(values)
    return array.shape == (count,) and array.dtype.kind in "biuf"


class _PythonFormula(OwnFormula):
    """The formula of a `Metric`."""

    functions: _Functions
    names: tuple[str, ...]  # of columns
    keys: tuple[str, ...]  # of the sums that `finish` reads
    is_mean_of_term: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    def __call__(self, stats: GroupStats) -> Estimate:
        roles = Roles.of(stats.task)
        named = tuple(each for each in stats.task.named_columns if each.name in self.names)
        sums = {key: totals(stats, _PythonTerm(self.functions, key, roles, named)) for key in self.keys}
        groups = len(sums[self.keys[0]].total)
        scaled = {key: stats.scale * each.total for key, each in sums.items()}
        value = np.asarray(self.functions.call("finish", scaled), float) if groups else np.zeros(0)
        return own_estimate(value, list(sums.values()), self.is_mean_of_term)


class _TrialSums(dict[str, np.ndarray]):
    """Makes up each sum that is read, for two groups and then for both together."""

    def __missing__(self, key: str) -> np.ndarray:
        parts = np.sqrt([2.0, 3.0]) + len(self) * np.array([math.e, 1 / math.e])
        return self.setdefault(key, np.append(parts, parts.sum()))


def python_metric(metric: Metric) -> MetricDefinition:
    """The definition of a `Metric`. A trial of its `finish` shows which sums it reads, and whether it is a mean."""
    functions = _Functions(metric)
    sums = _TrialSums()
    value = functions.call("finish", sums)
    if not (sums and _are_numbers(value, 3)):
        raise InputError(
            f"The finish function of the metric {metric.name!r} must read its sums by name, as in sums['weight'], and "
            "return an array with a number for each group."
        )
    keys = tuple(sorted(sums, key=lambda key: key == _WEIGHT))
    weighted = value * sums[_WEIGHT]
    is_mean = bool(np.isclose(weighted[0] + weighted[1], weighted[2], rtol=1e-12) and value[0] != value[1])
    is_mean_of_term = is_mean and np.allclose(weighted, sums[keys[0]])
    formula = _PythonFormula(functions, tuple(metric.columns), keys, bool(is_mean_of_term))
    return own_definition(metric.name, formula, description="a Python function", is_mean=is_mean)
