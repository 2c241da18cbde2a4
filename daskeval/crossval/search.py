"""A whole search: from rows and candidates to a winner, an estimate of its error and a reason."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from msgspec import to_builtins

from daskeval.crossval.context import SearchContext
from daskeval.crossval.data.columns import ColumnRoles
from daskeval.crossval.data.dataset import ArrayInput
from daskeval.crossval.engines import Engines
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult
from daskeval.crossval.models.grid import Candidate, list_candidates
from daskeval.crossval.models.loading import build_models
from daskeval.crossval.nested import nested_scores
from daskeval.crossval.opening import SearchRows, open_search
from daskeval.crossval.results import document
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.curves import learning_curve
from daskeval.crossval.results.predictions import PassthroughColumns, prediction_tables
from daskeval.crossval.results.selection import Selection, select
from daskeval.errors import InputError, listing
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.runner.provenance import provenance
from daskeval.usercode.importing import importing_from


class SearchResult(Record):
    """What a search found. `daskeval.Search` presents it."""

    document: dict[str, Any]  # what result.json holds
    best_params: dict[str, Any]  # as they were given
    best_estimator: Any
    predictions: Callable[[], Iterator[pa.Table]] | None
    estimators: list[list[Any] | None] | None  # by candidate and split


def search(given: Any, spec: CrossvalSpec, started: float, *, keep_winner: bool) -> SearchResult:
    """Run a search. With `keep_winner`, the result has the refitted winner and its out-of-fold predictions."""
    with importing_from(spec.code_dir):
        candidates = list_candidates(build_models(spec.estimator), spec.param, spec.candidates, spec.seed)
        complexity = Complexity(candidates, spec.simpler)
        if spec.select == "simplest":
            complexity.check_comparable()
        estimators = [candidate.estimator for candidate in candidates]
        with open_search(given, spec, estimators, keep_winner=keep_winner) as (rows, context):
            source = rows.source
            result = _run(context, rows, candidates, complexity)
            record = provenance("cv", spec, None if isinstance(given, ArrayInput) else given, source, started)
    record["options"] |= document.object_options(spec)
    return result.replace(document={"schema": 1, **record, **result.document})


def _run(context: SearchContext, rows: SearchRows, candidates: list[Candidate], complexity: Complexity) -> SearchResult:
    spec = context.spec
    notes = list(rows.notes)
    passthrough = (
        PassthroughColumns.of(rows.partitions, context.dataset, context.executor) if context.keeps_winner else None
    )

    def choose(engines: Engines) -> tuple[dict[int, CandidateResult], Selection]:
        # Complex candidates tend to be slow, and a slow fit at the end would leave the other cores idle.
        results = engines.evaluate_candidates([*complexity.most_complex_first(), CONSTANT])
        constant = results.pop(CONSTANT)
        _check_some_fitted(results, context.dataset.roles)
        simplicity = complexity if spec.select == "simplest" else None
        return results, select(candidates, results, constant, engines, simplicity)

    def search_and_refit(engines: Engines) -> tuple[int, FitResult]:
        _, selection = choose(engines)
        return selection.winner, _refit(engines, selection.winner, candidates[selection.winner])

    engines = Engines(context)
    results, selection = choose(engines)
    winner = selection.winner
    final = _refit(engines, winner, candidates[winner]) if context.keeps_winner or spec.test_size else None
    curve = None
    if spec.learning_curve:
        curve = learning_curve(engines.general.learning_curve_fits(winner), engines.scoring.selecting)
    nested = nested_scores(context, candidates, search_and_refit) if spec.outer_folds else None
    notes += [*document.notes_on_rows(context, engines), *selection.notes, *document.notes_on_test(final)]
    predictions = None
    if passthrough:
        notes += passthrough.notes
        chunks = engines.out_of_fold(winner)
        predictions = partial(prediction_tables, chunks, passthrough, engines.split_info, spec.label, engines.scoring)

    return SearchResult(
        document={
            **document.data_fields(context, engines, rows.source.files),
            "joins": to_builtins(rows.joins),
            **document.selection_fields(selection, candidates, results, engines.scoring),
            **document.test_fields(final, engines.split_info),
            "nested": nested,
            "learning_curve": curve,
            "fits_reused": context.cache.reused,
            "warnings": document.counted_warnings(results.values(), final),
            "notes": notes,
        },
        best_params=candidates[winner].params,
        best_estimator=final.model.value if final and final.model else None,
        predictions=predictions,
        estimators=list(map(_fold_models, results.values())) if spec.keep_estimators else None,
    )


def _check_some_fitted(results: dict[int, CandidateResult], roles: ColumnRoles) -> None:
    errors = [result.error for result in results.values()]
    if not all(errors):
        return
    who = f"All {len(errors)} candidates failed. The first" if len(errors) > 1 else "The estimator failed"
    message = f"{who}: {errors[0]}"
    if roles.non_numeric:
        message += f" These features are not numbers: {listing(roles.non_numeric)}. Encode them, or --exclude them."
    raise InputError(message)


def _refit(engines: Engines, index: int, winner: Candidate) -> FitResult:
    fit = engines.refit(index)
    if fit.error:
        raise InputError(f"The winner, {winner.title}, failed when refitted on all rows: {fit.error}")
    return fit


def _fold_models(result: CandidateResult) -> list[Any] | None:
    return None if result.error else [fit.model.value for fit in result.fits if fit.model]
