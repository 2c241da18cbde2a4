"""Scores every candidate on every split, in the fastest way that gives scikit-learn's answer."""

from collections.abc import Sequence
from itertools import product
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


def print_outcomes(outcomes: Sequence[Outcome], candidates: Sequence[dict[str, Any]]) -> None:
    """Print a line for each fit, as `verbose` asks."""
    splits = len(outcomes) // len(candidates)
    for outcome, (params, split) in zip(outcomes, product(candidates, range(splits)), strict=True):
        settings = "".join(f"{name}={value}; " for name, value in params.items())
        score = "failed" if outcome.error else f"score={outcome.scores['test']}"
        print(
            f"[CV {split + 1}/{splits}] END {settings}{score}; total time={outcome.fit_time + outcome.score_time:.1f}s"
        )
