"""Orders candidates by how complex their parameters make them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from daskeval.crossval.fits import CandidateResult
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.models.traits import base_name, owner_of, steps_of
from daskeval.errors import InputError, listing, suggestion

_SIMPLER_WHEN_LOW = (
    "C degree depth epochs gamma hidden_layer_sizes iterations k learning_rate max_bins max_depth max_features "
    "max_iter max_leaf_nodes max_leaves n_components n_estimators n_features_to_select n_knots n_nonzero_coefs "
    "num_leaves percentile"
)
_SIMPLER_WHEN_HIGH = (
    "alpha ccp_alpha l1_ratio l2_regularization min_child_samples min_child_weight min_impurity_decrease "
    "min_samples_leaf min_samples_split min_split_gain min_weight_fraction_leaf n_neighbors reg_alpha reg_lambda "
    "reg_param shrinkage var_smoothing"
)
_SIMPLER_END = dict.fromkeys(_SIMPLER_WHEN_LOW.split(), "low") | dict.fromkeys(_SIMPLER_WHEN_HIGH.split(), "high")

_UNLIMITED_UNLESS_POSITIVE = ("max_depth", "max_leaves", "max_iter")
# In these a float is a share, and an integer a count.
_COUNTS_OF_ROWS = ("min_samples_leaf", "min_samples_split")
_COUNTS_OF_OUTPUTS = ("n_components", "n_features_to_select", "k")
_COUNTS_OF_FEATURES = ("max_features", *_COUNTS_OF_OUTPUTS)
# What None stands for in XGBoost. Elsewhere it means no limit, or no penalty.
_XGBOOST_DEFAULTS = {"max_depth": 6, "n_estimators": 100, "learning_rate": 0.3, "min_child_weight": 1, "reg_lambda": 1}
_ASSUMED_SIZE = 1000  # rows or features, until a fit has shown how many there are


class _StepSize(NamedTuple):
    """The size of what one step of a pipeline is fitted on."""

    rows: int = _ASSUMED_SIZE
    features: int = _ASSUMED_SIZE
    outputs: int | None = None  # of a transformer


class Complexity:
    """Compares candidates by the parameters whose simpler end is known, or is stated with --simpler."""

    def __init__(self, candidates: Sequence[Candidate], simpler: Sequence[Any]) -> None:
        self._candidates = candidates
        self._names = list(dict.fromkeys(name for candidate in candidates for name in candidate.params))
        self._stated_ends: dict[str, str] = {}
        for given in simpler:
            self._stated_ends.update(map(self._parse, _as_texts(given)))
        self.measure({})

    def measure(self, results: Mapping[int, CandidateResult]) -> None:
        """Work out the candidates' levels. Their fits show what a share of the rows or features comes to."""
        self._levels: dict[str, list[float | None]] = {}
        for name in self._names:
            self._levels[name] = [
                self._level(name, candidate, results.get(index)) for index, candidate in enumerate(self._candidates)
            ]

    def check_comparable(self) -> None:
        if len(self._candidates) > 1 and not self.varied(range(len(self._candidates))):
            varied = f"none of {listing(self._names)}" if self._names else "no parameter"
            raise InputError(
                f"--select simplest needs a parameter that says how complex a candidate is, and {varied} is known to. "
                "Name one with --simpler 'NAME=low' or --simpler 'NAME=high'."
            )

    def varied(self, indices: Sequence[int]) -> list[str]:
        """List the parameters that tell these candidates apart by complexity."""
        return [name for name in self._names if len(self._distinct_levels(name, indices)) > 1]

    def sort_keys(self, indices: Sequence[int]) -> dict[int, tuple[float, float]]:
        """Give simpler candidates lower keys. Each parameter adds its rank among them, and --simpler's come first."""
        stated = dict.fromkeys(indices, 0.0)
        others = dict.fromkeys(indices, 0.0)
        for name in self.varied(indices):
            totals = stated if self._stated_end(name) else others
            levels = self._distinct_levels(name, indices)
            rank_of: dict[float | None, float] = {level: rank / (len(levels) - 1) for rank, level in enumerate(levels)}
            for index in indices:
                totals[index] += rank_of.get(self._levels[name][index], 1.0)
        return {index: (round(stated[index], 9), round(others[index], 9)) for index in indices}

    def most_complex_first(self) -> list[int]:
        keys = self.sort_keys(range(len(self._candidates)))
        return sorted(keys, key=keys.__getitem__, reverse=True)

    def _distinct_levels(self, name: str, indices: Sequence[int]) -> list[float]:
        levels = (self._levels[name][index] for index in indices)
        return sorted({level for level in levels if level is not None})

    def _parse(self, text: str) -> tuple[str, str]:
        name, _, end = map(str.strip, text.partition("="))
        if end not in ("low", "high"):
            raise InputError(f"--simpler takes NAME=low or NAME=high, not {text!r:.60}.")
        if name not in self._names and name not in map(base_name, self._names):
            raise InputError(f"--simpler names {name!r}, which is no --param. {suggestion(name, self._names)}".strip())
        return name, end

    def _stated_end(self, name: str) -> str | None:
        return self._stated_ends.get(name) or self._stated_ends.get(base_name(name))

    def _level(self, name: str, candidate: Candidate, result: CandidateResult | None) -> float | None:
        """Return a number that is higher the more complex this parameter makes the candidate, if that is known."""
        param = base_name(name)
        end = self._stated_end(name) or _SIMPLER_END.get(param)
        if name not in candidate.params or end is None:
            return None
        value = candidate.params[name]
        owner = _owner(candidate, name)
        if any(kind.__module__.startswith("xgboost") for kind in type(owner).__mro__):
            value = _XGBOOST_DEFAULTS.get(param) if value is None else value
            if param == "gamma":  # the price of a split, not a kernel's sharpness
                end = self._stated_end(name) or "high"
        size = _step_size(owner, candidate, result)
        if param in _COUNTS_OF_OUTPUTS and size.outputs:
            value = size.outputs
        if value is None:
            return math.inf
        amount = _amount(param, value, size)
        if amount is None:
            return None
        return amount if end == "low" else -amount


def _as_texts(given: Any) -> list[str]:
    return [f"{name}={end}" for name, end in given.items()] if isinstance(given, Mapping) else [str(given)]


def _owner(candidate: Candidate, name: str) -> Any:
    if name not in candidate.estimator.get_params():
        name = name.removeprefix(f"{candidate.model}__")
    return owner_of(candidate.estimator, name)


def _step_size(owner: Any, candidate: Candidate, result: CandidateResult | None) -> _StepSize:
    """Return the size of a step's input in the first fold. A part within a step is taken to see all of the step's."""
    if result is None or not result.training_fits:
        return _StepSize()
    fit = result.training_fits[0]
    for position, step in enumerate(steps_of(candidate.estimator)[: len(fit.widths)]):
        features = fit.widths[position] or _ASSUMED_SIZE
        if step is owner and position + 1 < len(fit.widths):
            return _StepSize(fit.train_rows, features, outputs=fit.widths[position + 1])
        if any(part is owner for part in [step, *step.get_params().values()]):
            return _StepSize(fit.train_rows, features)
    return _StepSize()


def _amount(param: str, value: Any, size: _StepSize) -> float | None:
    """Return a parameter's value as a number on the one scale that all its spellings share."""
    if isinstance(value, list | tuple) and all(isinstance(item, Real) for item in value):
        return float(sum(value))
    if isinstance(value, str) and param in _COUNTS_OF_FEATURES:
        return {"sqrt": math.isqrt(size.features), "log2": int(math.log2(size.features)), "all": math.inf}.get(value)
    if not isinstance(value, Real):
        return None
    number = float(value)
    if param in _UNLIMITED_UNLESS_POSITIVE and number <= 0:
        return math.inf
    if isinstance(value, Integral):
        return number
    if param in _COUNTS_OF_ROWS:
        return number * size.rows
    return number * size.features if param in _COUNTS_OF_FEATURES else number
