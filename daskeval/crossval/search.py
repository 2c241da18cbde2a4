"""A whole search: from rows and candidates to a winner, an estimate of its error and a reason."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import pyarrow as pa
from sklearn.dummy import DummyClassifier, DummyRegressor

from daskeval.crossval.cache import FitCache
from daskeval.crossval.data.columns import Columns
from daskeval.crossval.data.dataset import Arrays, Dataset, open_rows
from daskeval.crossval.data.folding import Folding
from daskeval.crossval.least_squares.engine import LeastSquares
from daskeval.crossval.least_squares.solving import is_least_squares
from daskeval.crossval.models.grid import Candidate, list_candidates
from daskeval.crossval.models.loading import build_models, importing_from, task_of
from daskeval.crossval.models.traits import selects_by_name
from daskeval.crossval.outcomes import CONSTANT, Outcome
from daskeval.crossval.plain.engine import Plain
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.document import as_json, counted_warnings, learning_curve, notes_on_rows
from daskeval.crossval.results.predictions import Kept, prediction_tables
from daskeval.crossval.results.selection import judge
from daskeval.crossval.setting import Setting
from daskeval.errors import InputError, listing
from daskeval.execution import open_executor
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.runner.provenance import provenance

_OBJECT_OPTIONS = ("estimator", "param", "split", "simpler")


class Findings(Record):
    document: dict[str, Any]
    params: dict[str, Any]  # the winner's, as they were given
    model: Any
    predictions: Callable[[], Iterator[pa.Table]] | None
    estimators: list[list[Any] | None] | None  # by candidate and split


def search(given: Any, spec: CrossvalSpec, started: float, *, products: bool) -> Findings:
    """`products`: the refitted winner and its out-of-fold predictions are wanted."""
    with importing_from(spec.code_dir), ExitStack() as cleanup:
        candidates = list_candidates(build_models(spec.estimator), spec.param, spec.candidates, spec.seed)
        estimators = {index: candidate.estimator for index, candidate in enumerate(candidates)}
        classify = task_of(list(estimators.values()), spec.task) == "classification"
        folding = Folding.of(spec, classify)
        complexity = Complexity(candidates, spec.simpler, required=spec.select == "simplest")
        if spec.keep_estimators and folding.kind == "loo":
            raise InputError("Leave-one-out would keep a model for every row. Use keep_estimators with another split.")
        by_name = any(map(selects_by_name, estimators.values()))
        source, columns = open_rows(given, spec, classify=classify, by_name=by_name)

        executor = cleanup.enter_context(open_executor(spec, source.locations, packages=["scikit-learn"]))
        dataset = Dataset.of(given, source, columns, executor)
        kept = Kept.of(source, dataset, executor) if products else None
        estimators[CONSTANT] = DummyClassifier() if classify else DummyRegressor()
        fit_cache = FitCache(spec, dataset, estimators)
        setting = Setting(spec, dataset, folding, estimators, executor, fit_cache, cleanup, products)
        plain = cache(lambda: Plain(setting))  # rows are loaded only if something needs them
        engines = _engines(setting, plain)
        outcomes = _outcomes(engines, complexity)
        constant = outcomes.pop(CONSTANT)
        _check_some_fitted(outcomes, columns)

        census, scoring = engines[CONSTANT].census, engines[CONSTANT].scoring
        simplest = complexity if spec.select == "simplest" else None
        verdict = judge(candidates, outcomes, constant, scoring, simplest, lambda index: plain().scores_by_row(index))
        winner = verdict["best"]
        fits = [fit for outcome in outcomes.values() for fit in outcome.fits]
        final = engines[winner].refit(winner) if products or spec.test_size else None
        if final and final.error:
            raise InputError(
                f"The winner, {_name(candidates[winner])}, failed when refitted on all rows: {final.error}"
            )
        curve = plain().learning_curve(winner) if spec.learning_curve else None
        predictions = None
        if kept:
            chunks = engines[winner].held_out(winner)
            predictions = partial(prediction_tables, chunks, kept, census, spec.label, scoring.fullest.positive)
        fit_cache.expire()

        fields = {
            "task": scoring.fullest.task,
            "rows": census.rows,
            "dropped": census.dropped,
            "files": source.files,
            "split": folding.kind,
            "folds": max((fold + 1 for _, fold in census.places), default=census.rows - census.test_rows),
            "repeats": max((repeat + 1 for repeat, _ in census.places), default=1),
            "features": dataset.feature_names,
            "id_like_features": list(columns.id_like),
            "classes": census.classes,
            "positive": scoring.fullest.positive,
            **verdict,
            "test": final.test if final and spec.test_size else None,
            "test_rows": census.test_rows if spec.test_size else None,
            "learning_curve": learning_curve(curve, scoring.selecting) if curve else None,
            "fits_reused": fit_cache.reused,
            "warnings": counted_warnings([*fits, final] if final else fits),
            "notes": [
                *notes_on_rows(census, columns, scoring.selecting),
                *verdict["notes"],
                *(kept.notes if kept else ()),
            ],
        }
        record = provenance("cv", spec, None if isinstance(given, Arrays) else given, source, started)
        record["options"] |= {name: as_json(v) for name, v in spec.given().items() if name in _OBJECT_OPTIONS}
        return Findings(
            document={"schema": 1, **record, **fields},
            params=candidates[winner].params,
            model=final.model.open() if final and final.model else None,
            predictions=predictions,
            estimators=[_models(outcomes[index]) for index in range(len(candidates))] if spec.keep_estimators else None,
        )


def _engines(setting: Setting, plain: Callable[[], Plain]) -> dict[int, Plain | LeastSquares]:
    """The engine of each candidate, and of the constant."""
    simple = {index for index, estimator in setting.estimators.items() if is_least_squares(estimator)}
    least_squares = LeastSquares.open(setting) if simple - {CONSTANT} else None
    if len(simple) < len(setting.estimators):
        simple.discard(CONSTANT)  # the plain one can take missing features
    return {index: least_squares if least_squares and index in simple else plain() for index in setting.estimators}


def _outcomes(engines: dict[int, Plain | LeastSquares], complexity: Complexity) -> dict[int, Outcome]:
    """Complex candidates go first. They tend to be slow, and a slow fit at the end leaves the other cores idle."""
    levels = complexity.order([index for index in engines if index != CONSTANT])
    queue = [*sorted(levels, key=levels.__getitem__, reverse=True), CONSTANT]
    found: dict[int, Outcome] = {}
    for engine in dict.fromkeys(engines.values()):
        found |= engine.outcomes([index for index in queue if engines[index] is engine])
    return {index: found[index] for index in engines}


def _check_some_fitted(outcomes: dict[int, Outcome], columns: Columns) -> None:
    errors = [outcome.error for outcome in outcomes.values() if outcome.error]
    if len(errors) == len(outcomes):
        who = f"All {len(errors)} candidates failed. The first" if errors[1:] else "The estimator failed"
        hint = f" These features are not numbers: {listing(columns.text)}. Encode them, or --exclude them."
        raise InputError(f"{who}: {errors[0]}{hint if columns.text else ''}")


def _name(candidate: Candidate) -> str:
    settings = [f"{name}={value!r:.40}" for name, value in candidate.params.items()]
    return " ".join([candidate.model or "", *settings]).strip() or "the only candidate"


def _models(outcome: Outcome) -> list[Any] | None:
    return None if outcome.error else [fit.model.open() for fit in outcome.fits if fit.model]
