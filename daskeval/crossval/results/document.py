"""The parts of a search's result, as plain JSON data."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import asdict

from daskeval.crossval.data.columns import Columns
from daskeval.crossval.data.splits import Census
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.outcomes import Fit, Outcome
from daskeval.record import Record

_FIGURE = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?")
_IMBALANCE = 1.5  # the largest class against an even share
_REMEDIES = {
    "underfit": "Try a more flexible model, weaker regularisation or better features.",
    "overfit": "Try stronger regularisation, a simpler model, early stopping or more rows.",
}


class Standing(Record):
    """One candidate's scores on one metric. Leave-one-out has no lists, and its mean is the pooled value."""

    test: list[float | None] | None
    train: list[float | None] | None
    mean: float | None
    std: float | None
    train_mean: float | None
    pooled: float | None


def mean_and_std(scores: Sequence[float | None]) -> tuple[float | None, float | None]:
    if not scores or None in scores:
        return None, None
    values = np.array(scores, float)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, std = float(values.mean()), float(values.std())
    return mean if math.isfinite(mean) else None, std if math.isfinite(std) else None


def as_json(value: Any) -> Any:
    """A parameter or an option as JSON can hold it."""
    if isinstance(value, np.generic | np.ndarray | range):
        value = np.asarray(value).tolist()
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return f"{getattr(value, '__name__', None) or re.sub(' at 0x[0-9a-f]+', '', ' '.join(repr(value).split())):.300}"


def candidate_entry(
    candidate: Candidate, outcome: Outcome, metrics: Mapping[str, Standing], diagnosis: str | None
) -> dict[str, Any]:
    has_lists = outcome.whole is None
    fits = [] if outcome.error else outcome.fits
    counted = [outcome.whole] if outcome.whole else fits
    return {
        "model": candidate.model,
        "params": as_json(candidate.params),
        "error": outcome.error,
        "fit_time": [fit.fit_time for fit in fits] if has_lists else None,
        "score_time": [fit.score_time for fit in fits] if has_lists else None,
        "diagnosis": diagnosis,
        "remedy": _REMEDIES.get(diagnosis or ""),
        "nonzero": mean_and_std([fit.nonzero for fit in counted])[0],
        "metrics": {name: asdict(standing) for name, standing in metrics.items()},
    }


def notes_on_rows(census: Census, columns: Columns, metric: str) -> Iterator[str]:
    yield from census.notes
    for name in columns.id_like:
        yield f"The feature {name!r} looks like a row id. If it is one, leave it out with --exclude."
    share, classes = census.largest_class_share, census.classes
    if metric == "accuracy" and share and classes and share >= _IMBALANCE / len(classes):
        yield (
            f"The classes are imbalanced: always guessing the largest has an accuracy of {share:.3g}. "
            "Consider selecting with --metric balanced_accuracy."
        )


def counted_warnings(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """Warnings that differ only in their figures are one."""
    counts, first = Counter[str](), dict[str, str]()
    for message in (message for fit in fits for message in fit.warnings):
        counts[kind := _FIGURE.sub("", message)] += 1
        first.setdefault(kind, message)
    return [{"message": first[kind], "count": count} for kind, count in counts.most_common()]


def validation_curves(
    candidates: Sequence[Candidate], standings: Mapping[int, Standing], leaders: Sequence[int]
) -> list[dict[str, Any]]:
    """For each leader and each of its parameters, the candidates that differ from it in that one alone."""
    curves = []
    for leader in (candidates[index] for index in leaders):
        for name in leader.params:
            points = {
                repr(own.params[name]): (own.params[name], standings[index])
                for index, own in enumerate(candidates)
                if index in standings and own.model == leader.model and _agree_but_for(name, own.params, leader.params)
            }
            line = list(points.values())
            if all(value is None or isinstance(value, Real) for value, _ in line):
                line.sort(key=lambda point: math.inf if point[0] is None else point[0])
            if len(line) > 1:
                curves.append(
                    {
                        "model": leader.model,
                        "param": name,
                        "values": [as_json(value) for value, _ in line],
                        "train": [standing.train_mean for _, standing in line],
                        "test": [standing.mean for _, standing in line],
                        "test_std": [standing.std for _, standing in line],
                    }
                )
    return curves


def _agree_but_for(name: str, params: dict[str, Any], others: dict[str, Any]) -> bool:
    """Candidates of one grid share their values themselves, which may not be comparable."""
    return params.keys() == others.keys() and all(params[key] is others[key] for key in params if key != name)


def learning_curve(fits_by_share: Sequence[Sequence[Fit]], metric: str) -> dict[str, list[Any]]:
    """A share too small for the estimator to be fitted on is left out."""
    sound = [fits for fits in fits_by_share if not any(fit.error for fit in fits)]
    points = {round(np.mean([fit.train_rows for fit in fits])): fits for fits in sound}
    tests = [mean_and_std([fit.test[metric] for fit in fits]) for fits in points.values()]
    return {
        "rows": list(points),
        "train": [mean_and_std([fit.train[metric] for fit in fits])[0] for fits in points.values()],
        "test": [mean for mean, _ in tests],
        "test_std": [std for _, std in tests],
    }
