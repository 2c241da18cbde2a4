"""The typed result of an evaluation, which the core builds and the report reads. It does no I/O."""

from daskeval.results.comparisons import Explanation, Leaderboard, Standing
from daskeval.results.decisions import VERDICTS, GateCheck, GateOutcome, Other, Verdict, WorseSlice
from daskeval.results.evaluation import ALL_ROWS, BASELINE, CANDIDATE, EvaluationResult, Provenance
from daskeval.results.joins import JOIN_COUNTS, ROW_COUNTS, JoinCounts
from daskeval.results.measurements import WHOLE, Comparison, Cut, Measurement, MetricInfo, Slices, Target
from daskeval.results.overview import (
    CalibrationCurve,
    ClassAuc,
    ConfusionMatrix,
    FitHistogram,
    Overview,
    PrecisionRecallCurve,
    ResidualHistogram,
    RocCurve,
    ScoreHistogram,
    ThresholdCounts,
)
from daskeval.results.weak_spots import FoundSlice

__all__ = [
    "ALL_ROWS",
    "BASELINE",
    "CANDIDATE",
    "JOIN_COUNTS",
    "ROW_COUNTS",
    "VERDICTS",
    "WHOLE",
    "CalibrationCurve",
    "ClassAuc",
    "Comparison",
    "ConfusionMatrix",
    "Cut",
    "EvaluationResult",
    "Explanation",
    "FitHistogram",
    "FoundSlice",
    "GateCheck",
    "GateOutcome",
    "JoinCounts",
    "Leaderboard",
    "Measurement",
    "MetricInfo",
    "Other",
    "Overview",
    "PrecisionRecallCurve",
    "Provenance",
    "ResidualHistogram",
    "RocCurve",
    "ScoreHistogram",
    "Slices",
    "Standing",
    "Target",
    "ThresholdCounts",
    "Verdict",
    "WorseSlice",
]
