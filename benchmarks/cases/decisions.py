"""What intervals, a baseline and the report add."""

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, Evaluation
from benchmarks.targets import adds_under, faster, memory_under, time_within_reference

ROWS = 100_000_000


def intervals(stage: Stage) -> Race:
    plain = Evaluation(stage.data(rows.clicks, ROWS), BINARY)
    return plain.plus(intervals=True).race([], reference=plain.command("no intervals"))


def baseline(stage: Stage) -> Race:
    plain = Evaluation(stage.data(rows.clicks, ROWS), BINARY | {"by": "segment"})
    return plain.plus(baseline="baseline").race([], reference=plain.command("slices alone"))


def bootstrap(stage: Stage) -> Race:
    work = Evaluation(stage.data(rows.clicks, ROWS // 10), BINARY | {"intervals": True, "metric": ["roc_auc"]})
    return work.race(["rapidstats 100 resamples"])


def report(stage: Stage) -> Race:
    plain = Evaluation(stage.data(rows.clicks, ROWS), BINARY | {"by": "segment"})
    return plain.plus(output=str(stage.scratch / "out")).race([], reference=plain.command("no `--output`"))


CASES = [
    Case("intervals", "`--intervals`", intervals, [time_within_reference(1.5)]),
    Case("baseline", "A baseline, intervals and 200 slices", baseline, [time_within_reference(3), memory_under(2000)]),
    Case("bootstrap", "An interval for ROC AUC", bootstrap, [faster(20)]),
    Case("report", "The report, with 200 slices", report, [adds_under(3)]),
]
