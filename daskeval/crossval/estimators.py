"""Finds the estimators that the user named, and answers questions about one before it is fitted."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import invalidate_caches
from typing import Any, Literal

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from daskeval.errors import InputError, suggestion

Models = dict[str | None, Any]  # by name; a lone model has none
ScoreKind = Literal["probabilities", "margins"] | None


@contextmanager
def importing_from(folder: str | None) -> Iterator[None]:
    """Make modules in this folder, and then the current one, importable."""
    added = [os.path.abspath(path) for path in (folder, ".") if path is not None]
    sys.path[:0] = added
    invalidate_caches()
    try:
        yield
    finally:
        for path in added:
            sys.path.remove(path)


def build_models(given: Sequence[Any]) -> Models:
    """Several make a pipeline, in which one step may be a dict of named alternatives."""
    steps = [_built(item) for item in given]
    choices = [step for step in steps if isinstance(step, Mapping)]
    if len(choices) > 1 or (choices and not choices[0]):
        raise InputError("Only one --estimator may be a dict of estimators to compare, and it may not be empty.")
    models: Models = {}
    for name, choice in choices[0].items() if choices else [(None, None)]:
        chain = [_checked(choice if isinstance(step, Mapping) else step) for step in steps]
        for step in chain[:-1]:
            if not hasattr(step, "transform"):
                raise InputError(
                    f"{type(step).__name__} is no transformer, so it cannot lead a pipeline. "
                    "To compare models, name a function that returns a dict of them."
                )
        models[None if name is None else str(name)] = make_pipeline(*chain) if chain[1:] else chain[0]
    return models


def _built(item: Any) -> Any:
    found = _imported(item) if isinstance(item, str) else item
    if not callable(found) or (hasattr(found, "fit") and not inspect.isclass(found)):
        return found
    try:
        return found()
    except Exception as error:
        raise InputError(
            f"Calling --estimator {getattr(found, '__name__', item)} with no arguments failed: {described(error)} "
            "Name a function that builds the estimator."
        ) from error


def _imported(path: str) -> Any:
    if "." not in path and ":" not in path:
        from sklearn.utils import all_estimators

        known = {name: f"{kind.__module__.split('._')[0]}.{name}" for name, kind in all_estimators()}
        example = known.get(path, "sklearn.linear_model.Ridge")
        raise InputError(f"--estimator takes a dotted path, such as {example}, not {path!r}.")
    try:
        return pkgutil.resolve_name(path)
    except AttributeError as error:
        if error.name is None or error.name not in path:
            raise InputError(f"Importing --estimator {path!r} failed: {described(error)}") from error
        public = [name for name in getattr(error.obj, "__all__", dir(error.obj)) if not name.startswith("_")]
        raise InputError(
            f"--estimator {path!r}: there is no {error.name!r}. {suggestion(error.name, public)}"
        ) from None
    except Exception as error:
        raise InputError(
            f"Importing --estimator {path!r} failed: {described(error)} "
            "Its module must be installed, or lie in the current folder or beside the job file."
        ) from error


def _checked(estimator: Any) -> Any:
    if not all(hasattr(estimator, method) for method in ("fit", "get_params", "set_params")):
        raise InputError(f"{estimator!r:.80} is not an estimator: it needs fit, get_params and set_params.")
    try:
        return clone(estimator)
    except Exception as error:
        raise InputError(f"scikit-learn cannot clone {type(estimator).__name__}: {described(error)}") from error


def described(error: BaseException) -> str:
    """An exception or a warning in a line."""
    paragraph = " ".join(str(error).strip().split("\n\n")[0].split())
    text = f"{type(error).__name__}: {paragraph:.400}".rstrip(":. ")
    return text if text.endswith(("?", "!")) else f"{text}."


def seeded(estimator: Any, seed: int) -> Any:
    """Give every part that has no random_state this one, so that a search repeats wherever it runs."""
    params = estimator.get_params().items()
    return estimator.set_params(**{name: seed for name, v in params if leaf(name) == "random_state" and v is None})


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


def task_of(estimators: Sequence[Any], asked: str | None) -> str:
    tasks = {_own_task(steps_of(estimator)[-1]) for estimator in estimators} - {None}
    if len(tasks) > 1:
        raise InputError("Some candidates are classifiers and some are regressors. Compare one kind at a time.")
    if tasks and asked and asked not in tasks:
        raise InputError(f"--task is {asked}, but the estimator is for {tasks.pop()}. The estimator decides the task.")
    if not any(hasattr(estimator, "predict") for estimator in estimators):
        raise InputError("The estimator cannot predict. End the pipeline with a classifier or a regressor.")
    if not (task := tasks.pop() if tasks else asked):
        raise InputError("The estimator does not say whether it is a classifier or a regressor. Say so with --task.")
    return task


def _own_task(estimator: Any) -> str | None:
    tagged = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    kind = tagged or getattr(estimator, "_estimator_type", "")
    return {"classifier": "classification", "regressor": "regression"}.get(kind)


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
