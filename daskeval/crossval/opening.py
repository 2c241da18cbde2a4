"""Checks a search's options against its estimators and its input, and opens the input and the workers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline

from daskeval.crossval.asked import AskedMetrics
from daskeval.crossval.cache import FitCache
from daskeval.crossval.context import SearchContext
from daskeval.crossval.data.columns import assign_roles, choose_features
from daskeval.crossval.data.dataset import ArrayInput, Dataset, open_input
from daskeval.crossval.data.labels import with_labels_settled
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.training import with_fit_params
from daskeval.crossval.fits import CONSTANT
from daskeval.crossval.fitting.boosters import can_stop_early
from daskeval.crossval.fitting.calls import hold_rows
from daskeval.crossval.models.loading import task_of
from daskeval.crossval.models.params import fit_keywords
from daskeval.crossval.models.traits import prefixed_steps, selects_by_name
from daskeval.errors import InputError, listing
from daskeval.execution import Call, Executor, open_executor
from daskeval.joins import Joining, checked_counts
from daskeval.options.crossval import CrossvalSpec
from daskeval.record import Record
from daskeval.results import JoinCounts
from daskeval.sources import Partition, Source, notes_on_texts, search_for_texts
from daskeval.usercode.pickling import portable


class SearchRows(Record):
    """The opened input of a search, with its joins carried out."""

    source: Source
    partitions: Sequence[Partition]
    notes: list[str]
    joins: list[JoinCounts]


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
    for _, step in steps:
        if spec.early_stopping and isinstance(step, Pipeline) and can_stop_early(step[-1]):
            raise InputError(
                f"--early-stopping cannot reach the booster in this {type(step).__name__}. List its steps."
            )
    if spec.early_stopping and not any(can_stop_early(step) for _, step in steps):
        raise InputError(
            "--early-stopping is for LightGBM, XGBoost and scikit-learn's gradient boosting, and no candidate ends in "
            "one of those. Leave it out."
        )
    prefixes = tuple(dict.fromkeys(prefix for prefix, _ in steps))
    for name in fit_params:
        if "__" in name and not name.startswith(prefixes):
            raise InputError(f"--fit-params {name!r} is for no step. Start it with one of {listing(prefixes)}.")
