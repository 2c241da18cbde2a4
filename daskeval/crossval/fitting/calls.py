"""Ties each task to the results that it depends on: the rows, their splits and, on a cluster, its shared steps."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from daskeval.crossval.data.folds import Split
from daskeval.crossval.data.splits import Splits
from daskeval.crossval.fitting.context import FitContext
from daskeval.crossval.fitting.fitter import FitConfig, StepOutputs
from daskeval.crossval.fitting.tasks import FitRows, FitTask
from daskeval.execution import Call, Executor, Kept
from daskeval.execution.processes import ProcessPool, keep_pool
from daskeval.usercode.pickling import portable
from daskeval.usercode.serialized import Serialized

_FirstSteps = tuple[FitRows, tuple[str, ...]]  # some first steps of a pipeline, on some rows


def hold_rows(loading: Call, executor: Executor, until: ExitStack, temp_dir: str | None) -> Kept:
    """Keep the `TrainingData` that a call gives as a `ProcessPool` of a `FitContext`, for fits to depend on."""
    return keep_pool(Call(FitContext, (loading,)), executor, until, temp_dir, title="Reading rows")


def fit_calls(tasks: Sequence[FitTask], config: FitConfig, rows: Kept, splits: Kept, *, on_cluster: bool) -> list[Call]:
    """Return the call that runs each task. It gives the result of each of the task's candidates."""
    sent = portable(config)
    if not on_cluster:
        return [Call(partial(_run, config=sent, task=task), (rows, splits)) for task in tasks]

    users = Counter(steps for task in tasks for steps in _first_steps(task))
    step_calls: dict[_FirstSteps, Call] = {}
    calls = []
    for task in tasks:
        outputs: Any = Kept({})
        first_steps = _first_steps(task)
        users_by_depth = [*map(users.get, first_steps), 1]
        for depth, steps in enumerate(first_steps, start=1):
            if users[steps] == users_by_depth[depth]:  # all go on to the same step, so this output need not be kept
                continue
            if steps not in step_calls:
                step_calls[steps] = Call(partial(_run, config=sent, task=task, depth=depth), (rows, splits, outputs))
            outputs = step_calls[steps]
        calls.append(Call(partial(_run, config=sent, task=task), (rows, splits, outputs)))
    return calls


def _first_steps(task: FitTask) -> list[_FirstSteps]:
    """Name a task's first step, its first two, and so on. Only the fits of a fold have any to share."""
    keys = task.fits[0].transformer_keys if task.rows.kind == "fold" else ()
    return [(task.rows, keys[: depth + 1]) for depth in range(len(keys))]


def _run(
    pool: ProcessPool,
    splits: Splits,
    outputs: StepOutputs | None = None,
    *,
    config: Serialized[FitConfig],
    task: FitTask,
    depth: int | None = None,
) -> Any:
    splits.info.check_digest(config.value.splits_digest)
    if task.rows.kind == "curve":
        split = _learning_curve_split(splits, task.rows, config.value.seed, pool.value.data.time is not None)
    else:
        split = _split_for(splits, task.rows)
    return pool.run(FitContext.run, config, task, split, outputs, depth)


def _split_for(splits: Splits, rows: FitRows) -> Split:
    match rows.kind:
        case "fold":
            return splits.folds[rows.index]
        case "final":
            return splits.final
    return Split(splits.final.train, splits.final.train[:0])


def _learning_curve_split(splits: Splits, rows: FitRows, seed: int, by_time: bool) -> Split:
    random = np.random.default_rng(seed)
    if splits.folds:
        train, test = splits.folds[rows.index]
    else:
        everything = splits.final.train
        is_held_out = random.permutation(len(everything)) % splits.info.curve_folds == rows.index
        train = everything[~is_held_out]
        test = everything[is_held_out]
    count = math.ceil(rows.share * len(train))
    if by_time:
        return Split(train[-count:], test)
    return Split(train[random.permutation(len(train)) < count], test)
