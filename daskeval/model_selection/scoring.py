"""Scores every candidate on every split, in the fastest way that gives scikit-learn's answer."""

from collections.abc import Sequence
from typing import Any

from daskeval.model_selection.assessments import ScorerAssessment
from daskeval.model_selection.fitting import Fitting, open_workers
from daskeval.model_selection.least_squares import least_squares_outcomes
from daskeval.model_selection.outcomes import Outcome, report_failures


def scored_outcomes(fitting: Fitting, assessment: ScorerAssessment, n_jobs: int | None) -> list[Outcome]:
    """Return the outcomes of one candidate after another, having given their warnings."""
    with open_workers(n_jobs) as executor:
        outcomes = least_squares_outcomes(fitting, assessment, executor)
        if outcomes is None:
            across_sizes = assessment.needs_only_responses and fitting.data.label is not None
            train_scores = "train" in assessment.sides
            outcomes = fitting.outcomes(assessment, executor, train_scores=train_scores, across_sizes=across_sizes)
    for outcome in outcomes:
        outcome.warn()
    report_failures(outcomes, assessment.error_score)
    return outcomes


def print_outcome(candidates: Sequence[dict[str, Any]], splits: int, index: int, split: int, outcome: Outcome) -> None:
    """Print a line on a fit that has ended, as `verbose` asks."""
    settings = [f"{name}={value}" for name, value in candidates[index].items()]
    scores = [f"{side} score={own}" for side, own in outcome.scores.items()] or ["failed"]
    seconds = outcome.fit_time + outcome.score_time
    print(f"[CV {split + 1}/{splits}] END {', '.join([*settings, *scores])}; total time={seconds:.1f}s")
