"""Lists the candidates of a search, in the order of scikit-learn's ParameterGrid."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils.random import sample_without_replacement

from daskeval.crossval.models.loading import Models
from daskeval.crossval.models.params import ParamGrid, is_distribution, param_grids
from daskeval.crossval.models.traits import base_name
from daskeval.errors import InputError, suggestion
from daskeval.record import Record

_MAX_CANDIDATES = 100_000
_MAX_GRID_SIZE = 2**63 - 1  # what can be sampled from
_MODEL_KEY = ""  # under which a grid names its model; it sorts first, and is no parameter's name


class Candidate(Record):
    """One model with one choice of its parameters."""

    model: str | None
    params: dict[str, Any]
    estimator: Any  # unfitted, with the parameters set

    @property
    def title(self) -> str:
        settings = [f"{name}={value!r:.40}" for name, value in self.params.items()]
        return " ".join([self.model or "", *settings]).strip() or "the only candidate"


def list_candidates(models: Models, param: Sequence[Any], count: int | None, seed: int) -> list[Candidate]:
    """List every candidate of the grids, or a random `count` of them."""
    divided = [_divide_among_models(models, grid) for grid in param_grids(param)]
    grids = []
    for model in models:
        own_grids = [by_model[model] for by_model in divided if by_model[model] or len(models) == 1]
        for grid in own_grids or [{}]:
            grids.append(grid if model is None else {_MODEL_KEY: [model]} | grid)
    return [_candidate(models, params, seed) for params in _combinations(grids, count, seed)]


def _divide_among_models(models: Models, grid: ParamGrid) -> dict[str | None, ParamGrid]:
    """Give each model the parameters that it has, and those that start with its name."""
    known = {model: estimator.get_params() for model, estimator in models.items()}
    divided: dict[str | None, ParamGrid] = {model: {} for model in models}
    for name, values in grid.items():
        prefix, _, rest = name.partition("__")
        owners = [model for model in models if name in known[model]]
        if not owners and rest and prefix in models:
            owners = [prefix]
        elif not owners and rest and prefix in grid:  # a step that the grid swaps in brings its own parameters
            owners = list(models)
        elif not owners:  # some estimators take names that they do not list
            owners = [model for model in models if _accepts(models[model], name)]
        if not owners:
            raise _unknown_param(name, chain.from_iterable(known.values()))
        for model in owners:
            divided[model][name] = values
    return divided


def _accepts(estimator: Any, name: str) -> bool:
    try:
        clone(estimator).set_params(**{name: None})
    except (ValueError, AttributeError, TypeError):
        return False
    return name != _MODEL_KEY


def _unknown_param(name: str, known: Iterable[str]) -> InputError:
    known = list(known)
    nested = [other for other in known if other.endswith(f"__{name}")]
    hint = f"Did you mean {nested[-1]!r}?" if nested else suggestion(name, known)
    return InputError(f"The estimator has no parameter {name!r}. {hint}")


def _combinations(grids: list[ParamGrid], count: int | None, seed: int) -> list[dict[str, Any]]:
    distributions = [name for grid in grids for name in grid if is_distribution(grid[name])]
    if distributions:
        if count is None:
            raise InputError(f"--param {distributions[0]!r} is a distribution. Say how many to draw with --candidates.")
        return list(ParameterSampler(grids if len(grids) > 1 else grids[0], count, random_state=seed))
    size = sum(math.prod(map(len, grid.values())) for grid in grids)
    if min(size, count or size) > _MAX_CANDIDATES or size > _MAX_GRID_SIZE:
        raise InputError(f"The grid has {size:,} candidates. Shrink it, or try some of them with --candidates.")
    combinations = ParameterGrid(grids)
    if count is None or count >= size:
        return list(combinations)
    return [combinations[index] for index in sorted(sample_without_replacement(size, count, random_state=seed))]


def _candidate(models: Models, params: dict[str, Any], seed: int) -> Candidate:
    model = params.pop(_MODEL_KEY, None)
    estimator = clone(models[model])
    known = estimator.get_params()
    unprefixed = {}
    for name, value in params.items():
        own_name = name if name in known or model is None else name.removeprefix(f"{model}__")
        unprefixed[own_name] = value
    _set_params(estimator, unprefixed)
    # Every part that has no random_state gets one, so that a search repeats wherever it runs.
    for name, value in estimator.get_params().items():
        if base_name(name) == "random_state" and value is None:
            estimator.set_params(**{name: seed})
    return Candidate(model, dict(sorted(params.items())), estimator)


def _set_params(estimator: Any, params: dict[str, Any]) -> None:
    try:
        estimator.set_params(**clone(params, safe=False))
    except (ValueError, AttributeError, TypeError) as error:
        known = estimator.get_params()
        for name in params:
            if name not in known:
                raise _unknown_param(name, known) from None
        raise InputError(f"The estimator refuses the parameters {params!r:.200}: {error}") from None
