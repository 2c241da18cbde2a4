"""Ensembles whose first n members are exactly the ensemble of size n, so that one fit serves several sizes."""

import copy
from numbers import Integral
from typing import Any

from daskeval.crossval.models.traits import library_name
from daskeval.crossval.plain.stages import Step

# The parameter that gives the size, and the attribute that lists the members.
_TREES = ("n_estimators", "estimators_")
_KNOWN: dict[str, tuple[str, str | None]] = {
    f"{family}{role}": entry
    for family, entry in {
        "sklearn.RandomForest": _TREES,
        "sklearn.ExtraTrees": _TREES,
        "sklearn.GradientBoosting": _TREES,
        "sklearn.HistGradientBoosting": ("max_iter", "_predictors"),
        "lightgbm.LGBM": ("n_estimators", None),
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


def shortened(fitted: Step, size: int) -> Step:
    """One that predicts as the smaller ensemble would."""
    name, members = _KNOWN[library_name(fitted.model)]
    smaller = copy.copy(fitted)
    if members is None:
        smaller.keywords = {"num_iteration": size}
    else:
        smaller.model, kept = copy.copy(fitted.model), getattr(fitted.model, members)[:size]
        vars(smaller.model).update({members: kept, name: len(kept)})
    return smaller
