"""The manner of splitting that the options ask for, checked before any row is read."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, check_cv

from daskeval.crossval.models.parcel import Parcel
from daskeval.errors import InputError
from daskeval.options.crossval import SPLITS, CrossvalSpec
from daskeval.options.declare import flag
from daskeval.record import Record

# Beside --seed and --test-size. Any other splitting option would have no effect, which is refused.
_TAKES = {
    "kfold": {"folds", "repeats", "no_shuffle"},
    "stratified": {"folds", "repeats", "no_shuffle", "group"},
    "group": {"folds", "repeats", "no_shuffle", "group"},
    "time": {"folds", "no_shuffle", "time", "gap"},
    "holdout": {"repeats", "no_shuffle", "group", "time", "gap", "validation_size"},
    "loo": {"no_shuffle", "group"},
    "hash": {"folds", "repeats", "group"},
    "column": {"no_shuffle", "group", "fold_column"},
    "splitter": {"no_shuffle", "group", "time", "gap"},
}
_IMPLIED_BY = {"fold_column": "column", "validation_size": "holdout", "time": "time", "group": "group"}


class Folding(Record):
    kind: str
    folds: int = 5
    repeats: int = 1
    seed: int = 0
    shuffle: bool = True
    stratify: bool = False  # of the test rows, and of a holdout
    gap: int = 0
    validation_size: float = 0.3
    test_size: float | None = None
    splitter: Parcel[Any] | None = None
    lists_rows: bool = False  # the splitter's folds are fixed row numbers

    @classmethod
    def of(cls, spec: CrossvalSpec, classify: bool) -> "Folding":
        given = spec.given()
        kind, splitter, folds = spec.split, None, spec.folds or 5
        if kind is None:
            implied = (_IMPLIED_BY[name] for name in _IMPLIED_BY if name in given)
            kind = next(implied, "stratified" if classify else "kfold")
        elif type(kind) is LeaveOneOut:
            kind = "loo"
        elif not isinstance(kind, str):
            kind, splitter = "splitter", Parcel(_seeded_splitter(kind, spec.seed))
        for name in sorted((set().union(*_TAKES.values()) - _TAKES[kind]) & given.keys()):
            manner = {"column": "--fold-column", "splitter": "a splitter"}.get(kind, f"--split {kind}")
            others = ", ".join(split for split in SPLITS if name in _TAKES[split])
            remedy = f"Leave it out, or use one of the splits {others}." if others else "Leave one of them out."
            raise InputError(f"{flag(name)} does not go with {manner}. {remedy}")
        _check_needs(kind, spec, classify)
        return cls(
            kind="each group" if kind == "loo" and spec.group is not None else kind,
            folds=folds,
            repeats=spec.repeats,
            seed=spec.seed,
            shuffle=not spec.no_shuffle,
            stratify=classify and kind != "kfold",
            gap=spec.gap,
            validation_size=spec.validation_size or 0.3,
            test_size=spec.test_size,
            splitter=splitter,
            lists_rows=kind == "splitter" and (type(spec.split) is PredefinedSplit or not hasattr(spec.split, "split")),
        )

    @property
    def has_own_splitter(self) -> bool:
        return self.splitter is not None and not type(self.splitter.open()).__module__.startswith("sklearn.")

    def hashed_folds(self, identity: np.ndarray, repeat: int) -> np.ndarray:
        """Each row's fold under `hash`, from its identity alone. Test rows get the number of folds."""
        fold = (_uniform(identity, self.seed + repeat, 1) * self.folds).astype(np.int32)
        if self.test_size:
            fold[_uniform(identity, self.seed, 2) < self.test_size] = self.folds
        return fold


def _check_needs(kind: str, spec: CrossvalSpec, classify: bool) -> None:
    if kind in ("group", "time") and getattr(spec, kind) is None:
        raise InputError(f"--split {kind} needs a column. Name it with --{kind}.")
    if kind == "stratified" and not classify:
        raise InputError("--split stratified is for classifiers. For a regressor use kfold.")
    if spec.gap and spec.time is None:
        raise InputError("--gap counts distinct times. Name their column with --time.")
    if spec.group is not None and spec.time is not None:
        raise InputError("Rows are held out by --group or by --time, not by both. Leave one of them out.")
    if spec.repeats > 1 and (spec.no_shuffle or spec.time is not None):
        raise InputError("--repeats needs shuffled rows, or every repeat would be the same. Leave it out.")


def _seeded_splitter(given: Any, seed: int) -> Any:
    """Every worker splits for itself, so a splitter may not leave anything to chance."""
    if not hasattr(given, "split") and not isinstance(given, Iterable):
        raise InputError(
            f"--split takes a name or a scikit-learn splitter, not {given!r:.60}. For a count use --folds."
        )
    splitter = copy.deepcopy(check_cv(given))
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    return splitter


def _uniform(identity: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """A number in [0, 1) for each identity."""
    salt = np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)
    bits = identity.view(np.uint64) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's mixing
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53
