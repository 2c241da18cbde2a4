"""Packs a search's fits into tasks, keeping together those that have work in common."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from sklearn.base import clone

from daskeval.crossval.fits import CONSTANT
from daskeval.crossval.fitting.ensembles import size_of, size_parameter
from daskeval.crossval.models.traits import base_name, prefixed_steps, steps_of
from daskeval.record import Record
from daskeval.usercode.fingerprint import fingerprint
from daskeval.usercode.pickling import portable
from daskeval.usercode.serialized import Serialized

_MAX_FITS_PER_TASK = 16  # more would make progress, balance and resuming coarse
_TASKS_PER_CORE = 64


class FitRows(Record):
    """Names the rows that a fit trains on and is scored on. By its kind, they are:

    fold: those of split `index`.
    curve: the same, with a `share` of its training rows.
    loo: all but one, for each row from `index` to `stop`.
    closed form: the same, by a formula wherever that is exact.
    all: all but the test rows, and scored on the same.
    final: all but the test rows, and scored on the test rows.
    """

    kind: Literal["fold", "curve", "loo", "closed form", "all", "final"]
    index: int = 0
    stop: int = 0
    share: float = 1.0

    @property
    def has_train_score(self) -> bool:
        return self.kind in ("fold", "curve", "all")


class SharedFit(Record):
    """One fit. It serves several candidates if they are one ensemble at different sizes, the largest last."""

    candidates: tuple[int, ...]
    estimators: Serialized[list[Any]]
    transformer_keys: tuple[str, ...] = ()  # a fingerprint of each step before the last
    is_whole: bool = False  # a pipeline is fitted as one step, by its own `fit`

    @property
    def prefixed_steps(self) -> list[tuple[str, Any]]:
        """The steps that are fitted."""
        largest = self.estimators.value[-1]
        return [("", largest)] if self.is_whole else prefixed_steps(largest)

    @property
    def steps(self) -> list[Any]:
        return [step for _, step in self.prefixed_steps]

    @property
    def is_constant(self) -> bool:
        return self.candidates == (CONSTANT,)

    def separated(self) -> Iterator["SharedFit"]:
        for index, estimator in zip(self.candidates, self.estimators.value, strict=True):
            yield self.replace(candidates=(index,), estimators=portable([estimator]))


class FitTask(Record):
    """Some fits on the same rows, which one process does in turn."""

    rows: FitRows
    fits: tuple[SharedFit, ...]


def share_fits(estimators: Mapping[int, Any], fit_params: Collection[str], *, across_sizes: bool) -> list[SharedFit]:
    """List the fits that these candidates need, with those that begin with the same steps side by side."""
    # Any other parameter may make a booster stop early, or go on from another model.
    across_sizes = across_sizes and all(base_name(name) == "sample_weight" for name in fit_params)
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for index, estimator in estimators.items():
        *transformers, (last_prefix, predictor) = prefixed_steps(estimator)
        size = size_parameter(predictor) if across_sizes else None
        predictor_key = fingerprint((last_prefix, clone(predictor).set_params(**{size: 1}))) if size else index
        keys = [fingerprint((prefix if fit_params else "", step)) for prefix, step in transformers]
        groups[tuple(keys), predictor_key].append(index)
    fits = []
    for (transformer_keys, _), members in groups.items():
        if len(members) > 1:
            members.sort(key=lambda index: size_of(steps_of(estimators[index])[-1]))
        fits.append(SharedFit(tuple(members), portable([estimators[index] for index in members]), transformer_keys))
    return sorted(fits, key=lambda fit: fit.transformer_keys)


def pack_tasks(wanted: Mapping[FitRows, Sequence[SharedFit]], cores: int, *, on_cluster: bool) -> Iterator[FitTask]:
    """Pack fits into tasks, which shrink towards the end so that all cores finish together.

    Locally, fits share steps by running in one process. On a cluster, a shared step is a task of its own.
    """
    remaining = sum(map(len, wanted.values()))
    unshared_size = min(math.ceil(remaining / (cores * _TASKS_PER_CORE)), _MAX_FITS_PER_TASK)
    steps_alike = None if on_cluster else 1
    for rows, fits in wanted.items():
        for first_steps, alike in groupby(fits, lambda fit: fit.transformer_keys[:steps_alike]):
            usual_size = _MAX_FITS_PER_TASK if first_steps and not on_cluster else unshared_size
            queue = tuple(alike)
            while queue:
                size = max(1, min(usual_size, remaining // cores))
                task = FitTask(rows, queue[:size])
                queue = queue[size:]
                remaining -= len(task.fits)
                yield task
