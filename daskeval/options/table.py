"""The options that `evaluate` and `cv` share."""

from dataclasses import dataclass
from typing import Any

from daskeval.errors import InputError
from daskeval.naming import weight_name
from daskeval.options.declare import option
from daskeval.options.joining import JoinSpec


@dataclass(frozen=True, kw_only=True)
class TableSpec(JoinSpec):
    label: tuple[str, ...] = option(
        "The truth. For several labels or outputs: repeated, a pattern like 'y_*', or a list.", "COL", repeated=True
    )
    weight: str | None = option("Non-negative row weights.", "COL")
    negative_rate: str | None = option(
        "The share of negatives that the log kept, as a number or a column. They weigh 1 / R.", "R"
    )
    positive: str | None = option("The positive class. Default: 1 or true.", "VALUE")
    task: str | None = option(
        "Needed only where the columns and the metrics leave it open.",
        choices=("classification", "multilabel", "regression"),
    )
    metric: tuple[Any, ...] = option(
        "Report this metric: one that `daskeval metrics` lists, 'NAME = FORMULA' as in 'cost = sum(amount * "
        "model.prediction)', or the import path of a daskeval.Metric.",
        "NAME",
        kind=object,
        repeated=True,
        is_definition=True,
    )
    better: tuple[str, ...] = option(
        "A metric's direction, or its best value.", "NAME=higher|lower|NUMBER", repeated=True, is_definition=True
    )
    code_dir: str | None = option(
        "Look for an estimator's or a metric's module here, then in the current folder.", "DIR", is_path=True
    )
    missing: str = option(
        "What to do with a row that lacks a value. With --query, a null score may mean an unretrieved item.",
        default="error",
        choices=("error", "drop", "unretrieved"),
    )
    cache: str | None = option("Keep finished work here, for later runs to reuse.", "DIR", is_path=True)
    output: str | None = option("Write result.json, metrics.csv, report.html and more here.", "DIR", is_path=True)

    @property
    def weight_column(self) -> str | None:
        """The column that holds the rows' weights, once --negative-rate has had its say."""
        return weight_name(self.weight, self.negative_rate)

    @property
    def kept_share(self) -> float | str | None:
        """--negative-rate as a number, or as the name of a column. It refuses one that has no meaning."""
        if self.negative_rate is None:
            return None
        if self.task in ("multilabel", "regression") or len(self.label) > 1:
            raise InputError("--negative-rate is for a binary label. For any other, use --weight.")
        if getattr(self, "query", None):
            raise InputError("--negative-rate cannot go with --query, since no weight restores a ranking. Drop one.")
        try:
            share = float(self.negative_rate)
        except ValueError:
            return self.negative_rate
        if not 0 < share <= 1:
            raise InputError(f"--negative-rate is a share: more than 0, and at most 1, not {self.negative_rate}.")
        return share
