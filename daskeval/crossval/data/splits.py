"""Which rows train and which are held out. scikit-learn's splitters do the cutting."""

import copy
import hashlib
import math
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from msgspec import field
from sklearn import model_selection
from sklearn.utils import _safe_indexing

from daskeval.crossval.data.folding import Folding
from daskeval.crossval.data.rows import Rows
from daskeval.errors import InputError, RunError
from daskeval.record import Record

Place = tuple[int, int]  # a split's repeat and fold


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Census(Record):
    """What the rows and their splits are like."""

    rows: int
    dropped: int
    test_rows: int
    places: list[Place]  # none under leave-one-out
    digest: str
    notes: list[str] = field(default_factory=list)
    classes: list[str] | None = None
    class_values: np.ndarray | None = None
    largest_class_share: float | None = None

    @property
    def curve_folds(self) -> int:
        """Under leave-one-out, a learning curve makes a few folds of its own."""
        return len(self.places) or min(5, self.rows - self.test_rows)

    def check_digest(self, expected: str) -> None:
        if self.digest != expected:
            raise RunError("Two workers split the rows differently. Give the splitter a fixed random_state.")


class Splits(Record):
    final: Split  # the rows that the search may see, and the test rows
    folds: list[Split]  # none under leave-one-out, where they are made as they are needed
    census: Census

    def leaving_out(self, index: int) -> Split:
        return Split(np.delete(self.final.train, index), self.final.train[index : index + 1])


def split_rows(rows: Rows, folding: Folding) -> Splits:
    everything = np.arange(len(rows), dtype=np.int32 if len(rows) < 2**31 else np.int64)
    if rows.time is not None:
        everything = everything[np.argsort(rows.time, kind="stable")]
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            final = _set_test_aside(rows, everything, folding)
            folds = list(_folds(rows, final.train, folding))
    except InputError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"These {len(rows):,} rows cannot be split as asked: {error}") from None
    if len(final.train) < 2 or (not folds and folding.kind != "loo"):
        raise InputError(f"These {len(rows):,} rows give no folds. Give more rows, or split them in another way.")
    for split in [*folds, final] if folding.test_size else folds:
        check_sides(*(len(index) if rows.weight is None else rows.weight[index].sum() for index in split))
        if rows.group is not None and _may_ignore_groups(folding) and _share_a_group(rows.group, split):
            raise InputError("This split puts rows of one --group in different folds. Split by group, or leave it out.")
    return Splits(final, folds, _census(rows, final, folds, [str(warning.message) for warning in caught]))


def _census(rows: Rows, final: Split, folds: list[Split], notes: list[str]) -> Census:
    digest = hashlib.sha1()
    for index in chain(final, *folds):
        digest.update(np.ascontiguousarray(index).data)
        digest.update(b"|")
    sizes = np.bincount(rows.label[final.train], rows.weight_of(final.train)) if rows.classes else None
    return Census(
        rows=len(rows),
        dropped=rows.dropped,
        test_rows=len(final.test),
        places=list(_places(folds, len(rows))),
        digest=digest.hexdigest(),
        notes=list(dict.fromkeys(notes)),
        classes=rows.classes,
        class_values=rows.class_values,
        largest_class_share=None if sizes is None else float(sizes.max() / sizes.sum()),
    )


def _places(folds: list[Split], rows: int) -> Iterator[Place]:
    """A repeat ends when a row would be held out for the second time."""
    repeat, fold, seen = 0, 0, np.zeros(rows, bool)
    for split in folds:
        if seen[split.test].any():
            repeat, fold, seen[:] = repeat + 1, 0, False
        seen[split.test] = True
        yield repeat, fold
        fold += 1


def check_sides(train: float, test: float) -> None:
    if not (train and test):
        raise InputError(
            f"A split has no rows to {'validate' if train else 'train'} on, or only rows of weight 0. "
            "Use fewer --folds, a smaller --gap or more rows."
        )


def _set_test_aside(rows: Rows, index: np.ndarray, folding: Folding) -> Split:
    if not folding.test_size:
        return Split(index, index[:0])
    if folding.kind == "hash":
        is_test = folding.hashed_folds(rows.identity, 0) == folding.folds
        return Split(index[~is_test], index[is_test])
    cut = next(_cuts(rows, index, folding.test_size, 1, folding))
    return cut if rows.time is not None else Split(np.sort(cut.train), np.sort(cut.test))


def _cuts(rows: Rows, index: np.ndarray, share: float, count: int, folding: Folding) -> Iterator[Split]:
    """Hold out a share: the latest times, whole groups, a like share of each class, or any rows."""
    if rows.time is not None:
        moment = _ranks(rows.time[index])
        first = max(moment[len(index) - math.ceil(share * len(index))], 1)
        return iter([Split(index[moment < first - folding.gap], index[moment >= first])])
    if not folding.shuffle:
        is_held = _last(rows, index, share, folding)
        return iter([Split(index[~is_held], index[is_held])])
    kind = model_selection.StratifiedShuffleSplit if folding.stratify else model_selection.ShuffleSplit
    kind = kind if rows.group is None else model_selection.GroupShuffleSplit
    return _by(kind(count, test_size=share, random_state=folding.seed), rows, index)


def _last(rows: Rows, index: np.ndarray, share: float, folding: Folding) -> np.ndarray:
    if rows.group is not None:
        group = _ranks(rows.group[index])
        return group > group.max() - math.ceil(share * (group.max() + 1))
    stratum = rows.label[index] if folding.stratify else np.zeros(len(index), int)
    order, counts = np.argsort(stratum, kind="stable"), np.bincount(stratum)
    from_end = np.empty(len(index), int)
    from_end[order] = np.cumsum(counts)[stratum[order]] - np.arange(len(index))
    return from_end <= np.ceil(share * counts)[stratum]


def _folds(rows: Rows, index: np.ndarray, folding: Folding) -> Iterable[Split]:
    match folding.kind:
        case "loo":
            return []
        case "holdout":
            return _cuts(rows, index, folding.validation_size, folding.repeats, folding)
        case "time" if rows.time is not None:
            return _time_folds(_ranks(rows.time[index]), index, folding)
        case "hash":
            hashed = (folding.hashed_folds(rows.identity[index], repeat) for repeat in range(folding.repeats))
            return (Split(index[fold != k], index[fold == k]) for fold in hashed for k in range(folding.folds))
        case "column" if rows.fold is not None:
            pairs = model_selection.PredefinedSplit(rows.fold[index]).split()
            return (Split(index[train], index[test]) for train, test in pairs)
        case "each group":
            return _by(model_selection.LeaveOneGroupOut(), rows, index)
        case "splitter" if folding.splitter and folding.lists_rows:
            return _listed(folding.splitter.open(), rows, index)
        case "splitter" if folding.splitter:
            features = None if rows.features is None else _safe_indexing(rows.features, index)
            return _by(copy.deepcopy(folding.splitter.open()), rows, index, features)
    return _k_folds(rows, index, folding)


def _k_folds(rows: Rows, index: np.ndarray, folding: Folding) -> Iterator[Split]:
    units, count = ("rows", len(index)) if rows.group is None else ("groups", len(np.unique(rows.group[index])))
    if count < folding.folds:
        raise InputError(f"{count:,} {units} are too few for {folding.folds} folds. Use fewer --folds.")
    if folding.kind == "stratified":
        kind = model_selection.StratifiedKFold if rows.group is None else model_selection.StratifiedGroupKFold
    else:
        kind = model_selection.KFold if rows.group is None else model_selection.GroupKFold
    # One generator serves all repeats, as in RepeatedKFold.
    random = np.random.RandomState(folding.seed) if folding.shuffle else None
    for _ in range(folding.repeats):
        yield from _by(kind(folding.folds, shuffle=folding.shuffle, random_state=random), rows, index)


def _time_folds(moment: np.ndarray, index: np.ndarray, folding: Folding) -> Iterator[Split]:
    count = int(moment[-1]) + 1
    if count - folding.gap - count // (folding.folds + 1) * folding.folds <= 0 or count <= folding.folds:
        raise InputError(
            f"{count:,} distinct times are too few for {folding.folds} folds with a gap of {folding.gap}. "
            "Use fewer --folds or a smaller --gap."
        )
    for train, test in model_selection.TimeSeriesSplit(folding.folds, gap=folding.gap).split(np.empty((count, 0))):
        end, start, stop = np.searchsorted(moment, [train[-1] + 1, test[0], test[-1] + 1])
        yield Split(index[:end], index[start:stop])


def _by(splitter: Any, rows: Rows, index: np.ndarray, features: Any = None) -> Iterator[Split]:
    features = np.empty((len(index), 0)) if features is None else features
    group = None if rows.group is None else rows.group[index]
    for train, test in splitter.split(features, rows.target(index), group):
        yield Split(index[train], index[test])


def _listed(splitter: Any, rows: Rows, index: np.ndarray) -> Iterator[Split]:
    """Its numbers are places among all rows read, of which some may since have been dropped, set aside or sorted."""
    place = np.full(rows.pack_starts[-1], -1, index.dtype)
    place[rows.number[index]] = index
    for pair in splitter.split():
        yield Split(*(own[own >= 0] for own in (place[side] for side in pair)))


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _may_ignore_groups(folding: Folding) -> bool:
    """A user's own splitter may have another use for groups than keeping them whole."""
    return folding.kind == "column" or (folding.splitter is not None and not folding.has_own_splitter)


def _share_a_group(group: np.ndarray, split: Split) -> bool:
    return bool(np.isin(group[split.test], group[split.train]).any())
