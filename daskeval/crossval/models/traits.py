"""What can be known of an estimator before it is fitted."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.metrics import accuracy_score, get_scorer, make_scorer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from daskeval.crossval.scorer import ScoreKind

_KNOWN_PIPELINES = ("sklearn.Pipeline", "imblearn.Pipeline")


def library_name(step: Any) -> str:
    """Return a name such as sklearn.Ridge. A subclass has another, as it may behave in any way."""
    return f"{type(step).__module__.partition('.')[0]}.{type(step).__name__}"


def base_name(param: str) -> str:
    """Return a parameter's name without the steps that lead to it."""
    return param.rpartition("__")[2]


def owner_of(estimator: Any, param: str) -> Any:
    """Return the part of an estimator that a parameter belongs to."""
    return estimator.get_params().get(param.rpartition("__")[0], estimator)


def steps_of(estimator: Any) -> list[Any]:
    """List the steps that run, nested pipelines unpacked. A Pipeline whose rules are unknown stays whole."""
    return [step for _, step in prefixed_steps(estimator)]


def prefixed_steps(estimator: Any, prefix: str = "") -> list[tuple[str, Any]]:
    """List the same steps, each after the prefix of its parameters' names, such as "scaler__"."""
    if not _can_unpack(estimator):
        return [(prefix, estimator)]
    steps = []
    for name, step in estimator.steps:
        if not _is_skipped(step):
            steps += prefixed_steps(step, f"{prefix}{name}__")
    return steps


def with_fitted_steps(estimator: Any, fitted: Iterator[Any]) -> Any:
    """Return the estimator with fitted steps in the places of `steps_of(estimator)`."""
    if not _can_unpack(estimator):
        return next(fitted)
    steps = [(name, step if _is_skipped(step) else with_fitted_steps(step, fitted)) for name, step in estimator.steps]
    if type(estimator) is Pipeline:  # which takes no sampler, and that has no part in predicting
        steps = [(name, "passthrough" if is_sampler(step) else step) for name, step in steps]
    return type(estimator)(steps, memory=estimator.memory, verbose=estimator.verbose)


def _can_unpack(estimator: Any) -> bool:
    if library_name(estimator) not in _KNOWN_PIPELINES or estimator.transform_input is not None:
        return False
    return bool(estimator.steps) and not _is_skipped(estimator.steps[-1][1])


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def is_sampler(step: Any) -> bool:
    """Tell whether a step resamples the training rows, as imbalanced-learn's do."""
    return hasattr(step, "fit_resample") and not hasattr(step, "predict")


def is_ranker(step: Any) -> bool:
    """Tell whether a step is fitted on the sizes of queries, as LightGBM's and XGBoost's rankers are."""
    return has_fit_parameter(step, "group")


def score_kind(estimator: Any) -> ScoreKind:
    """Return the kind of score for each class that a classifier can give."""
    if hasattr(estimator, "predict_proba"):
        return "probabilities"
    if not hasattr(estimator, "decision_function"):
        return None
    has_margins_by_pair = "ovo" in _params_named(estimator, "decision_function_shape")
    return None if has_margins_by_pair else "margins"


def _params_named(estimator: Any, name: str) -> list[Any]:
    return [value for param, value in estimator.get_params().items() if base_name(param) == name]


def selects_by_name(estimator: Any) -> bool:
    """Tell whether a ColumnTransformer within an estimator picks columns by name or type."""
    for transformers in _params_named(estimator, "transformers"):
        if isinstance(transformers, list) and any(_names_columns(selector) for *_, selector in transformers):
            return True
    return False


def _names_columns(selector: Any) -> bool:
    if callable(selector) or isinstance(selector, str):
        return True
    picks = [selector.start, selector.stop] if isinstance(selector, slice) else selector
    return hasattr(picks, "__iter__") and any(isinstance(pick, str) for pick in picks)


def is_pairwise(step: Any) -> bool:
    """Tell whether a step's features are a precomputed kernel, or distances, between rows."""
    return hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise


def takes_texts(step: Any) -> bool:
    """Tell whether a step takes a list of texts rather than a table, as a vectoriser does."""
    if isinstance(step, Pipeline):
        return takes_texts(step.steps[0][1])
    if isinstance(step, FeatureUnion):
        return any(takes_texts(transformer) for _, transformer in step.transformer_list)
    if not hasattr(step, "__sklearn_tags__"):
        return False
    tags = get_tags(step).input_tags
    return tags.string and not tags.two_d_array


def weight_request(step: Any) -> bool | None:
    """Return whether `set_fit_request` asked for sample_weight, in a step or its parts. None if it was not called."""
    requests = set(_weight_requests(get_routing_for_object(step), "fit"))
    if True in requests:
        return True
    return False if requests and None not in requests else None  # an alias asks for some other weight


def _weight_requests(routing: Any, method: str) -> Iterator[bool | str | None]:
    if isinstance(routing, MetadataRouter):
        for _, route in routing:
            yield from _weight_requests(route.router, method)
    elif "sample_weight" in getattr(routing, method).requests:
        yield getattr(routing, method).requests["sample_weight"]


def is_metric_scorer(scorer: Any) -> bool:
    """Tell whether a scorer applies a metric to what `predict` or its like returns, as `make_scorer`'s do."""
    return isinstance(scorer, str) or type(scorer) is type(make_scorer(accuracy_score))


def scorer_takes_weights(scorer: Any) -> bool:
    if isinstance(scorer, str) or library_name(scorer).startswith("sklearn."):
        return bool(list(_weight_requests(get_routing_for_object(get_scorer(scorer)), "score")))
    return "sample_weight" in inspect.signature(scorer).parameters


def names_weights(step: Any) -> bool:
    return has_fit_parameter(step, "sample_weight")


def accepts_weights(step: Any) -> bool:
    """Tell whether `fit` names sample_weight, or takes any keywords, which it may pass on."""
    kinds = {parameter.kind for parameter in inspect.signature(step.fit).parameters.values()}
    return names_weights(step) or inspect.Parameter.VAR_KEYWORD in kinds


def may_write_to_input(step: Any) -> bool:
    """Return False only for scikit-learn's own estimators that wrap no other code and do not work in place."""
    if not type(step).__module__.startswith("sklearn."):
        return True
    return any(
        callable(value) or hasattr(value, "fit") or (name.startswith("copy") and value is False)
        for name, value in step.get_params().items()
    )


def parallel_params(step: Any) -> dict[str, Any]:
    """Return the n_jobs parameters that would start threads. To scikit-learn None means one, but to others all."""
    found = {}
    for name, value in step.get_params().items():
        if base_name(name) != "n_jobs" or value == 1:
            continue
        if value is not None or not _fits_as_sklearn(owner_of(step, name)):
            found[name] = value
    return found


def _fits_as_sklearn(estimator: Any) -> bool:
    """Tell whether an estimator is one of scikit-learn's models or a subclass, which inherits what n_jobs means."""
    modules = (kind.__module__ for kind in type(estimator).__mro__ if "fit" in vars(kind))
    return any(module.startswith("sklearn.") for module in modules)
