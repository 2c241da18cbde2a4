import json
import re
import shutil
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest

import daskeval
from daskeval import InputError
from daskeval.api.outputs import EVALUATE_FILES, publishing
from daskeval.scheduling.history import read_history
from daskeval.storage.journal import Journal, JournalEntry
from tests.scheduling.nights import command, run, write_days, write_job


@pytest.fixture
def runs(tmp_path):
    """Two runs that finished, and one whose day never came, in folders that do not sort by date."""
    write_days(tmp_path, 2)
    options = {"by": "g", "baseline": "s2", "gate": "roc_auc >= 0.6", "metric": ["roc_auc", "log_loss"]}
    job = write_job(tmp_path, output="runs/{date:%A}", **options)
    results = [run(job, day) for day in (1, 2)]
    with pytest.raises(InputError):
        run(job, 3)
    return tmp_path / "runs", results


def test_runs_come_by_date_with_their_overall_metrics_and_verdicts(runs):
    folder, results = runs
    *done, failed = read_history(str(folder))["runs"]
    assert [(run["date"], run["status"], run["verdict"], run["rows"]) for run in done] == [
        ("2027-01-01", "done", "pass", 300),
        ("2027-01-02", "done", "pass", 300),
    ]
    for shown, result in zip(done, results, strict=True):
        overall = result["metrics"][0]
        assert [row["metric"] for row in shown["metrics"]] == ["roc_auc", "delta.roc_auc", "log_loss", "delta.log_loss"]
        assert shown["metrics"][:2] == [
            {"metric": "roc_auc", "value": overall["value"], "interval": overall["interval"]},
            {"metric": "delta.roc_auc", "value": overall["delta"], "interval": overall["delta_interval"]},
        ]
    assert (failed["date"], failed["status"], failed["metrics"]) == ("2027-01-03", "failed", [])
    assert "no files for 2027-01-03" in failed["error"]


def test_a_rerun_that_has_not_finished_does_not_show_the_older_figures(runs):
    folder, _ = runs
    with publishing(str(folder / "Friday"), EVALUATE_FILES, "2027-01-01"):
        first = read_history(str(folder))["runs"][0]
    assert (first["status"], first["metrics"]) == ("unfinished", []) and "still going" in first["error"]


def test_a_run_is_unfinished_until_it_cannot_still_be_going(tmp_path):
    journal = Journal(str(tmp_path))
    entry = journal.append(JournalEntry.begun(EVALUATE_FILES, "2027-01-01"))
    table = command("history", tmp_path, "--page", tmp_path / "history.html").stdout
    page = (tmp_path / "history.html").read_text(encoding="utf-8")
    assert "unfinished" in table and "failed" not in table and "The run of 2027-01-01 has not finished" in page
    journal.write(entry.replace(started=datetime(2020, 1, 1, tzinfo=UTC)))
    (killed,) = read_history(str(tmp_path))["runs"]
    assert killed["status"] == "failed" and "never finished" in killed["error"]


def test_a_delta_is_signed_and_stands_beside_its_metric(runs):
    folder, results = runs
    _, heads, _, first, *_ = (line.split() for line in command("history", folder).stdout.splitlines())
    assert heads == ["date", "outcome", "rows", "roc_auc", "delta.roc_auc", "log_loss", "delta.log_loss"]
    assert first[-1] == f"{results[0]['metrics'][1]['delta']:+.4f}"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"metrics": [{"metric": "x"}]}), "is damaged"),
        (lambda text: json.dumps({"schema": 2}), "from a newer daskeval"),
    ],
)
def test_an_unreadable_result_is_named(runs, change, words):
    folder, _ = runs
    path = folder / "Saturday/result.json"
    path.write_text(change(path.read_text()))
    first, second, _ = read_history(str(folder))["runs"]
    assert (first["status"], second["status"], second["date"]) == ("done", "failed", "2027-01-02")
    assert str(path) in second["error"] and words in second["error"]


def test_a_result_without_a_job_is_dated_by_its_folder_or_else_its_time(tmp_path):
    rows = {"y": [0.5, 1.5], "p": [1.0, 2.0]}
    result = daskeval.evaluate(rows, label="y", prediction="p", output=tmp_path / "plain").to_dict()
    (tmp_path / "2020/03/04").mkdir(parents=True)
    shutil.copy(tmp_path / "plain/result.json", tmp_path / "2020/03/04")
    assert [run["date"] for run in read_history(str(tmp_path))["runs"]] == ["2020-03-04", result["created"][:10]]


def test_no_runs_and_an_unknown_metric_are_errors(runs):
    folder, _ = runs
    with pytest.raises(InputError, match="holds no runs"):
        read_history(str(folder / "absent"))
    with pytest.raises(InputError, match="Did you mean 'roc_auc'"):
        read_history(str(folder), ["rocauc"])


def test_the_command_gives_a_table_json_and_a_page(runs):
    folder, results = runs
    table = command("history", folder, "--page", folder / "history.html")
    assert table.returncode == 0 and "run failed" in table.stdout
    assert f"{results[1]['metrics'][0]['value']:.4f}" in table.stdout
    assert "<svg" in (folder / "history.html").read_text(encoding="utf-8")
    listed = json.loads(command("history", folder, "--metric", "log_loss", "--format", "json").stdout)
    assert [[row["metric"] for row in run["metrics"]] for run in listed["runs"]] == [["log_loss"], ["log_loss"], []]


def test_a_night_that_did_not_pass_has_its_gate_its_slice_and_a_link(tmp_path):
    write_days(tmp_path, 1)
    options = {"model": "s2", "reference": "g = b", "metric": "roc_auc", "gate": "roc_auc >= 0.999 by g"}
    result = run(write_job(tmp_path, output="runs/night #{date}", **options), 1)
    (night,) = read_history(str(tmp_path / "runs"))["runs"]
    failed = sorted((gate for gate in result["gates"] if gate["verdict"] == "fail"), key=lambda gate: gate["value"])
    places = [(check["model"], check["slice"]) for check in night["gates"][0]["checks"]]
    assert places == [(gate["model"], gate["slice"]) for gate in failed] != []
    changes = {entry["model"]: entry["value"] for entry in night["metrics"] if entry["metric"] == "change.roc_auc"}
    assert changes == {row["model"]: row["change"] for row in result["metrics"] if not row["slice"]}

    table = command("history", tmp_path / "runs", "--page", tmp_path / "pages/history.html").stdout
    assert "roc_auc s  roc_auc s2" in table and f"{places[0][0]} in g={places[0][1]['g']}" in table
    (link,) = set(re.findall('<a href="(.*?)"', (tmp_path / "pages/history.html").read_text("utf-8")))
    assert link == "../runs/night%20%232027-01-01/report.html" and (tmp_path / "pages" / unquote(link)).exists()
