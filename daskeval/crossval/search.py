"""A whole search: from rows and candidates to a winner, an estimate of its error and a reason."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pyarrow as pa
from msgspec import to_builtins
from sklearn.dummy import DummyClassifier, DummyRegressor

from daskeval.crossval.asked import AskedMetrics
from daskeval.crossval.cache import FitCache
from daskeval.crossval.context import SearchContext
from daskeval.crossval.data.columns import ColumnRoles, assign_roles, choose_features
from daskeval.crossval.data.dataset import ArrayInput, Dataset, open_input
from daskeval.crossval.data.labels import with_labels_settled
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.training import with_fit_params
from daskeval.crossval.engines import Engines
from daskeval.crossval.fits import CONSTANT, CandidateResult, FitResult
from daskeval.crossval.fitting.boosters import can_stop_early
from daskeval.crossval.fitting.calls import hold_rows
from daskeval.crossval.models.grid import Candidate, list_candidates
from daskeval.crossval.models.loading import build_models, task_of
from daskeval.crossval.models.params import fit_keywords
from daskeval.crossval.models.traits import prefixed_steps, selects_by_name
from daskeval.crossval.nested import nested_scores
from daskeval.crossval.results import document
from daskeval.crossval.results.complexity import Complexity
from daskeval.crossval.results.curves import learning_curve
from daskeval.crossval.results.predictions import PassthroughColumns, prediction_tables
from daskeval.crossval.results.selection import Selection, select
from daskeval.errors import InputError, listing
from daskeval.execution import Call, Executor, open_executor
from daskeval.joins import Joining, checked_counts
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.results import JoinCounts
from daskeval.runner.provenance import provenance
from daskeval.sources import Partition, Source, notes_on_texts, search_for_texts
from daskeval.usercode.importing import importing_from
from daskeval.usercode.pickling import portable


class SearchResult(Record):
    """What a search found. `daskeval.Search` presents it."""

    document: dict[str, Any]  # what result.json holds
    best_params: dict[str, Any]  # as they were given
    best_estimator: Any
    predictions: Callable[[], Iterator[pa.Table]] | None
    estimators: list[list[Any] | None] | None  # by candidate and split


class SearchRows(Record):
    """The opened input of a search, with its joins carried out."""

    source: Source
    partitions: Sequence[Partition]
    notes: list[str]
    joins: list[JoinCounts]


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


@contextmanager
def open_search(
    given: Any,
    spec: CrossvalSpec,
    candidates: Sequence[Any],
    *,
    keep_winner: bool = False,
    executor: Executor | None = None,
) -> Iterator[tuple[SearchRows, SearchContext]]:
    """Open the input, and the workers if none are given, for `Engines` to evaluate these estimators with."""
    spec = _with_whole_queries(spec)
    fit_params = fit_keywords(spec.fit_params)
    _check_fit_options(spec, candidates, fit_params)
    estimators = dict(enumerate(candidates))
    classify = task_of(candidates, spec.task) != "regression"
    by_name = any(map(selects_by_name, estimators.values()))
    estimators[CONSTANT] = DummyClassifier() if classify else DummyRegressor()

    with ExitStack() as cleanup:
        opened = cleanup.enter_context(open_input(given, spec))
        source = opened.source
        spec = with_labels_settled(spec, source, classify)
        split_config = SplitConfig.of(spec, classify and spec.task != "multilabel")
        if spec.keep_estimators and split_config.strategy == "loo":
            raise InputError("Leave-one-out would keep a model for every row. Use keep_estimators with another split.")
        features = [] if isinstance(given, ArrayInput) else choose_features(opened, spec)
        roles = assign_roles(source, spec, features, classify=classify, selects_by_name=by_name)
        asked = AskedMetrics.of(spec, source)
        roles = roles.replace(operands=asked.operands(classify))
        executor = executor or cleanup.enter_context(
            open_executor(spec, opened.locations, ["scikit-learn"], use_active_client=source.suits_cluster)
        )
        joining = cleanup.enter_context(closing(Joining(opened, source.partitions(), executor)))
        tally = joining.whole_tally() if opened.joins else search_for_texts(joining.partitions)
        rows = SearchRows(source, joining.partitions, notes_on_texts(tally), checked_counts(opened.joins, tally))
        dataset = Dataset.of(given, rows.partitions, roles, executor)
        fits = FitCache(spec, asked, dataset, estimators)
        loading = dataset.loading(executor)
        if fit_params:
            loading = Call(partial(with_fit_params, fit_params=portable(fit_params)), (loading,))
        held = cache(partial(hold_rows, loading, executor, cleanup, spec.temp_dir))
        context = SearchContext(
            spec, asked, dataset, split_config, estimators, executor, fits, cleanup, keep_winner, held
        )
        yield rows, context
        fits.expire()


def _with_whole_queries(spec: CrossvalSpec) -> CrossvalSpec:
    """Make each query a group, unless another column says which rows stay together."""
    if spec.query is None or spec.group is not None or spec.time is not None:
        return spec
    is_kfold = isinstance(spec.split, str) and spec.split == "kfold"
    return replace(spec, group=spec.query, split="group" if is_kfold else spec.split)


def _check_fit_options(spec: CrossvalSpec, estimators: Sequence[Any], fit_params: dict[str, Any]) -> None:
    """Refuse an option that no candidate would use."""
    steps = [step for estimator in estimators for step in prefixed_steps(estimator)]
    if spec.early_stopping and not any(can_stop_early(step) for _, step in steps):
        raise InputError(
            "--early-stopping is for LightGBM, XGBoost and scikit-learn's gradient boosting, and no candidate ends in "
            "one of those. Leave it out."
        )
    prefixes = tuple(dict.fromkeys(prefix for prefix, _ in steps))
    for name in fit_params:
        if "__" in name and not name.startswith(prefixes):
            raise InputError(f"--fit-params {name!r} is for no step. Start it with one of {listing(prefixes)}.")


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
