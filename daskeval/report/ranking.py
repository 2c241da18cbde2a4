"""Names a search's candidates and puts them in order of merit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from daskeval.report.outline import SHORT_LIST, Document, Row, sign_of
from daskeval.report.text import name_of, shortened


class Contender(NamedTuple):
    place: int  # in the result's list of candidates
    candidate: Row
    score: float | None  # on the selecting metric


class Ranking:
    def __init__(self, document: Document) -> None:
        self.document, self.metric = document, document["metric"]
        candidates = document["candidates"]
        self.contenders = [
            Contender(place, candidate, held_out(self.scores(candidate))) for place, candidate in enumerate(candidates)
        ]
        self.winner = self.contenders[document["best"]]
        self.labels = _telling_parameters(candidates)
        self.has_models = len({candidate.get("model") for candidate in candidates}) > 1

    def scores(self, candidate: Row, metric: str | None = None) -> Row:
        return (candidate.get("metrics") or {}).get(metric or self.metric) or {}

    def shown(self, most: int) -> list[Contender]:
        """All candidates in the grid's order if they are few, or else the winner and then the best of the others."""
        if len(self.contenders) <= min(most, SHORT_LIST):
            return self.contenders
        sign = sign_of(self.document, self.metric)

        def standing(entry: Contender) -> tuple[bool, bool, float]:
            return entry is not self.winner, entry.score is None, -sign * (entry.score or 0)

        return sorted(self.contenders, key=standing)[:most]

    def name(self, candidate: Row, *, is_terse: bool = False) -> str:
        """What sets a candidate apart from the others. A terse name leaves out the parameters' own."""
        telling = ((self.labels[key], value) for key, value in candidate["params"].items() if key in self.labels)
        settings = ", ".join(setting(value) if is_terse else f"{label}={setting(value)}" for label, value in telling)
        model = name_of(candidate["model"]) if candidate.get("model") and (self.has_models or not settings) else ""
        return shortened(f"{model} {settings}".strip(), 200) or "the estimator as given"


def full_name(candidate: Row) -> str:
    settings = ", ".join(f"{name_of(key)}={name_of(str(value))}" for key, value in candidate["params"].items())
    model = name_of(candidate["model"]) if candidate.get("model") else ""
    return shortened(" with ".join(filter(None, (model, settings))), 500) or "the estimator as given"


def setting(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else name_of(str(value), 60)


def held_out(scores: Row) -> float | None:
    """The fold mean; leave-one-out has no folds to average, and is judged on its pooled value."""
    return scores.get("mean") if scores.get("test") else scores.get("pooled")


def mean_of(values: Sequence[float | None] | None) -> float | None:
    defined = [value for value in values or () if value is not None]
    return sum(defined) / len(defined) if defined else None


def _telling_parameters(candidates: Sequence[Row]) -> dict[str, str]:
    """The parameters that vary, each with its label: no pipeline step in front, unless two would then be alike."""
    spellings: dict[str, set[str]] = {}
    for candidate in candidates:
        for key, value in candidate["params"].items():
            spellings.setdefault(key, set()).add(repr(value))
    short = {key: key.rpartition("__")[2] for key, seen in spellings.items() if len(seen) > 1 or len(candidates) == 1}
    is_ambiguous = any(
        len({short[key] for key in keys}) < len(keys)
        for keys in {tuple(key for key in candidate["params"] if key in short) for candidate in candidates}
    )
    return {key: name_of(key if is_ambiguous else label) for key, label in short.items()}
