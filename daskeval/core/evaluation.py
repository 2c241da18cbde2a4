"""An evaluation in progress: it says which pass it needs next, takes in that pass's output, and gives the result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from daskeval.core.assembly.result import assemble_result
from daskeval.core.inference.findings import Finding, find_all
from daskeval.core.inference.gates import Gate, apply_rules
from daskeval.core.passes.base import LaterPass, Pass
from daskeval.core.passes.first import FirstPass
from daskeval.core.passes.pooling import pooling_pass
from daskeval.core.passes.queries import query_pass
from daskeval.core.passes.refinement import SortPass, refinement_pass
from daskeval.core.passes.replicates import replicate_pass
from daskeval.core.plan import Plan
from daskeval.core.settling import revised_plan, settled_state
from daskeval.core.state import EvaluationState
from daskeval.core.summary import PassOutput, Summary
from daskeval.core.tolerances import steps_in_doubt, usual_tolerances
from daskeval.metrics import MetricRequest
from daskeval.results import EvaluationResult, JoinCounts

if TYPE_CHECKING:
    from daskeval.core.weak_slices.search import SliceSearch

JoinsByInput = Sequence[Sequence[JoinCounts]]  # a reference that is another input comes second


class Evaluation:
    """Whoever has the rows drives it, by running each `next_pass` and letting it `absorb` the output."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._sides: list[_Side] = []  # the rows that are judged, and then any reference's
        self._inferred: tuple[list[Finding], list[Gate]] | None = None
        self._search: SliceSearch | None = None

    def next_pass(self) -> Pass | None:
        """The pass that must be run over all rows next, or None if the result is ready."""
        if not self._sides:
            return FirstPass.of(self._plan)
        if self._search and self._search.scan:
            return self._search.scan
        scan = self._later_pass()
        if scan is None:
            self._tighten_for_gates()
        return scan or self._later_pass()

    def absorb(self, scan: Pass, output: PassOutput, joins: JoinsByInput = ((),)) -> None:
        """Take in the merged output of the pass that was asked for. Gates may test what any `joins` have counted."""
        self._inferred = None
        if isinstance(scan, FirstPass) and isinstance(output, Summary):
            self._absorb_first(scan, output, joins)
        elif self._search and scan is self._search.scan:
            self._search.absorb(output)
        elif isinstance(scan, LaterPass) and self._sides:
            self._sides[-1 if scan.plan.is_reference else 0].absorb(scan, output)
        else:
            raise ValueError("This is not the pass that the evaluation asked for.")

    def result(self) -> EvaluationResult:
        if not self._sides:
            raise ValueError("The evaluation has not had its first pass.")
        result = assemble_result(self._sides[0].state, *self._findings_and_gates())
        if self._search is None:
            return result
        return result.replace(found=self._search.found, notes=[*result.notes, *self._search.notes])

    def _absorb_first(self, first: FirstPass, summary: Summary, joins: JoinsByInput) -> None:
        revised = revised_plan(first.plan, summary)
        if revised is not None:
            self._plan = revised
            return
        state = settled_state(first, summary)
        state.joins = joins[0]
        if state.reference is not None:
            state.reference.joins = joins[-1]
        self._sides = list(map(_Side, state.sides))
        if state.plan.searched:
            from daskeval.core.weak_slices.search import SliceSearch  # it loads SQLGlot

            self._search = SliceSearch(state)

    def _later_pass(self) -> Pass | None:
        return next(filter(None, (side.next_pass() for side in self._sides)), None)

    def _tighten_for_gates(self) -> None:
        """Where an error bound is all that leaves a verdict open, the value must be made exact."""
        own = self._sides[0]
        _, gates = self._findings_and_gates()
        for gate in gates:
            if gate.rule.metric is None:
                continue
            undecided = np.flatnonzero(gate.hinges_on_error_bound())
            own.make_exact(gate.rule.metric, gate.slicing, undecided)
            if gate.rule.against == "reference":
                slicing, positions = own.state.counterparts[gate.slicing]
                self._sides[-1].make_exact(gate.rule.metric, slicing, positions[undecided])

    def _findings_and_gates(self) -> tuple[list[Finding], list[Gate]]:
        if self._inferred is None:
            state = self._sides[0].state
            findings = find_all(state)
            self._inferred = findings, apply_rules(state, findings)
        return self._inferred


class _Side:
    """The state of some rows after their first pass, with the error bounds that later ones must bring it within."""

    def __init__(self, state: EvaluationState) -> None:
        self.state = state
        self._tolerances = usual_tolerances(state)
        self._is_refined = False  # no bin is left to resolve under the present tolerances

    def next_pass(self) -> Pass | None:
        needs = query_pass, self._refinement, replicate_pass, pooling_pass
        return next(filter(None, (needed(self.state) for needed in needs)), None)

    def absorb(self, scan: LaterPass, output: PassOutput) -> None:
        scan.apply(output, self.state)
        self._is_refined = isinstance(scan, SortPass) or self._is_refined

    def make_exact(self, request: MetricRequest, slicing: int, slices: np.ndarray) -> None:
        tolerance = self._tolerances[request, slicing]
        if tolerance[slices].any():
            tolerance[slices] = 0
            self._is_refined = False

    def _refinement(self, state: EvaluationState) -> Pass | None:
        """The pass that brings error bounds nearer to their tolerances, if they are not within them."""
        doubts = {} if self._is_refined else steps_in_doubt(state, self._tolerances)
        self._is_refined = not doubts
        scan = refinement_pass(state, doubts) if doubts else None
        output = scan.output_from_heads(state) if isinstance(scan, SortPass) else None
        if scan is None or output is None:
            return scan
        self.absorb(scan, output)
        return None
