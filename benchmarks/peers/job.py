"""The work that a tool is given, in daskeval's own option names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Answers = dict[str, float | None]

# Every slice is computed, but only the first few are printed for checking.
CHECKED_SLICES = 200


@dataclass(frozen=True)
class Job:
    source: Any  # a folder, a URL, or a table in memory
    suffix: str
    label: str
    score: str | None = None
    prediction: str | None = None
    classes: int = 2
    small_slices: bool = False  # with fewer rows than a histogram has bins
    positive: str | None = None
    weight: str | None = None
    query: str | None = None
    by: str | Sequence[str] | None = None
    metric: Sequence[str] = ()
    missing: str = "error"
    n_features: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)  # all of them, as daskeval takes them

    @property
    def is_multilabel(self) -> bool:
        return self.options.get("task") == "multilabel"

    @property
    def label_columns(self) -> list[str]:
        return self._expanded(self.label)

    @property
    def score_columns(self) -> list[str]:
        return self._expanded(self.score) if self.score else []

    def _expanded(self, name: str) -> list[str]:
        return [name.replace("*", str(index)) for index in range(self.classes)] if "*" in name else [name]

    @property
    def slicings(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else list(self.by or ())

    @property
    def slice_columns(self) -> list[str]:
        return [name for by in self.slicings for name in by.removesuffix(":day").split(",")]

    @property
    def columns(self) -> list[str]:
        named = *self.label_columns, self.prediction, self.weight, self.query, *self.score_columns, *self.slice_columns
        return [name for name in named if name]


def answer_name(metric: str, slice_name: str) -> str:
    """A slice's name is its values, joined by commas."""
    return f"{metric} in {slice_name}" if slice_name else metric


def parameter(metric: str) -> tuple[str, float]:
    name, _, number = metric.partition("@")
    return name, float(number or 0)


def overall(values: Mapping[str, Any]) -> Answers:
    return {name: None if value is None or value != value else float(value) for name, value in values.items()}


def by_slice(values: Mapping[str, Sequence[float]], names: Sequence[str]) -> Answers:
    first = sorted(range(len(names)), key=names.__getitem__)[:CHECKED_SLICES]
    return overall({answer_name(metric, names[i]): column[i] for metric, column in values.items() for i in first})


def answers_in(document: Mapping[str, Any]) -> Answers:
    """Of a daskeval result."""
    answers: Answers = {"rows": document["rows"] + document["dropped"]}
    for row in reversed(document["metrics"][: 50 * CHECKED_SLICES]):  # so that the first model's are kept
        if row["class"] is None and row["output"] is None:
            answers[answer_name(row["metric"], ",".join(row["slice"].values()))] = row["value"]
        if row["interval"] and not row["slice"]:
            answers[f"{row['metric']} low"], answers[f"{row['metric']} high"] = row["interval"]
    return answers
