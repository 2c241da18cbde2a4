"""Finds the way round a search's result: names its candidates, and puts them in order of merit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from daskeval.report.numerals import NumberStyle
from daskeval.report.text import SHORT_LIST, name_of, shortened
from daskeval.results.stored import Document, stored_metrics

_UNNAMED = "the estimator as given"


class Contender(NamedTuple):
    """A candidate, with its entry in the result."""

    position: int
    entry: Document

    def scores(self, metric: str) -> Document:
        """Return its scores on a metric. A candidate that failed has none."""
        scores: Document = self.entry["metrics"].get(metric, {})
        return scores

    def held_out(self, metric: str) -> float | None:
        """Return the mean over the folds. Leave-one-out has none to average, and is judged on its pooled value."""
        scores = self.scores(metric)
        return scores.get("mean") if scores.get("test") else scores.get("pooled")

    def over_folds(self, metric: str, statistic: str) -> float | None:
        """Return the `mean` or the `std` of its folds' scores, if it has folds."""
        scores = self.scores(metric)
        return scores[statistic] if scores.get("test") else None

    @property
    def fit_time(self) -> float | None:
        """The mean seconds that a fit took."""
        times = [seconds for seconds in self.entry["fit_time"] or () if seconds is not None]
        return sum(times) / len(times) if times else None

    @property
    def full_name(self) -> str:
        parts = []
        if self.entry["model"]:
            parts.append(name_of(self.entry["model"]))
        if self.entry["params"]:
            settings = (f"{name_of(key)}={name_of(str(value))}" for key, value in self.entry["params"].items())
            parts.append(", ".join(settings))
        return shortened(" with ".join(parts), 500) or _UNNAMED


class SearchOutline:
    """A search's candidates, as the tables and figures show them."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.metric: str = document["metric"]  # the selecting one
        self.contenders = [Contender(*numbered) for numbered in enumerate(document["candidates"])]
        self.winner = self.contenders[document["best"]]
        self.test_scores: Document = document.get("test") or {}
        self.nested: Document = document.get("nested") or {}
        self.labels = _telling_parameters(document["candidates"])
        self._metrics = {metric.name: metric for metric in stored_metrics(document)}
        self._has_models = len({entry["model"] for entry in document["candidates"]}) > 1

    def style(self, metric: str) -> NumberStyle:
        return NumberStyle(self._metrics[metric].is_count)

    def nested_mean(self, metric: str) -> float | None:
        """Return the mean over the outer folds, if the search was nested."""
        return self.nested.get(metric, {}).get("mean")

    def shown(self, most: int) -> list[Contender]:
        """Return all candidates in the grid's order if they are few, or else the winner and the best of the others."""
        if len(self.contenders) <= min(most, SHORT_LIST):
            return self.contenders
        metric = self._metrics[self.metric]

        def standing(contender: Contender) -> tuple[bool, bool, float]:
            score = contender.held_out(self.metric)
            shortfall = -metric.sign * (score or 0) if metric.best is None else abs((score or 0) - metric.best)
            return contender is not self.winner, score is None, shortfall

        return sorted(self.contenders, key=standing)[:most]

    def name(self, contender: Contender, *, is_terse: bool = False) -> str:
        """Say what sets a candidate apart from the others. A terse name leaves out the parameters' own."""
        settings = [
            parameter_text(value) if is_terse else f"{self.labels[key]}={parameter_text(value)}"
            for key, value in contender.entry["params"].items()
            if key in self.labels
        ]
        text = ", ".join(settings)
        model = contender.entry["model"]
        if model and (self._has_models or not settings):
            text = f"{name_of(model)} {text}"
        return shortened(text.strip(), 200) or _UNNAMED


def parameter_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else name_of(str(value), 60)


def _telling_parameters(entries: Sequence[Document]) -> dict[str, str]:
    """Label the parameters that vary: with no pipeline step in front, unless two would then be alike."""
    spellings: dict[str, set[str]] = {}
    for entry in entries:
        for key, value in entry["params"].items():
            spellings.setdefault(key, set()).add(repr(value))
    telling = [key for key, seen in spellings.items() if len(seen) > 1 or len(entries) == 1]
    short = {key: key.rpartition("__")[2] for key in telling}
    for entry in entries:
        labels = [short[key] for key in entry["params"] if key in short]
        if len(set(labels)) < len(labels):
            return {key: name_of(key) for key in telling}
    return {key: name_of(label) for key, label in short.items()}
