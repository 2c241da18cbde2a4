"""The way of splitting that the options ask for, checked before any row is read."""

import copy
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, TimeSeriesSplit, check_cv

from daskeval.errors import InputError
from daskeval.options.crossval import SPLITS, CrossvalSpec
from daskeval.options.declare import flag
from daskeval.record import Record
from daskeval.usercode.pickling import portable
from daskeval.usercode.serialized import Serialized

DEFAULT_FOLDS = 5
_DEFAULT_VALIDATION_SIZE = 0.3

# What each strategy takes beside --seed and --test-size. Another splitting option would have no effect, and is refused.
_OPTIONS_TAKEN = {
    "kfold": {"folds", "repeats", "no_shuffle"},
    "stratified": {"folds", "repeats", "no_shuffle", "group"},
    "group": {"folds", "repeats", "no_shuffle", "group"},
    "time": {"folds", "no_shuffle", "time", "gap", "horizon", "window"},
    "holdout": {"repeats", "no_shuffle", "group", "time", "gap", "validation_size"},
    "loo": {"no_shuffle", "group"},
    "hash": {"folds", "repeats", "group"},
    "column": {"no_shuffle", "group", "fold_column"},
    "splitter": {"no_shuffle", "group", "time", "gap"},
}
_IMPLIED_BY = {
    "fold_column": "column",
    "validation_size": "holdout",
    "time": "time",
    "group": "group",
    "horizon": "time",
    "window": "time",
}
_FOLD_STREAM = 1
_TEST_STREAM = 2
_SPLITMIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class SplitConfig(Record):
    """How rows are to be split. It holds no rows, and gives the same splits each time."""

    strategy: str  # one of `_OPTIONS_TAKEN`, or "each group" for LeaveOneGroupOut
    folds: int
    repeats: int
    seed: int
    shuffle: bool
    stratify: bool  # the test rows, and a holdout
    by_time: bool  # held-out rows come after the training rows
    gap: int
    validation_size: float
    test_size: float | None
    horizon: int | None = None
    window: int | None = None
    outer_folds: int | None = None
    outer_fold: int | None = None  # the one of those whose training rows are split, and whose others are the test rows
    splitter: Serialized[Any] | None = None
    # A listed splitter has fixed row numbers. A custom one is the user's own, and may look at the features.
    splitter_kind: Literal["sklearn", "listed", "custom"] | None = None

    @classmethod
    def of(cls, spec: CrossvalSpec, classify: bool) -> "SplitConfig":
        strategy = _strategy(spec, classify)
        splitter = _seeded_splitter(spec.split, spec.seed) if strategy == "splitter" else None
        _check_options_taken(strategy, spec)
        _check_options_needed(strategy, spec, classify)
        config = cls(
            strategy="each group" if strategy == "loo" and spec.group is not None else strategy,
            folds=spec.folds or DEFAULT_FOLDS,
            repeats=spec.repeats,
            seed=spec.seed,
            shuffle=not spec.no_shuffle,
            stratify=classify and strategy != "kfold",
            by_time=spec.time is not None,
            gap=spec.gap,
            validation_size=spec.validation_size or _DEFAULT_VALIDATION_SIZE,
            test_size=spec.test_size,
            horizon=spec.horizon,
            window=spec.window,
            outer_folds=spec.outer_folds,
        )
        if type(spec.split) is TimeSeriesSplit:
            config = config.replace(by_time=True, gap=max(spec.gap, spec.split.gap))
        if splitter is not None:
            config = config.replace(splitter=portable(splitter), splitter_kind=_splitter_kind(spec.split))
        if spec.outer_folds:
            config.outer()  # it refuses folds that cannot be nested
        return config

    def outer(self) -> "SplitConfig":
        """Return the way of making the outer folds. A way that has no number of folds becomes K of the same kind."""
        assert self.outer_folds is not None
        config = self.replace(folds=self.outer_folds, repeats=1)
        if self.has_given_folds:
            raise InputError("--outer-folds cannot make folds like your own. Use a named --split, or leave it out.")
        if self.splitter and hasattr(self.splitter.value, "n_splits"):
            splitter = copy.copy(self.splitter.value)
            splitter.n_splits = self.outer_folds
            return config.replace(splitter=portable(splitter))
        if self.strategy == "hash":  # a hash that no inner fold uses
            return config.replace(seed=self.seed + self.repeats, test_size=None)
        if self.strategy not in ("holdout", "loo", "each group", "splitter"):
            return config
        config = config.replace(splitter=None, splitter_kind=None)
        if self.by_time:
            return config.replace(strategy="time")
        return config.replace(strategy="stratified" if self.stratify else "kfold")

    @property
    def has_given_folds(self) -> bool:
        """Whether the user decided the folds, by a rule that we do not know."""
        return self.strategy == "column" or self.splitter_kind in ("listed", "custom")

    @property
    def shuffled(self) -> bool | None:
        """Whether the folds are drawn at random. None where that is unknown, or makes no difference."""
        if self.has_given_folds or self.strategy in ("loo", "each group"):
            return None
        if self.splitter is not None:
            splitter = self.splitter.value
            return bool(getattr(splitter, "shuffle", hasattr(splitter, "random_state")))
        return self.shuffle and not self.by_time

    def hashed_folds(self, keys: np.ndarray, repeat: int) -> np.ndarray:
        """Return each row's fold under `hash`, from its key alone. Test rows get the number of folds."""
        fold = (_uniform(keys, self.seed + repeat, _FOLD_STREAM) * self.folds).astype(np.int32)
        if self.test_size:
            fold[_uniform(keys, self.seed, _TEST_STREAM) < self.test_size] = self.folds
        return fold


def _strategy(spec: CrossvalSpec, classify: bool) -> str:
    if isinstance(spec.split, str):
        return spec.split
    if spec.split is not None:
        return "loo" if type(spec.split) is LeaveOneOut else "splitter"
    for name, implied in _IMPLIED_BY.items():
        if getattr(spec, name) is not None:
            return implied
    return "stratified" if classify else "kfold"


def _check_options_taken(strategy: str, spec: CrossvalSpec) -> None:
    not_taken = set().union(*_OPTIONS_TAKEN.values()) - _OPTIONS_TAKEN[strategy]
    for name in sorted(not_taken & spec.given().keys()):
        chosen = {"column": "--fold-column", "splitter": "a splitter"}.get(strategy, f"--split {strategy}")
        others = ", ".join(split for split in SPLITS if name in _OPTIONS_TAKEN[split])
        remedy = f"Leave it out, or use one of the splits {others}." if others else "Leave one of them out."
        raise InputError(f"{flag(name)} does not go with {chosen}. {remedy}")


def _check_options_needed(strategy: str, spec: CrossvalSpec, classify: bool) -> None:
    if (spec.horizon or spec.window) and spec.time is None:
        raise InputError("--horizon and --window count distinct times. Name their column with --time.")
    if strategy in ("group", "time") and getattr(spec, strategy) is None:
        raise InputError(f"--split {strategy} needs a column. Name it with --{strategy}.")
    if strategy == "stratified" and not classify:
        raise InputError("--split stratified is for classifiers of one label. Otherwise use kfold.")
    if spec.gap and spec.time is None:
        raise InputError("--gap counts distinct times. Name their column with --time.")
    if spec.group is not None and spec.time is not None:
        raise InputError("Rows are held out by --group or by --time, not by both. Leave one of them out.")
    if spec.repeats > 1 and (spec.no_shuffle or spec.time is not None):
        raise InputError("--repeats needs shuffled rows, or every repeat would be the same. Leave it out.")


def _seeded_splitter(given: Any, seed: int) -> Any:
    """Copy a splitter and seed it. A lost worker's splits are made again, so nothing may be left to chance."""
    if not hasattr(given, "split") and not isinstance(given, Iterable):
        raise InputError(
            f"--split takes a name or a scikit-learn splitter, not {given!r:.60}. For a count use --folds."
        )
    splitter = copy.deepcopy(check_cv(given))
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = seed
    return splitter


def _splitter_kind(given: Any) -> Literal["sklearn", "listed", "custom"]:
    if type(given) is PredefinedSplit or not hasattr(given, "split"):
        return "listed"
    return "sklearn" if type(given).__module__.startswith("sklearn.") else "custom"


def _uniform(keys: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """Hash each key to a number in [0, 1)."""
    salt = np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)
    bits = keys.view(np.uint64) + salt
    for shift, factor in _SPLITMIX_ROUNDS:
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53  # the top 53 bits
