"""What can be known of an estimator before it is fitted."""

import inspect
from collections.abc import Iterator
from typing import Any, Literal

from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

ScoreKind = Literal["probabilities", "margins"] | None


def library_name(step: Any) -> str:
    """Such as sklearn.Ridge. A subclass has another, as it may behave in any way."""
    return f"{type(step).__module__.partition('.')[0]}.{type(step).__name__}"


def leaf(name: str) -> str:
    """A parameter's name without the steps that lead to it."""
    return name.rpartition("__")[2]


def steps_of(estimator: Any) -> list[Any]:
    """The steps that run, nested pipelines unpacked. A subclass of Pipeline has its own rules, and stays whole."""
    if not _is_plain_pipeline(estimator):
        return [estimator]
    return [inner for _, step in estimator.steps if not _is_skipped(step) for inner in steps_of(step)]


def with_steps(estimator: Any, fitted: Iterator[Any]) -> Any:
    """The estimator, with fitted steps in the places of `steps_of(estimator)`."""
    if not _is_plain_pipeline(estimator):
        return next(fitted)
    steps = [(name, step if _is_skipped(step) else with_steps(step, fitted)) for name, step in estimator.steps]
    return Pipeline(steps, memory=estimator.memory, verbose=estimator.verbose)


def _is_plain_pipeline(estimator: Any) -> bool:
    if type(estimator) is not Pipeline or estimator.transform_input is not None:
        return False
    return bool(estimator.steps) and not _is_skipped(estimator.steps[-1][1])


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def score_kind(estimator: Any) -> ScoreKind:
    if hasattr(estimator, "predict_proba"):
        return "probabilities"
    by_pair = any(leaf(name) == "decision_function_shape" and v == "ovo" for name, v in estimator.get_params().items())
    return "margins" if hasattr(estimator, "decision_function") and not by_pair else None


def selects_by_name(estimator: Any) -> bool:
    """Whether a ColumnTransformer within it picks columns by name or type."""
    for name, value in estimator.get_params().items():
        if leaf(name) == "transformers" and isinstance(value, list):
            for *_, columns in value:
                picks = [columns.start, columns.stop] if isinstance(columns, slice) else columns
                if callable(picks) or isinstance(picks, str):
                    return True
                if hasattr(picks, "__iter__") and any(isinstance(pick, str) for pick in picks):
                    return True
    return False


def takes_pairs(step: Any) -> bool:
    """Whether its features are a precomputed kernel, or distances, between rows."""
    return hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise


def takes_weights(step: Any) -> bool:
    return has_fit_parameter(step, "sample_weight")


def refuses_weights(step: Any) -> bool:
    """One whose fit takes any keywords may pass them on."""
    kinds = {parameter.kind for parameter in inspect.signature(step.fit).parameters.values()}
    return not takes_weights(step) and inspect.Parameter.VAR_KEYWORD not in kinds


def may_write_to_input(step: Any) -> bool:
    """False only for scikit-learn's own estimators that wrap no other code and were not told to work in place."""
    return not type(step).__module__.startswith("sklearn.") or any(
        callable(value) or hasattr(value, "fit") or (name.startswith("copy") and value is False)
        for name, value in step.get_params().items()
    )


def thread_settings(step: Any) -> dict[str, Any]:
    """The n_jobs parameters that would start threads. To scikit-learn None means one, but to others all cores."""
    params = step.get_params()
    owners = {name: params.get(name.rpartition("__")[0], step) for name in params if leaf(name) == "n_jobs"}
    return {
        name: params[name]
        for name, owner in owners.items()
        if params[name] != 1 and (params[name] is not None or not _is_sklearns(owner))
    }


def _is_sklearns(estimator: Any) -> bool:
    """Or a subclass of one of its models, which inherits the meaning of n_jobs."""
    modules = (kind.__module__ for kind in type(estimator).__mro__ if "fit" in vars(kind))
    return any(module.startswith("sklearn.") for module in modules)
