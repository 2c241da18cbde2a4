"""`daskeval.cross_validate` and its result."""

import json
import mmap
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from daskeval.api.outputs import CROSSVAL_FILES, publishing, save
from daskeval.crossval.head_start import head_start
from daskeval.crossval.models.parcel import packed
from daskeval.errors import InputError, RunError, suggestion
from daskeval.options.crossval import CrossvalSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from daskeval.crossval.search import Findings

_PREDICTED_AT_ONCE = 10_000_000  # past this many rows, predictions wait until they are asked for
_SKLEARN_KEYWORDS = {
    "cv": "folds= for a count, or split= for a splitter",
    "scoring": "metric=, with a name that `daskeval metrics` lists",
    "param_grid": "param=",
    "param_distributions": "param=",
    "n_iter": "candidates=",
    "n_jobs": "workers=",
    "random_state": "seed=",
    "sample_weight": "weight=",
    "return_estimator": "keep_estimators=",
}


def cross_validate(estimator: Any, source: Any, y: Any = None, **options: Any) -> "Search":
    """Cross-validate an estimator, or a grid or dict of them, and choose one.

    `source` is anything that `evaluate` takes, or X if `y` is given; then `weight`, `group`, `time` and `fold_column`
    are arrays too. The keywords are the options of `daskeval cv`. `split` may be a scikit-learn splitter, `client` a
    `dask.distributed` client, and `keep_estimators=True` keeps each fold's fitted model:

        search = daskeval.cross_validate(Ridge(), "train/", label="y", param={"alpha": [0.1, 1]}, folds=5)
        search.best_params, search.best_estimator, search.predictions
    """
    for name in sorted(options.keys() & _SKLEARN_KEYWORDS):
        raise InputError(f"There is no option {name!r}. Use {_SKLEARN_KEYWORDS[name]}.")
    if y is not None:
        from daskeval.crossval.data.dataset import Arrays

        source, options = Arrays.of(source, y, options)
    spec = CrossvalSpec.of(options | {"estimator": estimator})
    found = run_search(source, spec, products=True)
    if found.to_dict()["rows"] <= _PREDICTED_AT_ONCE:
        _ = found.predictions  # while the files are as they were
    return found


def run_search(source: Any, spec: CrossvalSpec, *, products: bool = False, date: str | None = None) -> "Search":
    """The winner is refitted, and its predictions gathered, for `products` or for an output folder."""
    started = time.monotonic()
    with publishing(spec.output, CROSSVAL_FILES, date) as publish, head_start(spec), _stdout_kept_clear(spec.progress):
        from daskeval.crossval.search import search

        found = Search(search(source, spec, started, products=products or spec.output is not None), spec.temp_dir)
        if spec.output is not None:
            publish(found.files())
    return found


@contextmanager
def _stdout_kept_clear(is_command: bool) -> Iterator[None]:
    """A command's stdout carries the result, so what an estimator prints, from Python or from C, goes to stderr."""
    with ExitStack() as undo:
        if is_command:
            undo.enter_context(redirect_stdout(sys.stderr))
            undo.callback(os.close, original := os.dup(1))
            undo.callback(os.dup2, original, 1)
            os.dup2(2, 1)
        yield


class Search:
    """The outcome of a cross-validation."""

    exit_status = 0

    def __init__(self, findings: "Findings", temp_dir: str | None = None) -> None:
        self._findings = findings
        self._document = findings.document
        self._temp_dir = temp_dir

    def __getitem__(self, metric: str) -> float | None:
        """The winner's mean over the folds."""
        metrics = self.candidates[self.best_index]["metrics"]
        if metric not in metrics:
            raise KeyError(f"{metric!r} was not measured. {suggestion(metric, metrics)}")
        return metrics[metric]["mean"]

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return self._document["candidates"]

    @property
    def best_index(self) -> int:
        return self._document["best"]

    @property
    def best_params(self) -> dict[str, Any]:
        return self._findings.params

    @property
    def best_score(self) -> float | None:
        return self[self._document["metric"]]

    @property
    def best_estimator(self) -> Any:
        """The winner, refitted on all rows but the test rows."""
        return self._findings.model

    @property
    def reason(self) -> str:
        return self._document["reason"]

    @property
    def test(self) -> dict[str, float | None] | None:
        """The refitted winner's scores on the test rows. None without `test_size`."""
        return self._document["test"]

    @property
    def estimators(self) -> list[list[Any] | None]:
        """For each candidate, each split's fitted model. None for a candidate that failed."""
        if self._findings.estimators is None:
            raise InputError("The fitted models were not kept. Pass keep_estimators=True.")
        return self._findings.estimators

    @cached_property
    def predictions(self) -> pa.Table:
        """The winner's out-of-fold predictions, in the order of the rows."""
        return pa.concat_tables(self._predicted())

    @property
    def content(self) -> dict[str, Any]:
        """What the report reads."""
        return self._document

    def to_dict(self) -> dict[str, Any]:
        """What `result.json` holds."""
        return self._document

    def to_arrow(self) -> pa.Table:
        """A row for each candidate and metric."""
        text, number = pa.string(), pa.float64()
        fields = {
            "candidate": pa.int64(),
            "model": text,
            "params": text,
            "diagnosis": text,
            "error": text,
            "metric": text,
        }
        fields |= dict.fromkeys(("mean", "std", "pooled", "train_mean"), number)
        fields |= dict.fromkeys(("test", "train"), pa.list_(number))
        rows = [
            own | scores | {"candidate": index, "params": json.dumps(own["params"]), "metric": metric}
            for index, own in enumerate(self.candidates)
            for metric, scores in own["metrics"].items() or [(None, {})]
        ]
        return pa.Table.from_pylist(rows, pa.schema(fields))

    def plot(self, kind: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's figures: "candidates", "validation" or "learning"."""
        from daskeval.report.plots import plot

        return plot(self._document, kind, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `--output` does."""
        save(folder, self.files())

    def files(self) -> dict[str, Any]:
        from daskeval.report.files import output_files

        products = {"model.joblib": packed(self.best_estimator), "predictions.parquet": self._parquet()}
        return output_files(self._document) | products

    def _predicted(self) -> Iterator[pa.Table]:
        if "predictions" in vars(self):
            return iter([self.predictions])
        if self._findings.predictions is None:
            raise InputError("This search was run without its predictions. Use cross_validate, or give it an output.")
        return self._findings.predictions()

    def _parquet(self) -> memoryview:
        """By way of a file, as the predictions of streamed rows may not fit in memory either."""
        import pyarrow.parquet as pq

        tables = _gathered(self._predicted())
        first = next(tables)
        try:
            with tempfile.TemporaryFile(dir=self._temp_dir) as file:
                with pq.ParquetWriter(file, first.schema, use_dictionary=_repetitive(first.schema)) as writer:
                    writer.write_table(first)
                    for table in tables:
                        writer.write_table(table)
                file.flush()
                return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError as error:
            raise RunError(f"Cannot write the predictions: {error}. Give --temp-dir a folder with room.") from None

    def __repr__(self) -> str:
        from daskeval.report.terminal import as_text

        return as_text(self._document)

    def _repr_html_(self) -> str:
        from daskeval.report.page import notebook_html

        return notebook_html(self._document)


def _gathered(tables: Iterator[pa.Table], rows: int = 1 << 20) -> Iterator[pa.Table]:
    """Small tables joined, to make row groups of a useful size."""
    waiting: list[pa.Table] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= rows:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)


def _repetitive(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if field.name != "row" and not pa.types.is_floating(field.type)]
