"""The options of `cv`."""

from dataclasses import dataclass
from typing import Any

from daskeval.errors import InputError, suggestion
from daskeval.options.declare import flag, option
from daskeval.options.table import TableSpec

SPLITS = ("kfold", "stratified", "group", "time", "holdout", "loo", "hash")


@dataclass(frozen=True, kw_only=True)
class CrossvalSpec(TableSpec):
    estimator: tuple[Any, ...] = option(
        "A dotted path to a class, or to a function that returns an estimator or a dict of them. Repeated: a pipeline.",
        "PATH",
        kind=object,
        repeated=True,
    )
    param: tuple[Any, ...] = option("A parameter and the values to try.", "NAME=V[,V...]", kind=object, repeated=True)
    candidates: int | None = option("Try this many random candidates of the grid.", "N", kind=int, minimum=1)
    fit_params: tuple[Any, ...] = option(
        "A keyword for the last step's fit, or with STEP__ in front for another's.",
        "NAME=V",
        kind=object,
        repeated=True,
    )
    early_stopping: float | None = option(
        "The share of each fold's training rows that a booster stops on.", "F", kind=float
    )
    feature: tuple[str, ...] = option(
        "A feature. Default: every column that no other option names.", "COL", repeated=True
    )
    exclude: tuple[str, ...] = option("A column that is not a feature.", "COL", repeated=True)
    categorical: tuple[str, ...] = option("A feature to pass on as a pandas category.", "COL", repeated=True)
    query: str | None = option("The user or query whose rows are ranked against each other, and never split.", "COL")
    split: Any = option(
        "How rows are held out. Default: stratified for a classifier, else kfold, or as --group or --time implies.",
        "|".join(SPLITS),
        kind=object,
    )
    folds: int | None = option("The number of folds. Default: 5.", "K", kind=int, minimum=2)
    outer_folds: int | None = option(
        "Also repeat the whole search in this many outer folds, to score its choice.", "K", kind=int, minimum=2
    )
    repeats: int = option("Split this many times, shuffling anew.", "R", default=1, kind=int, minimum=1)
    seed: int = option(
        "Seeds the splits, and estimators that have no random_state.", "S", default=0, kind=int, minimum=0
    )
    no_shuffle: bool = option("Cut the rows in their order.", kind=bool)
    group: str | None = option("Rows that share this column's value stay on one side of every split.", "COL")
    time: str | None = option("Train on earlier times and validate on later ones.", "COL")
    gap: int = option("Distinct times left out before held-out rows.", "N", default=0, kind=int, minimum=0)
    horizon: int | None = option("Distinct times that each fold holds out.", "H", kind=int, minimum=1)
    window: int | None = option(
        "Distinct times that each fold trains on. Default: all earlier.", "W", kind=int, minimum=1
    )
    fold_column: str | None = option("The column that gives each row's fold; -1 always trains.", "COL")
    validation_size: float | None = option("The share that holdout validates on. Default: 0.3.", "F", kind=float)
    test_size: float | None = option("The share set aside first, to score the refitted winner once.", "F", kind=float)
    select: str = option(
        "simplest: the least complex candidate within one standard error of the best.",
        default="best",
        choices=("best", "simplest"),
    )
    simpler: tuple[Any, ...] = option(
        "Which end of a parameter is simpler.", "NAME=low|high", kind=object, repeated=True
    )
    learning_curve: bool = option("Also fit the winner on growing shares of the training rows.", kind=bool)
    keep_estimators: bool = option("Keep each fold's fitted model.", kind=bool, on_command_line=False)

    def __post_init__(self) -> None:
        if not self.estimator:
            raise InputError("Name the model with --estimator, such as sklearn.linear_model.Ridge.")
        if not self.label:
            raise InputError("Name the column that holds the truth with --label.")
        if self.missing == "unretrieved":
            raise InputError("--missing unretrieved is about a model's stored scores, so it is for evaluate alone.")
        if len(set(self.label)) < len(self.label):
            raise InputError("The same --label is given twice. Name each output once.")
        if isinstance(self.split, str) and self.split not in SPLITS:
            raise InputError(f"There is no --split {self.split!r}. {suggestion(self.split, SPLITS)}")
        if self.seed + self.repeats > 2**32:
            raise InputError(f"--seed must be below {2**32 - self.repeats + 1}, not {self.seed}.")
        for name in ("validation_size", "test_size", "early_stopping"):
            if (share := getattr(self, name)) is not None and not 0 < share < 1:
                raise InputError(f"{flag(name)} is a share of the rows, between 0 and 1, not {share}.")
