"""The search for weak slices, from one pass to the next.

1. A sample gives each column its levels.
2. Half of the units fill a crosstab for each combination of columns. Its clearest slices become suspects.
3. The other half test those, so that the test is honest however many slices were looked at.
"""

from collections.abc import Generator, Iterator, Sequence
from itertools import islice

import numpy as np

from daskeval import arrow_tables
from daskeval.core.inference.intervals import Uncertainty
from daskeval.core.inference.resampling import MIN_UNITS
from daskeval.core.losses import readable_loss
from daskeval.core.passes.base import expect_same_rows
from daskeval.core.plan import Plan
from daskeval.core.slicing import Slicing
from daskeval.core.state import EvaluationState
from daskeval.core.summary import PassOutput
from daskeval.core.weak_slices.cells import CHOOSING_BUCKETS, LOSS, WEIGHT, Yardstick, mean
from daskeval.core.weak_slices.choosing import MAX_FOUND, Suspect, choose, plan_crosstabs
from daskeval.core.weak_slices.confirming import are_confirmed, distinct_slices, excesses, held_out_excesses
from daskeval.core.weak_slices.levels import Levels, ValueLevels, levels_from
from daskeval.core.weak_slices.passes import CrosstabPass, SliceSearchPass, SurveyPass, SuspectPass
from daskeval.results.weak_spots import ComparedWith, FoundSlice
from daskeval.statistics.statistic import State

_SAMPLE_ROWS = 1 << 19
_MAX_STRATA = 1000
_PARTS_WITH_UNITS = 8  # enough to show roughly how far a unit's rows vary together
_NOTABLE_SHARE = 0.01  # of the weight, in values that were not searched


class SliceSearch:
    """Asks for one pass after another, until `scan` is None and the slices are `found`."""

    def __init__(self, state: EvaluationState) -> None:
        self.found: list[FoundSlice] = []
        self.notes: list[str] = []
        self._state = state
        self._compared_with = _compared_with(state.plan)
        self._sides = state.sides if self._compared_with == "reference" else [state]
        self._steps = self._search()
        self.scan: SliceSearchPass | None = next(self._steps)

    def absorb(self, output: PassOutput) -> None:
        try:
            self.scan = self._steps.send(output)
        except StopIteration:
            self.scan = None

    def _search(self) -> Generator[SliceSearchPass, PassOutput]:
        plan = _for_search(self._state.plan)
        rows = self._state.summary.rows_with_weight
        models = [0] if plan.baseline is None else [0, plan.baseline]
        loss = readable_loss(self._sides, models, "--find-slices")
        allows_for_classes = self._compared_with == "other rows" and plan.task.name in ("binary", "multiclass")
        classes = plan.task.n_classes if allows_for_classes else 1
        survey = SurveyPass(plan=plan, loss=loss, classes=classes, rate=min(_SAMPLE_ROWS / rows, 1))
        [surveyed] = (yield survey).states
        if np.count_nonzero(surveyed["sums"][CHOOSING_BUCKETS:].any(axis=(1, 2))) < MIN_UNITS:
            self.notes.append(f"There are too few {'units' if plan.unit else 'rows'} to search for weak slices.")
            return

        sample = arrow_tables.unpacked(surveyed["sample"])
        levels = [levels_from(each, sample[each.name].combine_chunks(), rows) for each in plan.searched]
        yardstick = self._yardstick(survey, surveyed["sums"])
        parts = _PARTS_WITH_UNITS if plan.unit else 1
        crosstabs = plan_crosstabs(levels, plan.slice_depth, parts, rows)
        outputs = yield from self._on_each_side(
            CrosstabPass(plan=plan, levels=levels, yardstick=yardstick, parts=parts, crosstabs=crosstabs)
        )
        tables = [_by_side(outputs, crosstab) for crosstab in range(len(crosstabs))]
        self.notes += _notes_on_rare_values(levels, tables)
        suspects = choose(crosstabs, tables, yardstick, rows)
        if suspects:
            test = SuspectPass(plan=plan, levels=levels, yardstick=yardstick, parts=parts, suspects=suspects)
            outputs = yield from self._on_each_side(test)
            self._report(test, outputs)

    def _report(self, test: SuspectPass, outputs: Sequence[PassOutput]) -> None:
        """Values are those of all of a slice's rows. The interval rests on the half that did not choose it."""
        sums = outputs[0].states[0]
        cells = _by_side(outputs, 0)
        held_out = held_out_excesses(cells, sums, test.suspects, test.yardstick)
        whole = cells.sum(axis=2)
        # The expected loss is the greater of two, unless it is a baseline's or a reference's.
        counted = 2 if self._compared_with == "other rows" else 1
        figures = excesses(whole, test.suspects, test.yardstick), *held_out.interval()
        excess, low, high = (each[:, :counted].min(axis=1).tolist() for each in figures)
        for place in self._listed(test, held_out, [output.states[1] for output in outputs]):
            value = float(mean(whole[0, place + 1], LOSS))
            found = FoundSlice(
                where=_condition(test.suspects[place], test.levels),
                rows=int(sums["rows"][place + 1]),
                metric=test.yardstick.loss.metric,
                value=value,
                expected=value - excess[place],
                compared_with=self._compared_with,
                interval=(min(low[place], excess[place]), max(high[place], excess[place])),
            )
            self.found.append(found)

    def _listed(self, test: SuspectPass, held_out: Uncertainty, by_pattern: Sequence[State]) -> list[int]:
        """The positions of the suspects to list."""
        is_worse, stands_out = are_confirmed(held_out).T
        distinct = distinct_slices(is_worse & stands_out, test.suspects, by_pattern, test.yardstick)
        listed = list(islice(distinct, MAX_FOUND))
        if listed or self._compared_with == "other rows" or not is_worse.any():
            return listed
        self.notes.append(
            f"The slice that was found is worse than the {self._compared_with}, but not clearly more so than the "
            "other rows are."
        )
        p_value = held_out.p_value(np.zeros(1))[:, 0]
        return [int(np.where(is_worse, p_value, 1).argmin())]

    def _on_each_side(self, scan: SliceSearchPass) -> Generator[SliceSearchPass, PassOutput, list[PassOutput]]:
        outputs = []
        for side in self._sides:
            output = yield scan.replace(plan=_for_search(side.plan))
            expect_same_rows(output.rows, side.summary.rows)
            outputs.append(output)
        return outputs

    def _yardstick(self, survey: SurveyPass, sums: np.ndarray) -> Yardstick:
        loss, weight = sums[:CHOOSING_BUCKETS].sum(axis=0).T
        rank = np.argsort(np.argsort(-weight, kind="stable"))
        strata = np.minimum(rank, _MAX_STRATA - 1)
        with np.errstate(all="ignore"):
            means = np.nan_to_num(np.bincount(strata, loss) / np.bincount(strata, weight))
        return Yardstick(
            loss=survey.loss,
            compared_with=self._compared_with,
            baseline=survey.plan.baseline,
            stratum_of_class=tuple(strata.tolist()),
            stratum_means=tuple(means.tolist()),
        )


def _compared_with(plan: Plan) -> ComparedWith:
    if plan.baseline is not None:
        return "baseline"
    return "reference" if plan.has_reference else "other rows"


def _for_search(plan: Plan) -> Plan:
    """The plan that reads no --by, and deals the rows into buckets."""
    return plan.replace(slicings=(Slicing(),), intervals=True)


def _by_side(outputs: Sequence[PassOutput], state: int) -> np.ndarray:
    return np.array([output.states[state]["cells"] for output in outputs])


def _notes_on_rare_values(levels: Sequence[Levels], tables: Sequence[np.ndarray]) -> Iterator[str]:
    for own, table in zip(levels, tables, strict=False):  # the first crosstabs have one column each
        weight = table[0, ..., WEIGHT]
        if isinstance(own, ValueLevels) and weight[-1].sum() > _NOTABLE_SHARE * weight.sum():
            share = weight[-1].sum() / weight.sum()
            yield f"The values of {own.operand.name!r} in {share:.0%} of the rows are too rare to search."


def _condition(suspect: Suspect, levels: Sequence[Levels]) -> str:
    is_alone = len(suspect) == 1
    return " AND ".join(levels[span.column].condition(span.start, span.stop, is_alone) for span in suspect)
