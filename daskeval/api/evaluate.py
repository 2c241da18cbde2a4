"""`daskeval.evaluate` and its result."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import groupby, takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, Never

from daskeval.api.outputs import publishing, save
from daskeval.errors import InputError, suggestion
from daskeval.evaluation.run import run
from daskeval.metrics import request
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.keywords import ClassValue, Location, Names, errors_in_keywords
from daskeval.spelling import class_name

if TYPE_CHECKING:
    import pyarrow
    from matplotlib.axes import Axes

_Row = dict[str, Any]
_Slice = frozenset[tuple[str, str | None]]


@errors_in_keywords(EvaluateSpec)
def evaluate(
    source: Any,
    *,
    label: Names | None = None,
    score: Names | None = None,
    prediction: Names | None = None,
    weight: str | None = None,
    metric: Names | None = None,
    by: Names | None = None,
    task: Literal["classification", "regression"] | None = None,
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
    gate: Names | None = None,
    inconclusive: Literal["stop", "pass"] = "stop",
    min_rows: int = 100,
    where: Names | None = None,
    missing: Literal["error", "drop"] = "error",
    encoding: str = "utf-8",
    quoting: Literal["none", "double", "backslash"] | None = None,
    figures: bool = True,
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
) -> "Result":
    """Measure a model's predictions.

    The keywords are the options of ``daskeval evaluate``. One that repeats there takes a list here.

    Parameters
    ----------
    source
        A file, folder, glob or URL; a pandas, Polars, Arrow or Dask table; a dict of arrays; an Arrow reader, a Polars
        lazy frame or a DuckDB relation; or a list of paths, or of tables.
    label
        The column that holds the truth. Several make a multi-output regression.
    score
        The positive class's score, a column of lists of scores, or a column for each class (``"p_*"`` will do).
    prediction
        The predicted class or number, one for each label.
    weight
        The column of non-negative row weights.
    metric
        The metrics to report, in place of the task's usual ones. ``daskeval metrics`` lists them.
    by
        Slicings to report too: ``"country"``, ``"country,device"``, ``"ts:day"`` or ``"age:18:30:60"``.
    task
        Needed only where the columns leave it open.
    positive
        The positive class, where that is not 1 or true.
    classes
        The class of each score column or list position.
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
        Add 95% intervals. Implied by `baseline`, `unit` and `gate`.
    unit
        The column of the independent unit, such as a user, whose rows may be correlated.
    baseline
        Another model's column or columns, compared on the same rows.
    gate
        Rules to pass, such as ``"roc_auc >= 0.75"`` or ``"delta.log_loss <= 0.01 by country"``.
    inconclusive
        Whether an inconclusive gate makes the result's ``exit_status`` 4 or 0.
    min_rows
        The fewest rows that a gate tests a slice on by itself.
    where
        Conditions that the rows must meet, such as ``"age >= 18"``.
    missing
        Whether a row that lacks a value stops the run, or is dropped and counted.
    encoding, quoting
        How text files are written. `quoting` is needed only where their quotes can be read in two ways.
    figures
        Whether to gather what only the figures need.
    output
        A folder to write ``result.json``, ``metrics.csv``, ``report.html`` and more to.
    cache
        A folder that keeps finished work for later runs.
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


def run_evaluation(source: Any, spec: EvaluateSpec, *, date: str | None = None) -> "Result":
    with publishing(spec.output, date=date) as publish:
        result = Result(run(source, spec))
        if spec.output is not None:
            publish(result.files())
    return result


class Result:
    """The outcome of an evaluation.

    `Result(json.load(file))` opens a saved one. It also shows, plots and saves the `result.json` of a search.
    """

    def __init__(self, document: dict[str, Any]) -> None:
        if not isinstance(document, dict) or "schema" not in document:
            raise InputError("Result takes what a result.json holds, as in Result(json.load(file)).")
        if document["schema"] != 1:
            raise InputError(f"This result has schema {document['schema']!r}, and this daskeval reads 1. Upgrade it.")
        self._document = document
        self._indexed: dict[_Slice, dict[tuple[Any, ...], _Row]] = {}

    def __getitem__(self, metric: str) -> float | None:
        return self.get(metric)

    def get(
        self, metric: str, slice: Mapping[str, Any] | None = None, cls: Any = None, output: str | None = None
    ) -> float | None:
        """A metric's value for all rows or in a slice, for one class or output. None if it is undefined."""
        value: float | None = self.row(metric, slice, cls, output)["value"]
        return value

    def row(
        self, metric: str, slice: Mapping[str, Any] | None = None, cls: Any = None, output: str | None = None
    ) -> dict[str, Any]:
        """The same with its interval, error bound, threshold, baseline and note."""
        if not isinstance(slice, Mapping | None):
            raise InputError(f"slice takes a dict of column and value, such as {{'country': 'DE'}}, not {slice!r:.60}.")
        measured = self._document["directions"]
        name = request(metric).name if metric not in measured and "@" in metric else metric
        if name not in measured:
            raise KeyError(f"{metric!r} was not measured. {suggestion(metric, measured)}")
        where = frozenset((column, _slice_text(value)) for column, value in (slice or {}).items())
        try:
            return self._rows_in(where)[name, None if cls is None else class_name(str(cls)), output]
        except KeyError:
            hint = (
                " It has a value for each class: name one with cls=." if self._document["task"] == "multiclass" else ""
            )
            raise KeyError(f"There is no {name} for {slice=}, {cls=} and {output=}.{hint * (cls is None)}") from None

    @property
    def verdict(self) -> str | None:
        """The worst of the gates' verdicts: "pass", "inconclusive" or "fail". None without gates."""
        verdict: str | None = self._document.get("verdict")
        return verdict

    @property
    def exit_status(self) -> int:
        lenient = self._document["options"].get("inconclusive") == "pass"
        return {"fail": 3, "inconclusive": 0 if lenient else 4}.get(self.verdict or "", 0)

    def to_dict(self) -> dict[str, Any]:
        """What `result.json` holds."""
        return self._document

    def to_arrow(self) -> "pyarrow.Table":
        """The metric rows. `slice` is a map from column to value."""
        import pyarrow as pa

        text, number, interval = pa.string(), pa.float64(), pa.list_(pa.float64())
        fields = {"metric": text, "slice": pa.map_(text, text), "class": text, "output": text, "rows": pa.int64()}
        fields |= {"value": number, "error_bound": number, "interval": interval, "threshold": number, "note": text}
        fields |= {"baseline": number, "delta": number, "delta_error_bound": number, "delta_interval": interval}
        return pa.Table.from_struct_array(pa.array(self._metrics, pa.struct(fields)))

    def plot(self, kind: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's figures, such as "roc", "pr", "confusion", "calibration" or "residuals"."""
        from daskeval.report.plots import plot

        return plot(self._document, kind, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `--output` does."""
        save(folder, self.files())

    def files(self) -> dict[str, bytes]:
        from daskeval.report.files import output_files

        return output_files(self._document)

    def __repr__(self) -> str:
        from daskeval.report.terminal import as_text

        return as_text(self._document)

    def _repr_html_(self) -> str:
        from daskeval.report.page import notebook_html

        return notebook_html(self._document)

    @property
    def _metrics(self) -> list[_Row]:
        if self._document.get("command") == "cv":
            raise InputError("This is the result of a search. Its scores are in to_dict()['candidates'].")
        rows: list[_Row] = self._document["metrics"]
        return rows

    def _rows_in(self, where: _Slice) -> dict[tuple[Any, ...], _Row]:
        """Indexed a slice at a time, since there may be millions of rows."""
        if where not in self._indexed:
            rows = self._slices[where] if where else takewhile(lambda row: not row["slice"], self._metrics)
            self._indexed[where] = {(row["metric"], row["class"], row["output"]): row for row in rows}
        return self._indexed[where]

    @cached_property
    def _slices(self) -> dict[_Slice, list[_Row]]:
        return {frozenset(where.items()): list(rows) for where, rows in groupby(self._metrics, itemgetter("slice"))}


def _slice_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return {"True": "true", "False": "false"}.get(str(value)) or class_name(str(value))
