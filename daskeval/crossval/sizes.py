"""Ensembles whose first n members are exactly the ensemble of size n, so that one fit serves several sizes."""

import copy
from numbers import Integral
from typing import Any

from daskeval.crossval.estimators import library_name

# The parameter that gives the size, and the attributes that list the members.
_TREES = ("n_estimators", ["estimators_"])
_KNOWN: dict[str, tuple[str, list[str]]] = {
    f"{family}{role}": entry
    for family, entry in {
        "sklearn.RandomForest": _TREES,
        "sklearn.ExtraTrees": _TREES,
        "sklearn.GradientBoosting": _TREES,
        "sklearn.HistGradientBoosting": ("max_iter", ["_predictors"]),
        "lightgbm.LGBM": ("n_estimators", []),
    }.items()
    for role in ("Classifier", "Regressor")
}


def size_parameter(step: Any) -> str | None:
    """The parameter in which fits of this estimator may differ and still be one fit."""
    if (entry := _KNOWN.get(library_name(step))) is None:
        return None
    params = step.get_params()
    if not all(isinstance(params[name], Integral) for name in (entry[0], "random_state")) or params[entry[0]] < 1:
        return None
    if type(step).__name__.startswith("LGBM"):
        # DART reweights earlier trees, and extra parameters may be other names for it or for the size.
        extra = params.keys() - type(step)().get_params().keys() - {"verbose", "verbosity"}
        return entry[0] if params["boosting_type"] == "gbdt" and not extra else None
    return entry[0]


def size_of(step: Any) -> int:
    return step.get_params()[size_parameter(step)]


def shortened(fitted: Any, size: int) -> tuple[Any, dict[str, Any]]:
    """A model that predicts as the smaller ensemble would, and the keywords to call it with."""
    name, lists = _KNOWN[library_name(fitted)]
    if not lists:
        return fitted, {"num_iteration": size}
    smaller = copy.copy(fitted)
    for attribute in lists:
        setattr(smaller, attribute, getattr(fitted, attribute)[:size])
    setattr(smaller, name, min(size, len(getattr(smaller, lists[0]))))
    return smaller, {}
