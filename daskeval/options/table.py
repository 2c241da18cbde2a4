"""The options that `evaluate` and `cv` share."""

from dataclasses import dataclass

from daskeval.options.declare import option
from daskeval.options.reading import ReadSpec


@dataclass(frozen=True, kw_only=True)
class TableSpec(ReadSpec):
    label: tuple[str, ...] = option("The truth. Repeat it for multi-output regression.", "COL", repeated=True)
    weight: str | None = option("Non-negative row weights.", "COL")
    positive: str | None = option("The positive class. Default: 1 or true.", "VALUE")
    task: str | None = option("Needed only where the columns leave it open.", choices=("classification", "regression"))
    metric: tuple[str, ...] = option(
        "Report this metric. Repeat it for more; `daskeval metrics` lists them.", "NAME", repeated=True
    )
    missing: str = option("What to do with a row that lacks a value.", default="error", choices=("error", "drop"))
    cache: str | None = option("Keep finished work here, for later runs to reuse.", "DIR", is_path=True)
    output: str | None = option("Write result.json, metrics.csv, report.html and more here.", "DIR", is_path=True)
