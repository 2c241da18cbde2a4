"""An evaluation of rows that come by once, in any number of pieces."""

import sys

from daskeval.core.assembly.result import assemble_result
from daskeval.core.inference.findings import find_all
from daskeval.core.inference.gates import apply_rules
from daskeval.core.passes.first import FirstPass
from daskeval.core.settling import check_no_overflow, joint_profile, settled_state
from daskeval.core.slicing import SliceKey
from daskeval.core.summary import Summary
from daskeval.core.tolerances import steps_in_doubt, usual_tolerances
from daskeval.errors import InputError, listing
from daskeval.results import EvaluationResult
from daskeval.spelling import MISSING_SPELLINGS
from daskeval.tasks import Classification, Profile, Regression, Task
from daskeval.tasks.profile import merge_profiles

# A merge costs about as much as the whole summary is large, so small ones wait for each other.
_MAX_WAITING = 256
_MAX_WAITING_BYTES = 32 << 20

_WIDE_BOUNDS = (
    "One look at these scores leaves some error bounds wider than usual. "
    "Check each row's error_bound, or use daskeval.evaluate, which would read them again."
)


class RunningSummary:
    """Adds up the summaries of a first pass that no other can follow."""

    def __init__(self, first: FirstPass) -> None:
        self.first = first
        self.rows_seen = 0
        self._parts: list[Summary] = []
        self._waiting_bytes = 0
        self._profile = Profile()
        self._slices: list[set[SliceKey]] = [set() for _ in first.plan.slicings]

    def add(self, summary: Summary) -> None:
        """Take in more rows. If they are refused, nothing changes."""
        profile = merge_profiles([self._profile, joint_profile(summary)])
        _check_needs_no_second_look(self.first.plan.task, profile, summary.rows_with_weight)
        for side in summary.sides:
            check_no_overflow(self.first, side)
        new_slices = [
            {key for side in summary.sides for key in side.slices[slicing]} - known
            for slicing, known in enumerate(self._slices)
        ]
        n_slices = [len(known) + len(new) for known, new in zip(self._slices, new_slices, strict=True)]
        self.first.check_sizes(n_slices, len(self.first.plan.task.class_axis(profile)))

        parts = [*self._parts, summary]
        waiting_bytes = self._waiting_bytes + sys.getsizeof(summary)
        if len(parts) > _MAX_WAITING or waiting_bytes > _MAX_WAITING_BYTES:
            parts = [self.first.merge(parts)]
            waiting_bytes = 0
        self._parts = parts
        self._waiting_bytes = waiting_bytes
        self._profile = profile
        for known, new in zip(self._slices, new_slices, strict=True):
            known |= new
        self.rows_seen += summary.rows_seen

    def summary(self) -> Summary:
        """The summary of all rows so far."""
        return self.first.merge(self._parts)

    def result(self) -> EvaluationResult:
        """The result so far, with the error bounds that one pass has reached."""
        state = settled_state(self.first, self.summary())
        findings = find_all(state)
        result = assemble_result(state, findings, apply_rules(state, findings))
        if any(steps_in_doubt(side, usual_tolerances(side)) for side in state.sides):
            return result.replace(notes=[*result.notes, _WIDE_BOUNDS])
        return result


def _check_needs_no_second_look(task: Task, profile: Profile, new_rows: int) -> None:
    """Refuse now, rather than after the last rows, what would take another pass or could not be settled."""
    revised = task.revised(profile)
    if isinstance(revised, Regression):
        raise InputError(
            f"The first values of {task.label[0]!r} and its predictions looked like classes, but later ones look like "
            "amounts. Give --task classification or --task regression."
        )
    if revised is not None:
        spellings = sorted(profile.classes.keys() & MISSING_SPELLINGS)
        raise InputError(f"The classes are numbers, but for {listing(spellings)}. If that means missing, make it null.")
    if isinstance(task, Classification) and profile.classes:
        task.check_classes(profile.classes)
    if isinstance(task, Regression) and new_rows:
        task.settled(profile, new_rows)
