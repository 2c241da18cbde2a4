"""The result of an evaluation, as Python users hold it."""

import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from daskeval.api.outputs import save
from daskeval.errors import InputError, listing
from daskeval.metrics import parse_metric
from daskeval.metrics.names import metric_advice, own_name
from daskeval.results import EvaluationResult, Measurement, Target
from daskeval.results.document import SCHEMA, to_document
from daskeval.results.rows import RowBlock, as_dicts
from daskeval.results.stored import from_document
from daskeval.spelling import class_name

if TYPE_CHECKING:
    import pyarrow
    from matplotlib.axes import Axes

_GATE_FAILED = 3
_GATE_INCONCLUSIVE = 4


class Result:
    """The outcome of an evaluation.

    `Result(json.load(file))` opens a saved one. It also shows, plots and saves the `result.json` of a search.
    """

    def __init__(self, document: dict[str, Any] | EvaluationResult) -> None:
        self._given = document
        if isinstance(document, EvaluationResult):
            return
        if not isinstance(document, dict) or "schema" not in document:
            raise InputError("Result takes what a result.json holds, as in Result(json.load(file)).")
        if document["schema"] != SCHEMA:
            raise InputError(
                f"This result has schema {document['schema']!r}, and this daskeval reads {SCHEMA}. Upgrade it."
            )

    @cached_property
    def content(self) -> EvaluationResult | dict[str, Any]:
        """What the report reads: an evaluation's typed result, or a search's document."""
        if isinstance(self._given, EvaluationResult) or self._given.get("command") == "cv":
            return self._given
        return from_document(self._given)

    def __getitem__(self, metric: str) -> float | None:
        """Return a metric's value on all rows."""
        return self.get(metric)

    def get(
        self,
        metric: str,
        slice: Mapping[str, Any] | None = None,
        cls: Any = None,
        output: str | None = None,
        model: str | None = None,
    ) -> float | None:
        """Return a metric's value for all rows or in a slice, for one class or output. It is None if undefined.

        It is the first model's, unless another or the baseline is named.
        """
        is_baseline = model is not None and model == self._evaluation.baseline
        measurement, position, column = self._find(metric, slice, cls, output, None if is_baseline else model)
        values = measurement.baseline.other if is_baseline and measurement.baseline else measurement.value
        value = float(values[position, column])
        if not math.isfinite(value):
            return None
        return int(value) if self._evaluation.is_whole(measurement.metric) else value

    def row(
        self,
        metric: str,
        slice: Mapping[str, Any] | None = None,
        cls: Any = None,
        output: str | None = None,
        model: str | None = None,
    ) -> dict[str, Any]:
        """Return the same value's metric row, with its interval, error bound, threshold, comparisons and note."""
        measurement, position, column = self._find(metric, slice, cls, output, model)
        block = RowBlock(self._evaluation, [measurement], _only(position), _only(column))
        return as_dicts([block])[0]

    @property
    def verdict(self) -> str | None:
        """The worst of the gates' verdicts: "pass", "inconclusive" or "fail". It is None without gates."""
        return self.content.verdict if isinstance(self.content, EvaluationResult) else None

    @property
    def exit_status(self) -> int:
        """The status that the command would exit with: 3 if a gate failed, 4 if one is inconclusive, or else 0."""
        if self.verdict == "fail":
            return _GATE_FAILED
        if self.verdict == "inconclusive" and self._evaluation.provenance.options.get("inconclusive") != "pass":
            return _GATE_INCONCLUSIVE
        return 0

    @property
    def found(self) -> list[dict[str, Any]] | None:
        """The weak slices, the clearest first, as `result.json` lists them. It is None without `find_slices`."""
        return self._document.get("found")

    @property
    def worst(self) -> "pyarrow.Table | None":
        """The rows with the greatest loss, worst first. It is None without `worst`, and in a reopened result."""
        return self._evaluation.worst

    def to_dict(self) -> dict[str, Any]:
        """Return what `result.json` holds."""
        return self._document

    def to_arrow(self) -> "pyarrow.Table":
        """Return the metric rows as a table, in which `slice` is a map from column to value."""
        from daskeval.report.arrow import metrics_table

        return metrics_table(self._evaluation)

    def to_markdown(self) -> str:
        """Return what `--format markdown` prints: a summary that is fit for a pull request."""
        from daskeval.report.markdown import as_markdown

        return as_markdown(self.content)

    def plot(self, kind: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's figures, such as "roc", "pr", "confusion", "calibration" or "residuals"."""
        from daskeval.report.plots import plot

        return plot(self.content, kind, ax)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what `--output` does."""
        save(folder, self.files())

    def files(self) -> dict[str, bytes]:
        """Return the files that `save` writes, by name. A saved result's `result.json` stays as it was."""
        from daskeval.report.files import output_files

        return output_files(self.content, self._given if isinstance(self._given, dict) else None)

    def __repr__(self) -> str:
        from daskeval.report.terminal import as_text

        return as_text(self.content)

    def _repr_html_(self) -> str:
        from daskeval.report.page import notebook_html

        return notebook_html(self.content)

    @cached_property
    def _document(self) -> dict[str, Any]:
        return to_document(self._given) if isinstance(self._given, EvaluationResult) else self._given

    @property
    def _evaluation(self) -> EvaluationResult:
        if not isinstance(self.content, EvaluationResult):
            raise InputError("This is the result of a search. Its scores are in to_dict()['candidates'].")
        return self.content

    def _find(
        self, metric: str, slice: Mapping[str, Any] | None, cls: Any, output: str | None, model: str | None
    ) -> tuple[Measurement, int, int]:
        """Return the measurement that has a value, with the value's row and column in its arrays."""
        if not isinstance(slice, Mapping | None):
            raise InputError(f"slice takes a dict of column and value, such as {{'country': 'DE'}}, not {slice!r:.60}.")
        result = self._evaluation
        judged = [each for each in result.models if each != result.baseline]
        if model is not None and model not in judged:
            raise KeyError(f"The models that have rows of their own are {listing(judged)}, not {model!r}.")
        name = self._measured_name(metric)
        wanted = {column: _slice_text(value) for column, value in (slice or {}).items()}
        target = Target(None if cls is None else class_name(str(cls)), None if output is None else str(output))
        for slicing, slices in enumerate(result.slicings):
            measurement = result.measured(slicing, model).get(name)
            if measurement is None or wanted.keys() != set(slices.columns):
                continue
            position = slices.positions.get(tuple(wanted[column] for column in slices.columns))
            column = measurement.positions.get(target)
            if position is None or column is None:
                continue
            if slices.rows[position] and measurement.is_listed(position, column):
                return measurement, position, column
        message = f"There is no {name} for {slice=}, {cls=} and {output=}."
        if cls is None and result.task in ("multiclass", "multilabel"):
            message += " It has a value for each class: name one with cls=."
        raise KeyError(message)

    def _measured_name(self, metric: str) -> str:
        measured = self._evaluation.metrics_by_name
        if metric in measured:
            return metric
        name = parse_metric(metric).name if "@" in metric else own_name(metric)
        if name not in measured:
            raise KeyError(f"{metric!r} was not measured. {metric_advice(metric, measured)}")
        return name


def _only(position: int) -> slice:
    return slice(position, position + 1)


def _slice_text(value: Any) -> str | None:
    """Spell a slice's value as the result does, so that 2 finds "2" and True finds "true"."""
    if value is None or isinstance(value, str):
        return value
    return {"True": "true", "False": "false"}.get(str(value)) or class_name(str(value))
