"""Finds the estimators that the user named, and the task that they are for."""

import inspect
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from daskeval.crossval.models.traits import is_ranker, is_sampler, steps_of
from daskeval.errors import InputError, one_line, suggestion

Models = dict[str | None, Any]  # by name; a lone model has none


def build_models(given: Sequence[Any]) -> Models:
    """Build what --estimator names. Several make a pipeline, in which one step may be a dict of named alternatives."""
    steps = [_built(item) for item in given]
    dicts = [step for step in steps if isinstance(step, Mapping)]
    if not dicts:
        return {None: _pipeline_of(steps)}
    if len(dicts) > 1 or not dicts[0]:
        raise InputError("Only one --estimator may be a dict of estimators to compare, and it may not be empty.")
    models: Models = {}
    for name, alternative in dicts[0].items():
        models[str(name)] = _pipeline_of([alternative if isinstance(step, Mapping) else step for step in steps])
    return models


def _pipeline_of(given: list[Any]) -> Any:
    steps = [_cloned(step) for step in given]
    for step in steps[:-1]:
        if not hasattr(step, "transform") and not is_sampler(step):
            raise InputError(
                f"{type(step).__name__} is no transformer, so it cannot lead a pipeline. "
                "To compare models, name a function that returns a dict of them."
            )
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _built(item: Any) -> Any:
    """Import a path, and call a class or a function."""
    found = _imported(item) if isinstance(item, str) else item
    is_estimator = hasattr(found, "get_params") and not inspect.isclass(found)
    if is_estimator or not callable(found):
        return found
    try:
        return found()
    except Exception as error:
        raise InputError(
            f"Calling --estimator {getattr(found, '__name__', item)} with no arguments failed: {one_line(error)} "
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
            raise InputError(f"Importing --estimator {path!r} failed: {one_line(error)}") from error
        public = [name for name in getattr(error.obj, "__all__", dir(error.obj)) if not name.startswith("_")]
        raise InputError(
            f"--estimator {path!r}: there is no {error.name!r}. {suggestion(error.name, public)}"
        ) from None
    except Exception as error:
        raise InputError(
            f"Importing --estimator {path!r} failed: {one_line(error)} "
            "Its module must be installed, or lie in the current folder or beside the job file."
        ) from error


def _cloned(estimator: Any) -> Any:
    can_fit = hasattr(estimator, "fit") or is_sampler(estimator)
    if not (can_fit and hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        raise InputError(f"{estimator!r:.80} is not an estimator: it needs fit, get_params and set_params.")
    try:
        return clone(estimator)
    except Exception as error:
        raise InputError(f"scikit-learn cannot clone {type(estimator).__name__}: {one_line(error)}") from error


def task_of(estimators: Sequence[Any], asked: str | None) -> str:
    """Return the task that the estimators are for, or that --task names if they do not say."""
    tasks = {_own_task(steps_of(estimator)[-1]) for estimator in estimators} - {None}
    if len(tasks) > 1:
        raise InputError("Some candidates are classifiers and some are regressors. Compare one kind at a time.")
    if tasks and asked and tasks != {"regression" if asked == "regression" else "classification"}:
        raise InputError(f"--task is {asked}, but the estimator is for {tasks.pop()}. The estimator decides the task.")
    if not any(hasattr(estimator, "predict") for estimator in estimators):
        raise InputError("The estimator cannot predict. End the pipeline with a classifier or a regressor.")
    task = tasks.pop() if tasks else asked
    if not task:
        raise InputError("The estimator does not say whether it is a classifier or a regressor. Say so with --task.")
    return task


def _own_task(estimator: Any) -> str | None:
    tagged = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    kind = tagged or getattr(estimator, "_estimator_type", "")
    if kind == "classifier":
        return "classification"
    # A ranker's labels are grades, and its predictions are numbers.
    return "regression" if kind == "regressor" or is_ranker(estimator) else None
