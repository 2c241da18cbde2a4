"""`daskeval run`."""

from typing import Any

import click

from daskeval.cli.shared import finish, format_option, spec_options
from daskeval.options.running import RunSpec


@click.command()
@click.argument("job", metavar="JOB.toml")
@click.option("--date", metavar="YYYY-MM-DD", help="Fills in {date}. Default: yesterday in UTC, or lag_days back.")
@click.option("--days", metavar="N", type=click.IntRange(min=1), help="Cover the N days that end on that date.")
@spec_options(RunSpec)
@format_option("markdown")
def run(job: str, date: str | None, days: int | None, output_format: str, **overrides: Any) -> None:
    """Run the evaluation or cross-validation in a job file.

    The file holds one [evaluate] or [cv] table of that command's options. Those given here win over the file's.

    \b
      [evaluate]
      paths = ["preds/dt={date}"]
      label = "clicked"
      score = "p"
      gate = ["roc_auc >= 0.75"]
      output = "runs/{date}"
    """
    from daskeval.scheduling.run import run_job

    finish(run_job(job, date, days, {**overrides, "progress": True}), output_format)
