"""Which of some candidates is the least complex."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.models.traits import leaf
from daskeval.errors import InputError, listing, suggestion

_SIMPLER_WHEN_LOW = (
    "C degree depth epochs hidden_layer_sizes iterations k learning_rate max_bins max_depth max_features max_iter "
    "max_leaf_nodes max_leaves n_components n_estimators n_features_to_select n_knots n_nonzero_coefs num_leaves "
    "percentile"
)
_SIMPLER_WHEN_HIGH = (
    "alpha ccp_alpha l1_ratio l2_regularization min_child_samples min_child_weight min_impurity_decrease "
    "min_samples_leaf min_samples_split min_split_gain min_weight_fraction_leaf n_neighbors reg_alpha reg_lambda "
    "reg_param shrinkage var_smoothing"
)
SIMPLER = dict.fromkeys(_SIMPLER_WHEN_LOW.split(), "low") | dict.fromkeys(_SIMPLER_WHEN_HIGH.split(), "high")


class Complexity:
    def __init__(self, candidates: Sequence[Candidate], simpler: Sequence[Any], *, required: bool) -> None:
        self._candidates = candidates
        self._names = list(dict.fromkeys(name for candidate in candidates for name in candidate.params))
        self._stated = dict(self._parsed(item) for given in simpler for item in _items(given))
        everyone = range(len(candidates))
        if required and len(candidates) > 1 and not self.known(everyone):
            varied = f"none of {listing(self._names)}" if self._names else "no parameter"
            raise InputError(
                f"--select simplest needs a parameter that says how complex a candidate is, and {varied} is known to. "
                "Name one with --simpler NAME=low or --simpler NAME=high."
            )

    def _parsed(self, item: str) -> tuple[str, str]:
        name, _, end = (word.strip() for word in item.partition("="))
        if end not in ("low", "high"):
            raise InputError(f"--simpler takes NAME=low or NAME=high, not {item!r:.60}.")
        if name not in self._names and name not in map(leaf, self._names):
            raise InputError(f"--simpler names {name!r}, which is no --param. {suggestion(name, self._names)}".strip())
        return name, end

    def _stated_end(self, name: str) -> str | None:
        return self._stated.get(name) or self._stated.get(leaf(name))

    def simpler_end(self, name: str, index: int) -> str | None:
        if leaf(name) == "gamma" and not self._stated_end(name):  # a kernel's sharpness, but XGBoost's price of a split
            return "high" if "XGB" in repr(self._candidates[index].estimator) else "low"
        return self._stated_end(name) or SIMPLER.get(leaf(name))

    def known(self, indices: Sequence[int]) -> list[str]:
        """The parameters that tell these candidates apart by complexity."""
        return [name for name in self._names if len({self._level(name, index) for index in indices} - {None}) > 1]

    def _level(self, name: str, index: int) -> float | None:
        """Higher is more complex."""
        params, end = self._candidates[index].params, self.simpler_end(name, index)
        if name not in params or end is None:
            return None
        value = params[name]
        if value is None:  # no limit, or no penalty
            return math.inf
        if isinstance(value, list | tuple) and all(isinstance(item, Real) for item in value):
            value = sum(value)
        if not isinstance(value, Real):
            return None
        return float(value) * (1 if end == "low" else -1)

    def order(self, indices: Sequence[int]) -> dict[int, tuple[float, float]]:
        """Lower is simpler. Each parameter adds its rank among these candidates, and --simpler's come first."""
        totals = {index: [0.0, 0.0] for index in indices}
        for name in self.known(indices):
            levels = {index: self._level(name, index) for index in indices}
            ladder = sorted({level for level in levels.values() if level is not None})
            ranks = {level: rank / (len(ladder) - 1) for rank, level in enumerate(ladder)}
            for index, level in levels.items():
                totals[index][0 if self._stated_end(name) else 1] += 1.0 if level is None else ranks[level]
        return {index: (round(stated, 9), round(others, 9)) for index, (stated, others) in totals.items()}


def _items(given: Any) -> list[str]:
    return [f"{name}={end}" for name, end in given.items()] if isinstance(given, Mapping) else [str(given)]
