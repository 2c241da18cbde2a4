"""`daskeval.evaluate`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Never

from daskeval.api.outputs import publishing
from daskeval.api.result import Result
from daskeval.errors import InputError
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.keywords import ClassValue, Directions, Location, Metrics, Names, errors_in_keywords
from daskeval.runner.run import run


@errors_in_keywords(EvaluateSpec)
def evaluate(
    source: Any,
    *,
    label: Names | None = None,
    score: Names | None = None,
    prediction: Names | None = None,
    weight: str | None = None,
    metric: Metrics = None,
    better: Directions | None = None,
    by: Names | None = None,
    task: Literal["classification", "multilabel", "regression"] | None = None,
    positive: ClassValue | None = None,
    classes: str | Iterable[ClassValue] | None = None,
    threshold: float | None = None,
    logits: bool = False,
    n_features: int | None = None,
    query: str | None = None,
    exact: bool = False,
    intervals: bool = False,
    unit: str | None = None,
    baseline: Names | None = None,
    model: Names | None = None,
    reference: str | None = None,
    reference_input: Any = None,
    gate: Names | None = None,
    inconclusive: Literal["stop", "pass"] = "stop",
    min_rows: int = 100,
    find_slices: Names | None = None,
    slice_depth: int = 2,
    worst: int | None = None,
    worst_column: Names | None = None,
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
    missing: Literal["error", "drop", "unretrieved"] = "error",
    encoding: str = "utf-8",
    quoting: Literal["none", "double", "backslash"] | None = None,
    names: Names | None = None,
    figures: bool = True,
    output: Location | None = None,
    cache: Location | None = None,
    code_dir: Location | None = None,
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
) -> Result:
    """Measure a model's predictions.

    The keywords are the options of ``daskeval evaluate``. One that repeats there takes a list here.

    Parameters
    ----------
    source
        A file, folder, glob or URL; a pandas, Polars, Arrow or Dask table; a dict of arrays; an Arrow reader, a Polars
        lazy frame or a DuckDB relation; or a list of paths, or of tables.
    label
        The column that holds the truth. For several labels or outputs: a column for each (``"y_*"`` will do), or one
        of lists, as a 2-D array is.
    score
        The positive class's score, a column of lists of scores, or a column for each class (``"p_*"`` will do).
    prediction
        The predicted class or number. Several come in any form that the label may have.
    weight
        The column of non-negative row weights.
    metric
        The metrics to report, in place of the task's usual ones. ``daskeval metrics`` lists the built-in ones. Your
        own is a formula, such as ``"cost = sum(amount * model.prediction)"``, or a `Metric`.
    better
        The direction of your own metrics, or their best value: ``{"cost": "lower", "coverage": 0.8}``.
    by
        Slicings to report too: ``"country"``, ``"country,device"``, ``"ts:day"`` or ``"age:18:30:60"``.
    task
        Needed only where the columns and the metrics leave it open.
    positive
        The positive class, where that is not 1 or true.
    classes
        The class or label of each score column or list position.
    threshold
        A row is positive when its score is at least this. Default: 0.5, or 0 for logits.
    logits
        Whether scores are logits.
    n_features
        The model's number of features, which adds ``adjusted_r2``.
    query
        The column of the user or query whose rows are ranked against each other.
    exact
        Allow no error from binning scores. It may read the source again.
    intervals
        Add 95% intervals. Implied by `unit`, `gate` and any comparison.
    unit
        The column of the independent unit, such as a user, whose rows may be correlated.
    baseline
        Another model's column or columns, compared on the same rows.
    model
        More models of the same kind as `score`, or else as `prediction`. The result then has a leaderboard.
    reference, reference_input
        The rows to compare with, which count in no other figure: a condition in SQL, or another source.
    gate
        Rules to pass: ``"roc_auc >= 0.75"``, ``"delta.log_loss <= 0.01 by country"`` or ``"change.rmse <= 5%"``.
    inconclusive
        Whether an inconclusive gate makes the result's ``exit_status`` 4 or 0.
    min_rows
        The fewest rows that a gate tests a slice on by itself.
    find_slices, slice_depth
        Columns to search for slices whose loss is greater than expected, and the most that one slice combines.
    worst, worst_column
        How many rows with the greatest loss to keep as the result's ``worst``, and further columns to keep of them.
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
        Whether a row that lacks a value stops the run, or is dropped and counted. With ``"unretrieved"``, a null score
        means that its model did not retrieve that item of the `query`.
    encoding, quoting
        How text files are written. `quoting` is needed only where their quotes can be read in two ways.
    names
        The columns of text files that have no header, such as ``["clicked", "score"]``.
    figures
        Whether to gather what only the figures need.
    output
        A folder to write ``result.json``, ``metrics.csv``, ``report.html`` and more to.
    cache
        A folder that keeps finished work for later runs.
    code_dir
        Where to look for a metric that is given by its import path, before the current folder.
    workers
        Run on this many local cores. Default: the active Dask client for files and Dask DataFrames, else all cores.
    client, cluster, scheduler, scheduler_file
        A Dask cluster to run on: its client, a description of one to start, its address, or a file that has it.
    tls_ca_file, tls_cert, tls_key
        The certificates for a TLS cluster.
    wait
        The seconds after which to give up on a cluster with no scheduler or no worker.
    temp_dir
        Where to spill what does not fit in memory.
    progress
        Report progress on stderr.

    Returns
    -------
    Result
        The metrics, gates and figures. A failed gate raises nothing: see its ``verdict``.

    Raises
    ------
    InputError
        For bad options or bad input.
    RunError
        If the cluster, the storage or the disk fails.

    Examples
    --------
    >>> result = daskeval.evaluate("preds/", label="clicked", score="p", by=["country"])
    >>> result["roc_auc"], result.get("recall", slice={"country": "DE"})
    """
    if type(label).__name__ in ("Series", "ndarray"):  # as scikit-learn's functions would take it
        raise InputError(
            "label takes a column's name, or a list of names."
            " For arrays, write evaluate({'y': y, 'p': p}, label='y', score='p')."
        )
    spec = EvaluateSpec.of_arguments(locals())
    return run_evaluation(source, spec)


def run_evaluation(source: Any, spec: EvaluateSpec, *, date: str | None = None, is_window: bool = False) -> Result:
    """Evaluate, and publish the result if the options name a folder. A job gives the `date` that it is for."""
    with publishing(spec.output, date=date) as publish:
        found = run(source, spec, is_window)
        result = Result(found.replace(provenance=found.provenance.replace(date=date)))
        if spec.output is not None:
            publish(result.files())
    return result
