"""Running a job for one day, or for a window of days."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from time import monotonic
from typing import TYPE_CHECKING, Any

from daskeval.api.outputs import CROSSVAL_FILES, EVALUATE_FILES, publishing
from daskeval.errors import InputError
from daskeval.execution.progress import log
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.table import TableSpec
from daskeval.report.text import printable
from daskeval.results import EvaluationResult
from daskeval.scheduling.dates import is_dated, last_day, window
from daskeval.scheduling.job import Job
from daskeval.scheduling.refusal import note_refusal
from daskeval.sources import has_files

if TYPE_CHECKING:
    from daskeval.api.result import Result
    from daskeval.api.search import Search

_THREADS = 8  # an object store answers slowly
_MOST_NAMED_DAYS = 10


def run_job(location: str, on: str | None, days: int | None, overrides: Mapping[str, Any]) -> "Result | Search":
    """Run the job in a file, logging when it starts and how it ends."""
    try:
        job = Job.read(location)
        if (days or job.days) > 1 and not any(map(is_dated, job.paths)):
            raise InputError(f"{location}: a window of several days needs {{date}} in paths, and there is none.")
    except InputError as error:
        note_refusal(location, on, error)
        raise
    covered = window(last_day(on, job.lag_days), days or job.days)
    spec = job.spec_on(covered[-1], overrides)

    started = monotonic()
    title = printable(f"{location} for {_span(covered)}")
    log(f"{title}: started")
    try:
        result = _run(job, covered, spec)
    except BaseException:
        log(f"{title}: failed after {monotonic() - started:,.1f} s")
        raise
    log(f"{title}: done in {monotonic() - started:,.1f} s; {printable(_outcome(result.content, spec))}")
    return result


def _run(job: Job, days: list[date], spec: TableSpec) -> "Result | Search":
    last = days[-1].isoformat()
    try:
        paths = _paths(job, job.paths, days)
        if job.reference_days and isinstance(spec, EvaluateSpec):
            earlier = window(days[0] - timedelta(1), job.reference_days)
            spec = replace(spec, reference_input=tuple(_paths(job, job.paths, earlier)))
        joined_days = window(days[-1] + timedelta(job.join_days), job.reference_days + len(days) + job.join_days)
        spec = replace(spec, join=tuple(_paths(job, [template], joined_days) for template in job.spec.join))
    except BaseException:
        # This is a failed run too, so that history shows a night whose data never came.
        with publishing(spec.output, CROSSVAL_FILES if job.command == "cv" else EVALUATE_FILES, last):
            raise
    if isinstance(spec, CrossvalSpec):
        from daskeval.api.crossval import run_search

        return run_search(paths, spec, date=last)
    from daskeval.api.evaluate import run_evaluation

    assert isinstance(spec, EvaluateSpec)
    return run_evaluation(paths, spec, date=last, is_window=any(map(is_dated, job.paths)))


def _paths(job: Job, templates: Sequence[str], days: list[date]) -> list[str]:
    """List everything to read, once each day is seen to have files."""
    dated = {path: day for day in days for path in job.paths_on(list(filter(is_dated, templates)), day)}
    with ThreadPoolExecutor(_THREADS) as threads:
        empty = [path for path, found in zip(dated, threads.map(has_files, dated), strict=True) if not found]
    if empty:
        missing = sorted({dated[path].isoformat() for path in empty})
        named = ", ".join(missing[:_MOST_NAMED_DAYS])
        if len(missing) > _MOST_NAMED_DAYS:
            named += f" and {len(missing) - _MOST_NAMED_DAYS:,} more days"
        raise InputError(
            f"There are no files for {named} (looked in {empty[0]})."
            " Run again once they have arrived, or change --date or --days. If data always comes late, raise lag_days."
        )
    return list(dict.fromkeys(path for day in days for path in job.paths_on(templates, day)))


def _span(days: list[date]) -> str:
    return f"{days[0]} to {days[-1]}" if len(days) > 1 else str(days[0])


def _outcome(result: EvaluationResult | Mapping[str, Any], spec: TableSpec) -> str:
    if isinstance(result, EvaluationResult):
        provenance = result.provenance
        parts = [f"{result.rows:,} rows", f"read {provenance.files_read:,} of {provenance.files:,} files"]
        if result.verdict:
            parts.append(f"verdict {result.verdict}")
    else:
        parts = [f"{result['rows']:,} rows"]
    if spec.output:
        parts.append(f"wrote {spec.output}")
    return "; ".join(parts)
