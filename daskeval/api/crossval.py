"""`daskeval.cross_validate`."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import TYPE_CHECKING, Any, Literal, Never

from daskeval.api.outputs import CROSSVAL_FILES, publishing
from daskeval.api.search import Search
from daskeval.crossval.warm_up import warm_workers
from daskeval.errors import InputError
from daskeval.execution.host import SharedChanges
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.keywords import ClassValue, Directions, Location, Metrics, Names, errors_in_keywords

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.model_selection import BaseCrossValidator

_MAX_EAGER_PREDICTIONS = 10_000_000  # past this many rows, predictions wait until they are asked for
_SKLEARN_KEYWORDS = {
    "cv": "folds= for a count, or split= for a splitter",
    "scoring": "metric=, with a name that `daskeval metrics` lists or {'name': scorer}",
    "params": "param= for a grid, or fit_params= for the keywords of fit",
    "param_grid": "param=",
    "param_distributions": "param=",
    "n_iter": "candidates=",
    "n_jobs": "workers=",
    "random_state": "seed=",
    "sample_weight": "weight=",
    "return_estimator": "keep_estimators=",
}
_stdout = SharedChanges()


@errors_in_keywords(CrossvalSpec)
def cross_validate(
    estimator: Any,
    source: Any,
    y: "ArrayLike | None" = None,
    *,
    label: Names | None = None,
    feature: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    query: "str | ArrayLike | None" = None,
    weight: "str | ArrayLike | None" = None,
    param: Mapping[str, Any] | Iterable[Mapping[str, Any] | str] | str | None = None,
    candidates: int | None = None,
    fit_params: Mapping[str, Any] | Names | None = None,
    early_stopping: float | None = None,
    metric: Metrics = None,
    better: Directions | None = None,
    task: Literal["classification", "multilabel", "regression"] | None = None,
    positive: ClassValue | None = None,
    split: "str | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None" = None,
    folds: int | None = None,
    outer_folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    no_shuffle: bool = False,
    group: "str | ArrayLike | None" = None,
    time: "str | ArrayLike | None" = None,
    gap: int = 0,
    horizon: int | None = None,
    window: int | None = None,
    fold_column: "str | ArrayLike | None" = None,
    validation_size: float | None = None,
    test_size: float | None = None,
    select: Literal["best", "simplest"] = "best",
    simpler: Mapping[str, Literal["low", "high"]] | Names | None = None,
    learning_curve: bool = False,
    keep_estimators: bool = False,
    code_dir: Location | None = None,
    where: Names | None = None,
    column: Names | Mapping[str, str] | None = None,
    negative_rate: float | str | None = None,
    join: Any = None,
    on: Names | None = None,
    join_where: Names | None = None,
    within: str | None = None,
    unmatched: Literal["error", "drop", "keep"] | None = None,
    earliest: str | None = None,
    latest: str | None = None,
    missing: Literal["error", "drop"] = "error",
    encoding: str = "utf-8",
    quoting: Literal["none", "double", "backslash"] | None = None,
    names: Names | None = None,
    output: Location | None = None,
    cache: Location | None = None,
    workers: int | None = None,
    client: Any = None,
    cluster: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    scheduler_file: Location | None = None,
    tls_ca_file: Location | None = None,
    tls_cert: Location | None = None,
    tls_key: Location | None = None,
    wait: float = 120.0,
    temp_dir: Location | None = None,
    progress: bool = False,
    **unknown: Never,
) -> Search:
    """Cross-validate an estimator, or a grid or dict of them, and choose one.

    The keywords are the options of ``daskeval cv``. One that repeats there takes a list here.

    Parameters
    ----------
    estimator
        A scikit-learn-compatible estimator, its class, a function that builds it, or a dotted path to one of those.
        A list makes a pipeline, and a dict names models to compare.
    source
        Anything that `evaluate` takes or, if `y` is given, X in any form that the estimator takes.
    y
        The labels, if `source` is X. Then `weight`, `group`, `query`, `time` and `fold_column` are arrays too.
    label
        The column that holds the truth. Several make a multi-output regression.
    feature, exclude
        The columns, or patterns such as ``"x_*"``, that are features and that are not. By default, the features are
        all columns that no other keyword names.
    categorical
        The features, or patterns, that reach the estimator as pandas categories.
    query
        The column of the user or query whose rows are ranked against each other. No split cuts through one.
    weight
        The column of non-negative row weights, for the fits and the scores.
    param
        The values to try for each parameter, or a list of such grids. A value may be a SciPy distribution.
    candidates
        Try this many random candidates of the grid.
    fit_params
        Keywords for ``fit``. Those with a value for each row are cut to the fold. ``step__name`` is for one step.
    early_stopping
        The share of each fold's training rows that is split off as a booster's evaluation set.
    metric
        The metrics to report: names, formulas, a `Metric`, or scikit-learn scorers as ``{"name": scorer}``. The first
        selects the winner, and defaults to accuracy or mse, or with `query` to ndcg@10.
    better
        The direction of your own metrics: ``{"cost": "lower"}``.
    task
        Needed only if the estimator does not say whether it is a classifier or a regressor, or for lists as text.
    positive
        The positive class, where that is not 1 or true.
    split
        "kfold", "stratified", "group", "time", "holdout", "loo" or "hash"; a scikit-learn splitter; or pairs of row
        numbers. Default: stratified for a classifier, else kfold, or as `group` or `time` implies.
    folds
        The number of folds. Default: 5.
    outer_folds
        Also repeat the whole search in this many outer folds, and score each winner on rows that it never met.
    repeats
        Split this many times, shuffling anew.
    seed
        Seeds the splits, and estimators that have no ``random_state``.
    no_shuffle
        Cut the rows in their order.
    group
        Rows that share this column's value stay on one side of every split.
    time
        Train on this column's earlier values, and validate on later ones.
    gap
        The number of distinct times left out before held-out rows.
    horizon, window
        The number of distinct times that each fold holds out, and that it trains on.
    fold_column
        The column that gives each row's fold. Rows marked -1 always train.
    validation_size
        The share that a holdout validates on. Default: 0.3.
    test_size
        The share set aside first, to score the refitted winner once.
    select
        "simplest" takes the least complex candidate within one standard error of the best.
    simpler
        Which end of a parameter is simpler, such as ``{"alpha": "high"}``.
    learning_curve
        Also fit the winner on growing shares of the training rows.
    keep_estimators
        Keep each fold's fitted model, in the result's ``estimators``.
    code_dir
        Look for the module of a dotted path here, and then in the current folder.
    where
        Conditions that the rows must meet, in SQL: ``"age >= 18 AND country IN ('US', 'GB')"``.
    column
        Columns to derive, in order: ``"margin = price - cost"``, or a mapping of names to SQL.
    negative_rate
        The share of negatives that the log kept, as a number or a column. Each then weighs its inverse.
    join
        A source whose columns are added to the rows, or a list of them. ``"join.matched"`` says if a row has a match.
    on, join_where
        The key (``"id"``, ``"query,item"`` or ``"id=impression_id"``) and the joined rows to use, once or for each.
    within
        ``"TIME,JOINED_TIME,24h"``: only a match within this span after the row's time counts.
    unmatched
        Whether a row with no match stops the run, is dropped and counted, or is kept with nulls.
    earliest, latest
        The joined column that says which of a key's rows counts, when they disagree.
    missing
        Whether a row that lacks a label, weight, group, time or fold stops the run, or is dropped and counted.
    encoding, quoting
        How text files are written. `quoting` is needed only where their quotes can be read in two ways.
    names
        The columns of text files that have no header, such as ``["clicked", "score"]``.
    output
        A folder to write ``result.json``, ``model.joblib``, ``predictions.parquet`` and more to.
    cache
        A folder that keeps finished fits for later runs.
    workers
        Run on this many local cores. Default: the active Dask client for files and Dask DataFrames, else all cores.
    client, cluster, scheduler, scheduler_file
        A Dask cluster to run on: its client, a description of one to start, its address, or a file that has it.
    tls_ca_file, tls_cert, tls_key
        The certificates for a TLS cluster.
    wait
        The seconds after which to give up on a cluster with no scheduler or no worker.
    temp_dir
        Where to keep the rows that processes share, and predictions that do not fit in memory.
    progress
        Report progress on stderr, and send what estimators print there too.

    Returns
    -------
    Search
        Every candidate's scores, the refitted winner, its out-of-fold predictions and the reason why it won.

    Raises
    ------
    InputError
        For bad options or bad input, or if every candidate fails.
    RunError
        If a process, the cluster, the storage or the disk fails.

    Examples
    --------
    >>> search = daskeval.cross_validate(Ridge(), "train/", label="y", param={"alpha": [0.1, 1]})
    >>> search.best_params, search.best_estimator, search.predictions
    """
    arguments = dict(locals())
    for name in sorted(unknown.keys() & _SKLEARN_KEYWORDS):
        raise InputError(f"There is no option {name!r}. Use {_SKLEARN_KEYWORDS[name]}.")
    if y is not None:
        from daskeval.crossval.data.dataset import ArrayInput

        source, arguments = ArrayInput.of(source, y, arguments)
    search = run_search(source, CrossvalSpec.of_arguments(arguments), keep_winner=True)
    if search.to_dict()["rows"] <= _MAX_EAGER_PREDICTIONS:
        _ = search.predictions  # while the files are as they were
    return search


def run_search(source: Any, spec: CrossvalSpec, *, keep_winner: bool = False, date: str | None = None) -> Search:
    """Run a search and write its outputs. Only for those, or with `keep_winner`, are its model and predictions kept."""
    started = time.monotonic()
    stdout = _stdout.holding(_printing_to_stderr) if spec.progress else nullcontext()
    with publishing(spec.output, CROSSVAL_FILES, date) as publish, stdout, warm_workers(spec):
        from daskeval.crossval.search import search

        result = search(source, spec, started, keep_winner=keep_winner or spec.output is not None)
        result.document["date"] = date
        found = Search(result, spec.temp_dir)
        if spec.output is not None:
            publish(found.files())
    return found


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Send what an estimator prints, from Python or from C, to stderr. A command's stdout carries its result."""
    stdout = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
