"""The options of `evaluate`."""

from dataclasses import dataclass
from typing import Any

from daskeval.errors import InputError
from daskeval.options.declare import flag, option
from daskeval.options.table import TableSpec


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
    figures: bool = option("Gather what only the figures need.", default=True, kind=bool, on_command_line=False)

    @property
    def added_models(self) -> list[tuple[str, ...]]:
        """The columns or patterns of each --model. Where the first model is given as several, commas part them."""
        has_several = len(self.score or self.prediction) > 1
        return [tuple(map(str.strip, text.split(","))) if has_several else (text,) for text in self.model]

    @property
    def has_reference(self) -> bool:
        return self.reference is not None or bool(self.reference_input)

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
