"""Sets the test rows aside, cuts the others into folds, and checks that nothing leaks between the sides."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from msgspec import field

from daskeval.crossval.data.folds import Split, holdouts, make_folds
from daskeval.crossval.data.split_config import DEFAULT_FOLDS, SplitConfig
from daskeval.crossval.data.training import TrainingData
from daskeval.errors import InputError, RunError
from daskeval.execution import total_size
from daskeval.execution.host import recorded_warnings
from daskeval.record import Record


class SplitId(NamedTuple):
    """Names one split of a search."""

    repeat: int
    fold: int


class SplitInfo(Record):
    """What the rows and their splits are like. Unlike them, it is small enough to send to the caller."""

    rows: int
    dropped: int
    test_rows: int
    split_ids: list[SplitId]  # none under leave-one-out
    digest: str
    variance_ratio: float  # see `variance_ratio`
    held_out_rows: float  # in a mean split
    held_out_ratio: float  # those, over the rows that it trains on
    notes: list[str] = field(default_factory=list)
    classes: list[str] | None = None
    class_values: np.ndarray | None = None
    largest_class_share: float | None = None

    @property
    def is_leave_one_out(self) -> bool:
        return not self.split_ids

    @property
    def folds(self) -> int:
        if self.is_leave_one_out:
            return self.rows - self.test_rows
        return max(split.fold for split in self.split_ids) + 1

    @property
    def repeats(self) -> int:
        return 1 if self.is_leave_one_out else self.split_ids[-1].repeat + 1

    @property
    def curve_folds(self) -> int:
        """The folds of a learning curve. Under leave-one-out, it makes a few of its own."""
        return min(DEFAULT_FOLDS, self.folds) if self.is_leave_one_out else len(self.split_ids)

    def check_digest(self, expected: str) -> None:
        if self.digest != expected:
            raise RunError("The rows were split again, and differently. Give the splitter a fixed random_state.")


class Splits(Record):
    """All splits of a search."""

    final: Split  # the rows that the winner is refitted on, and the test rows
    folds: list[Split]  # none under leave-one-out
    info: SplitInfo

    @classmethod
    def as_given(cls, data: TrainingData, pairs: Iterable[tuple[Any, Any]]) -> "Splits":
        """Take a splitter's pairs of row numbers, or of masks, whatever they hold."""
        rows = _all_rows(data)
        folds = [Split(rows[train,].ravel(), rows[test,].ravel()) for train, test in pairs]  # a side may be a tuple
        final = Split(rows, rows[:0])
        return cls(final, folds, _describe(data, final, folds, notes=[]))

    def __sizeof__(self) -> int:
        return total_size(*chain(self.final, *self.folds))


def _all_rows(data: TrainingData) -> np.ndarray:
    return np.arange(len(data), dtype=np.int32 if len(data) < 2**31 else np.int64)


def make_splits(data: TrainingData, config: SplitConfig) -> Splits:
    rows = _all_rows(data)
    if data.time is not None:
        rows = rows[np.argsort(data.time, kind="stable")]
    is_inner = config.outer_fold is not None
    takes_whole_folds = bool(config.test_size) and _tests_on_whole_folds(data, config) and not is_inner
    try:
        with recorded_warnings() as warned:
            final = Split(rows, rows[:0]) if takes_whole_folds else _set_test_rows_aside(data, rows, config)
            folds = list(make_folds(data, final.train, config))
    except InputError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"These {len(data):,} rows cannot be split as asked: {error}") from None
    if len(final.train) < 2 or (not folds and config.strategy != "loo"):
        raise InputError(f"These {len(data):,} rows give no folds. Give more rows, or split them in another way.")

    notes = list(dict.fromkeys(map(str, warned)))
    if config.test_size and takes_whole_folds:
        given_folds = len(folds)
        final, folds = _set_folds_aside(rows, folds, config.test_size)
        notes.append(
            f"The test rows are whole folds: {given_folds - len(folds)} of the {given_folds}, "
            f"with {len(final.test) / len(rows):.0%} of the rows."
        )
    for split in [*folds, final] if config.test_size or is_inner else folds:
        check_both_sides(_total_weight(data, split.train), _total_weight(data, split.test))
        _check_no_leak(data, split, config)
    info = _describe(data, final, folds, notes)
    return Splits(final, folds, info.replace(rows=sum(map(len, final))) if is_inner else info)


def _tests_on_whole_folds(data: TrainingData, config: SplitConfig) -> bool:
    """Tell whether the folds may keep related rows together in a way that no other cut of the rows would."""
    if config.has_given_folds:
        return True
    is_by_position = not config.shuffled and not config.by_time and data.group is None
    return config.strategy == "splitter" and is_by_position


def _set_test_rows_aside(data: TrainingData, rows: np.ndarray, config: SplitConfig) -> Split:
    if config.outer_fold is not None:
        searched = make_splits(data, config.replace(outer_fold=None)).final.train if config.test_size else rows
        return next(islice(make_folds(data, searched, config.outer()), config.outer_fold, None))
    if not config.test_size:
        return Split(rows, rows[:0])
    if config.strategy == "hash":
        is_test = config.hashed_folds(data.hash_key, 0) == config.folds
        return Split(rows[~is_test], rows[is_test])
    [split] = holdouts(data, rows, config, config.test_size, count=1)
    return split if config.by_time else Split(np.sort(split.train), np.sort(split.test))


def _set_folds_aside(rows: np.ndarray, folds: list[Split], share: float) -> tuple[Split, list[Split]]:
    """Take as many of the last folds as come closest to a share of the rows, and return their split and the others.

    The winner is refitted only on rows that each of those folds trains on, so whatever they keep apart stays apart.
    """
    is_test = np.zeros(len(rows), bool)
    may_train = np.ones(len(rows), bool)
    remaining = list(folds)
    while remaining:
        taken = np.count_nonzero(is_test)
        added = np.count_nonzero(~is_test[remaining[-1].test])
        if taken and taken + added / 2 >= share * len(rows):
            break
        split = remaining.pop()
        is_test[split.test] = True
        may_train &= np.bincount(split.train, minlength=len(rows)) > 0

    remaining = [Split(train[~is_test[train]], test[~is_test[test]]) for train, test in remaining]
    remaining = [split for split in remaining if len(split.test)]
    final = Split(rows[may_train[rows] & ~is_test[rows]], rows[is_test[rows]])
    if not remaining or not all(len(split.train) for split in [*remaining, final]):
        raise InputError(
            f"With folds of your own, the test rows are whole folds, and these {len(folds)} are too few for that. "
            "Give more folds, or lower or leave out --test-size."
        )
    return final, remaining


def _check_no_leak(data: TrainingData, split: Split, config: SplitConfig) -> None:
    if _is_on_both_sides(data.query, split):
        raise InputError(
            "This split puts rows of one --query in different folds. Split by query, or by a --group or --time that is "
            "the same in all of a query's rows."
        )
    # A custom splitter may have another use for groups than keeping them whole.
    may_ignore_groups = config.strategy in ("column", "splitter") and config.splitter_kind != "custom"
    if may_ignore_groups and _is_on_both_sides(data.group, split):
        raise InputError("This split puts rows of one group in different folds. Split by group, or leave out --group.")
    if config.has_given_folds and _is_on_both_sides(data.time, split):
        raise InputError(
            "This split trains on some rows of a time, and holds out others. "
            "Keep the rows of each time together, or leave out --time."
        )


def _is_on_both_sides(values: np.ndarray | None, split: Split) -> bool:
    return values is not None and bool(np.isin(values[split.test], values[split.train]).any())


def _total_weight(data: TrainingData, rows: np.ndarray) -> float:
    return len(rows) if data.weight is None else data.weight[rows].sum()


def check_both_sides(train: float, test: float) -> None:
    """Refuse a split unless both of these amounts of rows are above 0."""
    if not (train and test):
        raise InputError(
            f"A split has no rows to {'validate' if train else 'train'} on, or only rows of weight 0. "
            "Use fewer --folds, a smaller --gap or more rows."
        )


def _describe(data: TrainingData, final: Split, folds: list[Split], notes: list[str]) -> SplitInfo:
    digest = hashlib.sha1()
    for rows in chain(final, *folds):
        digest.update(np.ascontiguousarray(rows).data)
        digest.update(b"|")
    largest_class_share = None
    if data.class_values is not None:
        class_weights = np.bincount(data.label[final.train], data.weight_of(final.train))
        largest_class_share = float(class_weights.max() / class_weights.sum())
    split_ids = list(_split_ids(folds, len(data)))
    holds_rows_out_again = bool(split_ids) and split_ids[-1].repeat > 0
    held_out = sum(len(split.test) for split in folds)
    trained_on = sum(len(split.train) for split in folds)
    return SplitInfo(
        rows=len(data),
        dropped=data.dropped,
        test_rows=len(final.test),
        split_ids=split_ids,
        digest=digest.hexdigest(),
        variance_ratio=variance_ratio(folds, len(data)) if holds_rows_out_again else 1 / max(len(folds), 1),
        held_out_rows=held_out / max(len(folds), 1),
        held_out_ratio=held_out / max(trained_on, 1),
        notes=notes,
        classes=data.classes,
        class_values=data.class_values,
        largest_class_share=largest_class_share,
    )


def variance_ratio(folds: list[Split], rows: int) -> float:
    """Return the variance of the folds' mean score, over that of one fold's, if each row adds independent noise.

    It is 1 / folds if they share no held-out row. Holding the same rows out again does not lower it.
    """
    weight_in_mean = np.zeros(rows)
    for split in folds:
        weight_in_mean[split.test] += 1 / len(split.test) / len(folds)
    one_fold = np.mean([1 / len(split.test) for split in folds])
    return float(np.square(weight_in_mean).sum() / one_fold)


def _split_ids(folds: list[Split], rows: int) -> Iterator[SplitId]:
    """Number the splits. A repeat ends when a row would be held out for the second time."""
    repeat = fold = 0
    was_held_out = np.zeros(rows, bool)
    for split in folds:
        if was_held_out[split.test].any():
            repeat += 1
            fold = 0
            was_held_out[:] = False
        was_held_out[split.test] = True
        yield SplitId(repeat, fold)
        fold += 1
