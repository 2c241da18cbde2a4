"""`daskeval.Search`, the result of a cross-validation."""

import json
import mmap
import os
import tempfile
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from daskeval.api.outputs import save
from daskeval.errors import InputError, RunError
from daskeval.metrics.names import metric_advice, own_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from daskeval.crossval.search import SearchResult

_ROW_GROUP_ROWS = 1 << 20
_TABLE_SCHEMA = pa.schema(
    {"candidate": pa.int64()}
    | dict.fromkeys(("model", "params", "diagnosis", "error", "metric"), pa.string())
    | dict.fromkeys(("mean", "std", "pooled", "train_mean"), pa.float64())
    | dict.fromkeys(("test", "train"), pa.list_(pa.float64()))
)


class Search:
    """The result of a cross-validation: every candidate's scores, the winner, and why it won."""

    exit_status = 0

    def __init__(self, result: "SearchResult", temp_dir: str | None = None) -> None:
        self._result = result
        self._document = result.document
        self._temp_dir = temp_dir

    def __getitem__(self, metric: str) -> float | None:
        """Return the winner's mean over the folds."""
        metrics = self.candidates[self.best_index]["metrics"]
        name = metric if metric in metrics else own_name(metric)
        if name not in metrics:
            raise KeyError(f"{metric!r} was not measured. {metric_advice(metric, metrics)}")
        return metrics[name]["mean"]

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """Each candidate's parameters, scores, times and diagnosis, as in `result.json`."""
        return self._document["candidates"]

    @property
    def best_index(self) -> int:
        """The winner's place in ``candidates``."""
        return self._document["best"]

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's parameters."""
        return self._result.best_params

    @property
    def best_score(self) -> float | None:
        """The winner's mean over the folds, on the metric that selected it."""
        return self[self._document["metric"]]

    @property
    def best_estimator(self) -> Any:
        """The winner, refitted on all rows but the test rows."""
        return self._result.best_estimator

    @property
    def reason(self) -> str:
        """Why the winner was chosen."""
        return self._document["reason"]

    @property
    def test(self) -> dict[str, float | None] | None:
        """The refitted winner's scores on the test rows. None without `test_size`."""
        return self._document["test"]

    @property
    def nested(self) -> dict[str, Any] | None:
        """Each metric's scores in the outer folds, and their `winners`. None without `outer_folds`."""
        return self._document["nested"]

    @property
    def estimators(self) -> list[list[Any] | None]:
        """For each candidate, each split's fitted model. None for a candidate that failed."""
        if self._result.estimators is None:
            raise InputError("The fitted models were not kept. Pass keep_estimators=True.")
        return self._result.estimators

    @cached_property
    def predictions(self) -> pa.Table:
        """The winner's out-of-fold predictions, in the order of the rows."""
        return pa.concat_tables(self._predicted())

    @property
    def content(self) -> dict[str, Any]:
        """What the report reads."""
        return self._document

    def to_dict(self) -> dict[str, Any]:
        """Return what `result.json` holds."""
        return self._document

    def to_arrow(self) -> pa.Table:
        """Return a table with a row for each candidate and metric."""
        rows = []
        for index, candidate in enumerate(self.candidates):
            row = candidate | {"candidate": index, "params": json.dumps(candidate["params"])}
            by_metric = [row | scores | {"metric": metric} for metric, scores in candidate["metrics"].items()]
            rows += by_metric or [row]
        return pa.Table.from_pylist(rows, _TABLE_SCHEMA)

    def to_markdown(self) -> str:
        """Return what `--format markdown` prints: a summary that is fit for a pull request."""
        from daskeval.report.markdown import as_markdown

        return as_markdown(self._document)

    def plot(self, kind: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's figures: "candidates", "validation" or "learning"."""
        from daskeval.report.plots import plot

        return plot(self._document, kind, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `--output` does."""
        save(folder, self.files())

    def files(self) -> dict[str, Any]:
        """Return the contents of each output file, by name."""
        from daskeval.report.files import output_files
        from daskeval.usercode.pickling import dumps_with_code

        products = {"model.joblib": dumps_with_code(self.best_estimator), "predictions.parquet": self._parquet()}
        return output_files(self._document) | products

    def _predicted(self) -> Iterator[pa.Table]:
        if "predictions" in vars(self):
            return iter([self.predictions])
        if self._result.predictions is None:
            raise InputError("This search was run without its predictions. Use cross_validate, or give it an output.")
        return self._result.predictions()

    def _parquet(self) -> memoryview:
        """Encode the predictions by way of a file, as those of streamed rows may not fit in memory."""
        import pyarrow.parquet as pq

        tables = _row_groups(self._predicted())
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


def _row_groups(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables, to make row groups of a useful size."""
    waiting: list[pa.Table] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= _ROW_GROUP_ROWS:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)


def _repetitive(schema: pa.Schema) -> list[str]:
    """List the columns that are worth encoding with a dictionary."""
    return [field.name for field in schema if field.name != "row" and not pa.types.is_floating(field.type)]
