"""`daskeval.Evaluator`: the core, for rows that the caller brings."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Never, Self

from daskeval.api.result import Result
from daskeval.core import FirstPass, make_plan, named_columns
from daskeval.core.saving import saved_options, state_from_bytes, state_to_bytes
from daskeval.core.single_pass import RunningSummary
from daskeval.errors import InputError, listing
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.keywords import ClassValue, Directions, Metrics, Names, errors_in_keywords
from daskeval.results import Provenance
from daskeval.runner.provenance import recorded_options
from daskeval.sources import notes_on_texts, scan_table
from daskeval.tallies import Tally, merge_tallies

_NEED_A_SECOND_LOOK = ("exact", "query", "find_slices")


class Evaluator:
    """Measures predictions that arrive a table at a time, as in a training loop or on another engine's workers.

    It takes the keywords of `evaluate`, less those about files and clusters. It sees each row once, so its memory is
    bounded however many there are, and ranking metrics report the ``error_bound`` that they reached.

    Examples
    --------
    >>> evaluator = daskeval.Evaluator(label="y", score="p", by=["country"])
    >>> for table in tables:
    ...     evaluator.update(table)
    >>> evaluator.result()["roc_auc"]
    """

    @errors_in_keywords(EvaluateSpec)
    def __init__(
        self,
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
        intervals: bool = False,
        unit: str | None = None,
        baseline: Names | None = None,
        model: Names | None = None,
        reference: str | None = None,
        gate: Names | None = None,
        inconclusive: Literal["stop", "pass"] = "stop",
        min_rows: int = 100,
        worst: int | None = None,
        worst_column: Names | None = None,
        where: Names | None = None,
        column: Names | Mapping[str, str] | None = None,
        negative_rate: float | str | None = None,
        missing: Literal["error", "drop"] = "error",
        figures: bool = True,
        **unknown: Never,
    ) -> None:
        spec = EvaluateSpec.of_arguments(locals())
        for name in sorted(unknown.keys() & spec.given()):
            reason = "sees each row once" if name in _NEED_A_SECOND_LOOK else "takes tables in this process"
            raise InputError(f"An Evaluator {reason}, so it takes no {name}=. Use daskeval.evaluate for that.")
        self._start(spec, None, Tally())

    def _start(self, spec: EvaluateSpec, running: RunningSummary | None, tally: Tally) -> None:
        self._tally = tally
        self._spec = spec
        self._columns = named_columns(spec)
        self._running = running  # None until there are rows to infer the task from

    @errors_in_keywords(EvaluateSpec)
    def update(self, table: Any) -> None:
        """Add a table's rows: those of a dict of arrays, a pandas, Polars or Arrow table, or an Arrow reader.

        The arrays may be reused afterwards. A table that is refused leaves the evaluator as it was.
        """
        rows = scan_table(table, self._spec, names=self._columns)
        running = self._running or RunningSummary(FirstPass.of(make_plan(self._spec, rows)))
        tally = Tally()
        summary = running.first.map(rows.read(running.first.columns, start=running.rows_seen, tally=tally))
        if summary.rows_seen or summary.is_abandoned:
            running.add(summary)
            self._running = running
        self._tally = merge_tallies([self._tally, tally])

    @errors_in_keywords(EvaluateSpec)
    def merge(self, other: "Evaluator") -> None:
        """Add the rows of another evaluator with the same options. That one is left as it was."""
        if not isinstance(other, Evaluator):
            raise InputError(f"merge takes an Evaluator, not {type(other).__name__}. For bytes, use from_bytes first.")
        ours, theirs = (saved_options(each._spec) for each in (self, other))
        differing = [name for name in self._spec.options() if ours.get(name) != theirs.get(name)]
        if differing:
            raise InputError(f"The evaluators differ in {listing(differing)}. Make both with the same options.")
        if other._running is not None:
            self._add(other._running)
        self._tally = merge_tallies([self._tally, other._tally])

    def _add(self, other: RunningSummary) -> None:
        running = self._running or RunningSummary(other.first)
        if running.first.plan.task != other.first.plan.task:
            raise InputError(
                "The evaluators took their first tables in different ways. Give both the same --task, "
                "and tables with the same columns in the same order."
            )
        running.add(other.summary())
        self._running = running

    @errors_in_keywords(EvaluateSpec)
    def result(self) -> Result:
        """The result for all rows so far. More may be added afterwards."""
        if self._running is None:
            raise InputError("There are no rows to evaluate yet. Call update with a table first.")
        provenance = Provenance(options=recorded_options(self._spec))
        result = self._running.result()
        return Result(result.replace(notes=[*notes_on_texts(self._tally), *result.notes], provenance=provenance))

    @errors_in_keywords(EvaluateSpec)
    def to_bytes(self) -> bytes:
        """The options and the state, in a versioned format that holds no pickle."""
        return state_to_bytes(self._spec, self._running, self._tally)

    @classmethod
    def from_bytes(cls, data: bytes, metrics: Iterable[Any] = ()) -> Self:
        """The evaluator that `to_bytes` saved, with this version of daskeval or an earlier one.

        The bytes hold no code, so any `Metric` that it had must be given again, among the `metrics`.
        """
        evaluator = cls.__new__(cls)
        evaluator._start(*state_from_bytes(data, list(metrics)))
        return evaluator
