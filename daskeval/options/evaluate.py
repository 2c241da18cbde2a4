"""The options of `evaluate`."""

import csv
import math
from dataclasses import dataclass
from typing import Any

from daskeval.errors import InputError
from daskeval.options.declare import flag, option
from daskeval.options.table import TableSpec

_MAX_DEPTH = 4
_MAX_COMBINATIONS = 1000


@dataclass(frozen=True, kw_only=True)
class EvaluateSpec(TableSpec):
    prediction: tuple[str, ...] = option(
        "The predicted class or number. With several labels, in any of their forms.", "COL", repeated=True
    )
    score: tuple[str, ...] = option(
        "The positive class's score, or a list of scores. Repeated, or a pattern like 'p_*': one column per class.",
        "COL",
        repeated=True,
    )
    classes: tuple[str, ...] = option(
        "The class or label of each score column or list position.", "A,B,...", repeated=True
    )
    logits: bool = option("Scores are logits.", kind=bool)
    threshold: float | None = option(
        "A row is positive when score >= T. Default: 0.5, or 0 for logits.", "T", kind=float
    )
    by: tuple[str, ...] = option(
        "Also report per slice: country, or country,device, or ts:day, or age:18:30:60. '\"a,b\"' is one column.",
        "SPEC",
        repeated=True,
    )
    n_features: int | None = option("The model's number of features. Adds adjusted_r2.", "P", kind=int, minimum=0)
    query: str | None = option("The user or query whose rows are ranked against each other.", "COL")
    exact: bool = option("Allow no error from binning scores. It may read the files again.", kind=bool)
    intervals: bool = option("Add 95% intervals. Implied by --unit, --gate and any comparison.", kind=bool)
    unit: str | None = option("The independent unit (user, session), whose rows may be correlated.", "COL")
    baseline: tuple[str, ...] = option("Another model's column(s), compared on the same rows.", "COL", repeated=True)
    model: tuple[str, ...] = option(
        "One more model like --score or --prediction, for a leaderboard. A pattern may add several.",
        "COL",
        repeated=True,
    )
    reference: str | None = option("The rows to compare with: last week's, or a control arm's.", "SQL")
    reference_input: tuple[Any, ...] = option(
        "The rows to compare with, where they are in other files.", "PATH", kind=object, repeated=True, is_path=True
    )
    gate: tuple[str, ...] = option(
        "A rule to pass, in quotes: 'roc_auc >= 0.75', 'delta.log_loss <= 0.01 by country' against --baseline, or "
        "'change.rmse <= 5%' against --reference.",
        "RULE",
        repeated=True,
    )
    inconclusive: str = option("Whether an inconclusive gate exits 4 or 0.", default="stop", choices=("stop", "pass"))
    min_rows: int = option("Smaller slices are reported but not gated.", "N", default=100, kind=int, minimum=0)
    find_slices: tuple[str, ...] = option(
        "Search these columns for slices whose loss is greater than expected.", "COL,COL,...", repeated=True
    )
    slice_depth: int = option("The most columns that a found slice combines.", "N", default=2, kind=int, minimum=1)
    worst: int | None = option("Keep the N rows with the greatest loss, as worst.parquet.", "N", kind=int, minimum=1)
    worst_column: tuple[str, ...] = option("One more column to keep of those rows.", "COL", repeated=True)
    figures: bool = option("Gather what only the figures need.", default=True, kind=bool, on_command_line=False)

    @property
    def added_models(self) -> list[tuple[str, ...]]:
        """The columns or patterns of each --model. Where the first model is given as several, commas part them."""
        has_several = len(self.score or self.prediction) > 1
        return [tuple(map(str.strip, text.split(","))) if has_several else (text,) for text in self.model]

    @property
    def model_patterns(self) -> list[str]:
        """The patterns that add a model for each column that they match."""
        first = self.score or self.prediction
        is_one_column = len(first) == 1 and "*" not in first[0]
        return [text for text in self.model if is_one_column and "*" in text]

    @property
    def has_reference(self) -> bool:
        return self.reference is not None or bool(self.reference_input)

    @property
    def searched_columns(self) -> list[str]:
        """The columns of --find-slices. Double quotes keep a comma in a name."""
        lists = [next(csv.reader([text], skipinitialspace=True)) for text in self.find_slices]
        return list(dict.fromkeys(name.strip() for names in lists for name in names))

    def __post_init__(self) -> None:
        if self.reference is not None and self.reference_input:
            raise InputError("--reference cannot go with other files or days to compare with. Keep one of them.")
        if not self.label and not self.metric:
            raise InputError("Name the column that holds the truth with --label.")
        if not self.score and not self.prediction and (self.baseline or self.model or not self.metric):
            raise InputError("Name the model's output with --prediction (a class or number) or --score.")
        for name in ("query", "negative_rate", "task"):
            if not self.label and name in self.given():
                raise InputError(f"{flag(name)} is about the labels. Name their column with --label.")
        if self.score and self.task == "regression":
            raise InputError("--score is for classification. For regression, use --prediction.")
        if len(set(self.label)) < len(self.label):
            raise InputError("The same --label is given twice. Name each output once.")
        if self.missing == "unretrieved" and self.query is None:
            raise InputError("--missing unretrieved is about the items of a query. Name its column with --query.")
        for name in ("logits", "threshold", "query"):
            if not self.score and name in self.given():
                raise InputError(f"--{name} is about scores. Name their column with --score.")
        self._check_weak_spots()

    def _check_weak_spots(self) -> None:
        if self.worst_column and not self.worst:
            raise InputError("--worst-column is a column of the worst rows. Say how many to keep with --worst.")
        if "slice_depth" in self.given() and not self.find_slices:
            raise InputError("--slice-depth is about a search for slices. Name its columns with --find-slices.")
        has_losses = self.label and (self.score or self.prediction) and self.missing != "unretrieved"
        if (self.worst or self.find_slices) and not has_losses:
            raise InputError(
                "--worst and --find-slices need a loss in every row. That takes --label with --score or --prediction, "
                "and no --missing unretrieved."
            )
        if self.find_slices and not all(self.searched_columns or [""]):
            raise InputError("--find-slices has an empty column name. Write it like country,device,age.")
        columns = len(self.searched_columns)
        if self.slice_depth > _MAX_DEPTH:
            raise InputError(f"--slice-depth is at most {_MAX_DEPTH}, not {self.slice_depth}.")
        if sum(math.comb(columns, size + 1) for size in range(self.slice_depth)) > _MAX_COMBINATIONS:
            raise InputError(
                f"The {columns} columns of --find-slices make over {_MAX_COMBINATIONS:,} combinations. "
                "Name fewer, or lower --slice-depth."
            )
