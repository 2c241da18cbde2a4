"""Runs a daskeval job every night, in Airflow 3. Put this file in the DAGs folder, and set DASKEVAL_PROJECT."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from airflow.sdk import dag, get_current_context, task

try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # Airflow 3.1 has it here only
    from airflow.exceptions import AirflowFailException

PROJECT = Path(os.environ.get("DASKEVAL_PROJECT", "/opt/daskeval"))
GATE_STATUSES = {3: "A gate failed.", 4: "A gate is inconclusive."}


@dag(schedule="30 2 * * *", start_date=datetime(2027, 1, 1, tzinfo=UTC), catchup=False)
def daskeval_nightly() -> None:
    # Broken storage (exit 1) and a day that has not arrived (exit 2) are worth another try. A verdict is not.
    @task(retries=3, retry_delay=timedelta(minutes=30))
    def evaluate() -> None:
        # The day comes from the DAG run, not the clock, so that a retry or a backfill evaluates the right one.
        run = get_current_context()["dag_run"]
        day = (run.logical_date or run.run_after).date() - timedelta(days=1)
        job = PROJECT / "jobs/nightly-classifier.toml"
        done = subprocess.run([PROJECT / ".venv/bin/daskeval", "run", job, "--date", day.isoformat()], check=False)
        if done.returncode in GATE_STATUSES:
            raise AirflowFailException(GATE_STATUSES[done.returncode])
        done.check_returncode()

    evaluate()


daskeval_nightly()
