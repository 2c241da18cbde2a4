"""Cuts rows into folds, by each of the strategies. scikit-learn's splitters do the cutting.

Throughout, `rows` are positions in the `TrainingData`, in order of time if it has times.
"""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from daskeval.crossval.data.features import take_rows
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.training import TrainingData
from daskeval.errors import InputError


class Split(NamedTuple):
    """The rows that one fit trains on, and those that it is scored on."""

    train: np.ndarray
    test: np.ndarray


def make_folds(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Iterable[Split]:
    """Cut the rows as the strategy says. Leave-one-out's folds are too many to list, and are made when needed."""
    match config.strategy:
        case "loo":
            return []
        case "holdout":
            return holdouts(data, rows, config, config.validation_size, config.repeats)
        case "time":
            return _time_folds(data, rows, config)
        case "hash":
            return _hash_folds(data, rows, config)
        case "column" if data.fold is not None:
            return _split_by(model_selection.PredefinedSplit(data.fold[rows]), data, rows)
        case "each group":
            return _split_by(model_selection.LeaveOneGroupOut(), data, rows)
        case "splitter":
            return (_with_gap(data, split, config.gap) for split in _splitter_folds(data, rows, config))
    return _k_folds(data, rows, config)


def holdouts(data: TrainingData, rows: np.ndarray, config: SplitConfig, share: float, count: int) -> Iterable[Split]:
    """Hold out a share, `count` times: the latest times, whole groups, a like share of each class, or any rows."""
    if config.by_time:
        time = _time_ranks(data, rows)
        first_held_out = max(time[len(rows) - math.ceil(share * len(rows))], 1)
        return [Split(rows[time < first_held_out - config.gap], rows[time >= first_held_out])]
    if not config.shuffle:
        is_held_out = _last_share(data, rows, share, config.stratify)
        return [Split(rows[~is_held_out], rows[is_held_out])]
    if data.group is not None:
        kind = model_selection.GroupShuffleSplit
    elif config.stratify:
        kind = model_selection.StratifiedShuffleSplit
    else:
        kind = model_selection.ShuffleSplit
    return _split_by(kind(count, test_size=share, random_state=config.seed), data, rows)


def split_off(data: TrainingData, rows: np.ndarray, share: float, config: SplitConfig) -> Split:
    """Split an evaluation set off a fold's training rows, in the way that the folds were split."""
    [split] = holdouts(data, rows, config.replace(shuffle=config.shuffled is not False), share, count=1)
    if not len(split.train) or not len(split.test):
        raise InputError("A fold has too few training rows, times or groups for --early-stopping. Use a smaller --gap.")
    return split if config.by_time else Split(np.sort(split.train), np.sort(split.test))


def _last_share(data: TrainingData, rows: np.ndarray, share: float, stratify: bool) -> np.ndarray:
    """Mark the last groups, or the last rows of each class, or the last rows."""
    if data.group is not None:
        group = _dense_ranks(data.group[rows])
        groups = group.max() + 1
        return group >= groups - math.ceil(share * groups)
    stratum = data.label[rows] if stratify else np.zeros(len(rows), int)
    order = np.argsort(stratum, kind="stable")
    counts = np.bincount(stratum)
    from_end = np.empty(len(rows), int)
    from_end[order] = np.cumsum(counts)[stratum[order]] - np.arange(len(rows))
    return from_end <= np.ceil(share * counts)[stratum]


def _k_folds(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Iterator[Split]:
    stratified = config.strategy == "stratified"
    if data.group is None:
        _check_enough(len(rows), "rows", config.folds)
        kind = model_selection.StratifiedKFold if stratified else model_selection.KFold
    else:
        _check_enough(len(np.unique(data.group[rows])), "groups", config.folds)
        kind = model_selection.StratifiedGroupKFold if stratified else model_selection.GroupKFold
    # One generator serves all repeats, as in RepeatedKFold.
    random = np.random.RandomState(config.seed) if config.shuffle else None
    for _ in range(config.repeats):
        yield from _split_by(kind(config.folds, shuffle=config.shuffle, random_state=random), data, rows)


def _check_enough(count: int, units: str, folds: int) -> None:
    if count < folds:
        raise InputError(f"{count:,} {units} are too few for {folds} folds. Use fewer --folds.")


def _hash_folds(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Iterator[Split]:
    for repeat in range(config.repeats):
        fold_of_row = config.hashed_folds(data.hash_key[rows], repeat)
        for fold in range(config.folds):
            yield Split(rows[fold_of_row != fold], rows[fold_of_row == fold])


def _time_folds(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Iterator[Split]:
    time = _time_ranks(data, rows)
    times = int(time[-1]) + 1
    horizon = config.horizon or max(times // (config.folds + 1), 1)
    if times <= horizon * config.folds + config.gap:
        is_cut_by_window = config.outer_fold is not None and times == config.window
        remedy = "An outer fold has only its --window. Widen that, or use" if is_cut_by_window else "Use"
        raise InputError(
            f"{times:,} distinct times are too few for {config.folds} folds of {horizon:,} with a gap of {config.gap}. "
            f"{remedy} fewer --folds, or a smaller --horizon or --gap."
        )
    splitter = model_selection.TimeSeriesSplit(
        config.folds, max_train_size=config.window, test_size=horizon, gap=config.gap
    )
    for split in splitter.split(np.empty((times, 0))):
        train, test = (rows[slice(*np.searchsorted(time, [side[0], side[-1] + 1]))] for side in split)
        yield Split(train, test)


def _splitter_folds(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Iterator[Split]:
    assert config.splitter is not None
    if config.splitter_kind == "listed":
        return _listed_folds(config.splitter.value, data, rows)
    splitter = copy.deepcopy(config.splitter.value)  # splitting may advance its generator
    if config.splitter_kind == "custom":
        return _split_by(splitter, data, rows, take_rows(data.features, rows))
    if data.time is not None:
        return _split_times_by(splitter, data, rows)
    return _split_by(splitter, data, rows)


def _split_by(splitter: Any, data: TrainingData, rows: np.ndarray, features: Any = None) -> Iterator[Split]:
    if features is None:
        features = np.empty((len(rows), 0))
    groups = None if data.group is None or type(splitter) is model_selection.PredefinedSplit else data.group[rows]
    for train, test in splitter.split(features, data.target(rows), groups):
        yield Split(rows[train], rows[test])


def _split_times_by(splitter: Any, data: TrainingData, rows: np.ndarray) -> Iterator[Split]:
    """Split the first row of each time, and let the other rows of that time follow it."""
    time = _time_ranks(data, rows)
    firsts = rows[np.unique(time, return_index=True)[1]]
    first_of_row = firsts[time]
    for split in _split_by(splitter, data, firsts):
        yield Split(rows[np.isin(first_of_row, split.train)], rows[np.isin(first_of_row, split.test)])


def _listed_folds(splitter: Any, data: TrainingData, rows: np.ndarray) -> Iterator[Split]:
    """Translate a splitter's numbers, which count all rows read, into positions among those that were not dropped."""
    position = np.full(data.rows_read, -1, rows.dtype)
    position[data.row_number[rows]] = rows
    for listed_train, listed_test in splitter.split():
        train = position[listed_train]
        test = position[listed_test]
        yield Split(train[train >= 0], test[test >= 0])


def _with_gap(data: TrainingData, split: Split, gap: int) -> Split:
    """Leave out the training rows of the `gap` times before the first held-out one."""
    if not gap or data.time is None or not len(split.test):
        return split
    times_before = data.time[split.test].min() - data.time[split.train]
    is_in_gap = (times_before > 0) & (times_before <= gap)
    return Split(split.train[~is_in_gap], split.test)


def _time_ranks(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Number the rows' distinct times. Without a time column, each row is later than the one before."""
    return np.arange(len(rows)) if data.time is None else _dense_ranks(data.time[rows])


def _dense_ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
