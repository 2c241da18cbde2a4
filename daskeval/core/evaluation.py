"""An evaluation in progress: it says which pass it needs next, takes in that pass's output, and gives the result."""

from collections.abc import Sequence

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
from daskeval.core.tolerances import Tolerances, steps_in_doubt, usual_tolerances
from daskeval.results import EvaluationResult, JoinCounts


class Evaluation:
    """Whoever has the rows drives it, by running each `next_pass` and letting it `absorb` the output."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._state: EvaluationState | None = None
        self._tolerances: Tolerances = {}
        self._is_refined = False  # no bin is left to resolve under the present tolerances
        self._inferred: tuple[list[Finding], list[Gate]] | None = None

    def next_pass(self) -> Pass | None:
        """The pass that must be run over all rows next, or None if the result is ready."""
        state = self._state
        if state is None:
            return FirstPass.of(self._plan)
        for needed in query_pass, self._refinement, replicate_pass, pooling_pass, self._pass_for_gates:
            scan = needed(state)
            if scan is not None:
                return scan
        return None

    def absorb(self, scan: Pass, output: PassOutput, joins: Sequence[JoinCounts] = ()) -> None:
        """Take in the merged output of the pass that was asked for. Gates may test what any `joins` have counted."""
        self._inferred = None
        if isinstance(scan, FirstPass) and isinstance(output, Summary):
            self._absorb_first(scan, output, joins)
        elif isinstance(scan, LaterPass) and self._state is not None:
            scan.apply(output, self._state)
            self._is_refined = isinstance(scan, SortPass) or self._is_refined
        else:
            raise ValueError("This is not the pass that the evaluation asked for.")

    def result(self) -> EvaluationResult:
        if self._state is None:
            raise ValueError("The evaluation has not had its first pass.")
        return assemble_result(self._state, *self._findings_and_gates(self._state))

    def _absorb_first(self, first: FirstPass, summary: Summary, joins: Sequence[JoinCounts]) -> None:
        revised = revised_plan(first.plan, summary)
        if revised is not None:
            self._plan = revised
            return
        self._state = settled_state(first, summary)
        self._state.joins = joins
        self._tolerances = usual_tolerances(self._state)

    def _refinement(self, state: EvaluationState) -> Pass | None:
        """The pass that brings error bounds nearer to their tolerances, if they are not within them."""
        doubts = {} if self._is_refined else steps_in_doubt(state, self._tolerances)
        self._is_refined = not doubts
        return refinement_pass(state, doubts) if doubts else None

    def _pass_for_gates(self, state: EvaluationState) -> Pass | None:
        """Where an error bound is all that leaves a verdict open, the value must be made exact."""
        _, gates = self._findings_and_gates(state)
        for gate in gates:
            if gate.rule.metric is None:
                continue
            tolerance = self._tolerances[gate.rule.metric, gate.slicing]
            undecided = gate.hinges_on_error_bound()
            if tolerance[undecided].any():
                tolerance[undecided] = 0
                self._is_refined = False
        return self._refinement(state)

    def _findings_and_gates(self, state: EvaluationState) -> tuple[list[Finding], list[Gate]]:
        if self._inferred is None:
            findings = find_all(state)
            self._inferred = findings, apply_rules(state, findings)
        return self._inferred
