"""metrics.parquet, and the manual's recipes for a warehouse and a pull request."""

import io
import json
import os
import re
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path
from textwrap import dedent

import pytest
from pyarrow import parquet

from daskeval import Result
from tests.report import documents
from tests.scheduling.nights import run, write_days, write_job

PAGE = Path(__file__).parents[2] / "docs" / "exporting.md"


def recipe(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.MULTILINE | re.DOTALL)[1]


def table_of(result):
    return parquet.read_table(io.BytesIO(result.files()["metrics.parquet"]))


def test_it_holds_every_field_of_every_row(contest, changed, regression):
    for result in contest, changed, Result(regression):
        document = result.to_dict()
        created = datetime.fromisoformat(document["created"])
        shared = {"date": created.date(), "created": created, "verdict": document["verdict"], "command": "evaluate"}
        table = table_of(result)
        expected = [dict.fromkeys(table.column_names) | row | shared for row in document["metrics"]]
        assert table.to_pylist(maps_as_pydicts="strict") == expected


def test_its_columns_do_not_depend_on_the_run(contest, changed, multiclass, search):
    stored = Result(documents.evaluation([]))
    first, *others = map(table_of, [Result(search), contest, changed, Result(multiclass), stored])
    assert all(other.schema == first.schema for other in others)
    means = {name: scores["mean"] for name, scores in search["candidates"][search["best"]]["metrics"].items()}
    assert dict(zip(first["metric"].to_pylist(), first["value"].to_pylist(), strict=True)) == means


def test_the_warehouse_recipe(tmp_path, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    write_days(tmp_path, 2)
    plain = run(write_job(tmp_path, output="runs/{date}"), 1)
    sliced = run(write_job(tmp_path, output="runs/{date}", by="g", model="s2", gate="roc_auc >= 0.6"), 2)
    monkeypatch.chdir(tmp_path)
    first, *others = [row for run in (plain, sliced) for row in run["metrics"] if row["metric"] == "roc_auc"][:3]
    assert duckdb.connect().sql(recipe("sql")).fetchall() == [
        (date(2027, 1, 1), "s", first["value"], None, None, None),
        *((date(2027, 1, 2), row["model"], row["value"], *row["interval"], sliced["verdict"]) for row in others),
    ]


def test_the_pull_request_recipe_comments_and_keeps_the_verdict(tmp_path):
    """`gh` is a stand-in that records what it is given."""
    write_days(tmp_path, 1)
    job = write_job(tmp_path, paths=["preds"], gate="roc_auc >= 0.999", output="out")
    script = dedent(recipe("yaml").partition("run: |\n")[2]).replace("jobs/challenger.toml", str(job))
    tools = f'gh() {{ echo "$@"; cat "$5"; }}; daskeval() {{ "{sys.executable}" -m daskeval "$@"; }}\n'
    environment = os.environ | {"NUMBER": "7"}
    done = subprocess.run(
        ["bash", "-ec", tools + script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    result = Result(json.loads((tmp_path / "out/result.json").read_bytes()))
    assert (done.returncode, done.stdout) == (3, f"pr comment 7 --body-file summary.md\n{result.to_markdown()}")
