"""Days of predictions, and jobs that read them."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from daskeval.scheduling.run import run_job
from daskeval.storage import join, write_bytes

DASKEVAL = str(Path(sys.executable).with_name("daskeval"))


def write_day(root, day, part=0, seed=0, rows=300):
    random = np.random.default_rng([day, part, seed])
    score = random.random(rows)
    label = (random.random(rows) < score).astype(np.int8)
    table = pa.table({"y": label, "s": score, "s2": score**2, "g": random.choice(["a", "b"], rows), "w": label + 1.0})
    file = io.BytesIO()
    pq.write_table(table, file)
    write_bytes(day_file(root, day, part), file.getvalue())
    return table


def write_days(root, last):
    return [write_day(root, day) for day in range(1, last + 1)]


def day_file(root, day, part=0):
    return join(str(root), "preds", f"dt=2027-01-{day:02}", f"part-{part}.parquet")


def write_job(folder, top="", tail="", **options):
    """A job file. Python's repr of text and of lists is TOML too."""
    options = {"paths": ["preds/dt={date}"], "label": "y", "score": "s", **options}
    lines = [
        f"{key} = {str(value).lower() if value is True else repr(value)}" for key, value in options.items() if value
    ]
    path = Path(folder) / "job.toml"
    path.write_text("\n".join([top, "[evaluate]", *lines, tail]), encoding="utf-8")
    return str(path)


def run(job, day, days=None, **overrides):
    return run_job(job, f"2027-01-{day:02}", days, overrides).to_dict()


def value(result, metric):
    return next(row["value"] for row in result["metrics"] if row["metric"] == metric)


def command(*arguments, **options):
    return subprocess.run([DASKEVAL, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
