"""The fields of a search's result.json."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import asdict

from daskeval.crossval.context import Engine, SearchContext
from daskeval.crossval.data.splits import SplitInfo
from daskeval.crossval.fits import CandidateResult, FitResult
from daskeval.crossval.models.grid import Candidate
from daskeval.crossval.models.params import as_json, fit_keywords
from daskeval.crossval.results.curves import validation_curves
from daskeval.crossval.results.scores import mean_and_std
from daskeval.crossval.results.selection import Selection
from daskeval.crossval.scoring import Scoring
from daskeval.options.crossval import CrossvalSpec

_OBJECT_OPTIONS = ("estimator", "param", "split", "simpler")
_FIGURE = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?")
_IMBALANCE = 1.5  # the largest class against an even share
_REMEDIES = {
    "underfit": "Try a more flexible model, weaker regularisation or better features.",
    "overfit": "Try stronger regularisation, a simpler model, early stopping or more rows.",
}


def object_options(spec: CrossvalSpec) -> dict[str, Any]:
    """Return those of the given options that may hold Python objects."""
    options = {name: as_json(value) for name, value in spec.given().items() if name in _OBJECT_OPTIONS}
    if spec.fit_params:  # whose values may be the user's rows
        options["fit_params"] = list(fit_keywords(spec.fit_params))
    return options


def data_fields(context: SearchContext, engine: Engine, files: int) -> dict[str, Any]:
    """Describe the rows, the features and the splits."""
    info = engine.split_info
    return {
        "task": engine.scoring.fullest.task,
        "rows": info.rows,
        "dropped": info.dropped,
        "files": files,
        "split": context.split_config.strategy,
        "shuffled": context.split_config.shuffled,
        "folds": info.folds,
        "repeats": info.repeats,
        "features": context.dataset.feature_names,
        "id_like_features": list(context.dataset.roles.id_like),
        "classes": info.classes,
        "positive": engine.scoring.positive,
    }


def selection_fields(
    selection: Selection, candidates: Sequence[Candidate], results: Mapping[int, CandidateResult], scoring: Scoring
) -> dict[str, Any]:
    """Describe the candidates, the winner and why it won."""
    measured = [name for name, by_candidate in selection.scores.items() if by_candidate]
    return {
        "metric": scoring.selecting,
        "directions": {name: scoring.requests[name].metric.better for name in measured},
        "metric_info": {name: _metric_info(name, scoring) for name in measured},
        "best": selection.winner,
        "reason": selection.reason,
        "standard_error": selection.standard_error,
        "constant": selection.constant,
        "candidates": [_candidate_entry(index, candidates[index], results[index], selection) for index in results],
        "validation_curves": validation_curves(candidates, selection.scores[scoring.selecting], selection.ranked),
    }


def _metric_info(name: str, scoring: Scoring) -> dict[str, Any]:
    metric = scoring.requests[name].metric
    info = {"is_count": metric.is_count, "asked": not scoring.adds_defaults, "prominence": metric.prominence}
    return info | {"best": metric.best, "definition": metric.description}


def _candidate_entry(index: int, candidate: Candidate, result: CandidateResult, selection: Selection) -> dict[str, Any]:
    has_folds = result.on_all_rows is None
    fits = result.training_fits
    diagnosis = selection.diagnoses.get(index)
    nonzero, _ = mean_and_std([fit.nonzero for fit in fits])
    return {
        "model": candidate.model,
        "params": as_json(candidate.params),
        "error": result.error,
        "fit_time": [fit.fit_time for fit in fits] if has_folds else None,
        "score_time": [fit.score_time for fit in fits] if has_folds else None,
        "diagnosis": diagnosis,
        "remedy": _REMEDIES.get(diagnosis or ""),
        "nonzero": nonzero,
        "against_best": as_json(asdict(selection.against_best[index])) if index in selection.against_best else None,
        "metrics": {name: asdict(scores[index]) for name, scores in selection.scores.items() if index in scores},
    }


def test_fields(final: FitResult | None, info: SplitInfo) -> dict[str, Any]:
    """Describe how the refitted winner did on the test rows."""
    if final is None or not info.test_rows:
        return {"test": None, "test_rows": None, "test_thresholds": None}
    return {"test": final.test, "test_rows": info.test_rows, "test_thresholds": final.thresholds or None}


def notes_on_rows(context: SearchContext, engine: Engine) -> Iterator[str]:
    info = engine.split_info
    yield from info.notes
    for name in context.dataset.roles.id_like:
        yield f"The feature {name!r} looks like a row id. If it is one, leave it out with --exclude."
    share = info.largest_class_share
    if engine.scoring.selecting == "accuracy" and share and info.classes and share >= _IMBALANCE / len(info.classes):
        yield (
            f"The classes are imbalanced: always guessing the largest has an accuracy of {share:.3g}. "
            "Consider selecting with --metric balanced_accuracy."
        )


def notes_on_test(final: FitResult | None) -> Iterator[str]:
    for name, threshold in final.thresholds.items() if final else ():
        if threshold is None:
            yield f"The test {name} flags no row, as no threshold suited the out-of-fold predictions."
        else:
            yield f"The test {name} is measured at {threshold:.4g}, the threshold chosen on out-of-fold predictions."


def counted_warnings(results: Iterable[CandidateResult], final: FitResult | None) -> list[dict[str, Any]]:
    """Count the fits that gave each warning. Warnings that differ only in their figures are one."""
    fits = [fit for result in results for fit in result.fits]
    if final:
        fits.append(final)
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for message in chain.from_iterable(fit.warnings for fit in fits):
        kind = _FIGURE.sub("", message)
        counts[kind] += 1
        examples.setdefault(kind, message)
    return [{"message": examples[kind], "count": count} for kind, count in counts.most_common()]
