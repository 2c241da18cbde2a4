import json
import re
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from daskeval import InputError
from daskeval.scheduling.history import read_history
from daskeval.scheduling.job import Job
from daskeval.scheduling.run import run_job
from tests.scheduling.nights import command, run, value, write_day, write_days, write_job

DAY = date(2027, 1, 31)


def test_a_window_covers_the_days_that_end_on_the_date(tmp_path):
    days = write_days(tmp_path, 5)
    job = write_job(tmp_path, "days = 3", output="runs/{date:%Y/%m/%d}")
    for given, covered in ((None, days[1:4]), (2, days[2:4])):
        rows = pa.concat_tables(covered)
        assert value(run(job, 4, given), "roc_auc") == pytest.approx(roc_auc_score(rows["y"], rows["s"]), abs=1e-12)
    assert json.loads((tmp_path / "runs/2027/01/04/result.json").read_text())["rows"] == 600


@pytest.mark.parametrize(("top", "lag"), [("", 1), ("lag_days = 0", 0), ("lag_days = 3", 3)])
def test_the_default_day_lags_behind_today_in_utc(tmp_path, top, lag):
    before = datetime.now(UTC).date()
    with pytest.raises(InputError) as raised:
        run_job(write_job(tmp_path, top), None, None, {})
    assert any(f"for {today - timedelta(lag)}" in str(raised.value) for today in (before, datetime.now(UTC).date()))


def test_every_missing_day_is_named_and_no_work_is_done(tmp_path):
    for day in (1, 3):
        write_day(tmp_path, day)
    (tmp_path / "preds/dt=2027-01-02").mkdir()
    (tmp_path / "preds/dt=2027-01-02/_SUCCESS").touch()
    for paths in ("preds/dt={date}", "preds/dt={date}/*.parquet"):
        with pytest.raises(InputError, match="no files for 2027-01-02, 2027-01-04 "):
            run(write_job(tmp_path, paths=paths, cache="cache"), 4, 4)
    assert not (tmp_path / "cache").exists()


def test_a_folder_that_several_days_share_is_read_once(tmp_path):
    write_days(tmp_path, 3)
    job = write_job(tmp_path, paths="preds/dt={date:%Y-%m}-*", where=["dt <= {date}"])
    assert run(job, 2, 2)["rows"] == 600


def test_relative_paths_start_at_the_job_whatever_its_folder_is_called(tmp_path, monkeypatch):
    folder = tmp_path / "東京 [1] {date}"
    write_day(folder, 1)
    monkeypatch.chdir(tmp_path)
    for paths in ("preds/dt={date}", "preds/dt={date}/part-*"):
        write_job(folder, paths=paths, output="out")
        assert run(f"{folder.name}/job.toml", 1)["rows"] == 300
    assert (folder / "out/result.json").exists()


def test_urls_and_absolute_paths_stay_as_they_are(tmp_path):
    job = Job.read(write_job(tmp_path, paths=["s3://b/{date:%Y%m%d}", "/data/{{x}}", "../up"]))
    assert job.paths_on(job.paths, DAY) == ["s3://b/20270131", "/data/{x}", str(tmp_path.parent / "up")]


def test_the_command_line_wins_and_its_cluster_replaces_the_jobs(tmp_path):
    job = Job.read(write_job(tmp_path, tail="[cluster]\nclass = 'distributed.LocalCluster'", workers=4, wait=5))
    assert job.spec_on(DAY, {"workers": None}).cluster == {"class": "distributed.LocalCluster"}
    spec = job.spec_on(DAY, {"workers": 2, "wait": None, "scheduler_file": "here.json"})
    assert (spec.workers, spec.wait, spec.scheduler_file, spec.cluster) == (2, 5, "here.json", None)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"wieght": "w"}, "[evaluate] has no key 'wieght'. Did you mean 'weight'?"),
        ({"client": "x"}, "has no key 'client'"),
        ({"days": 7}, "It belongs above the first table"),
        ({"top": "weight = 'w'"}, "It belongs under [evaluate]"),
        ({"top": "lag = 2"}, "has no key 'lag'"),
        ({"top": "days = 0"}, "days takes a whole number from 1"),
        ({"top": "lag_days = true"}, "lag_days takes a whole number from 0"),
        ({"top": "cluster = 'big'"}, "[cluster] must be one table"),
        ({"tail": "[cluster]\nworker = 2"}, "Did you mean 'workers'?"),
        ({"tail": "[cv]"}, "one [evaluate] table or one [cv] table"),
        ({"tail": "by = [oops"}, "is not TOML"),
        ({"tail": "output = ''"}, "output is empty"),
        ({"paths": None}, "names nothing to read"),
        ({"paths": "preds/{dt}"}, "the only placeholder is {date}"),
        ({"paths": "preds", "top": "days = 2"}, "needs {date} in paths"),
        ({"output": "runs/{date.year}"}, "the only placeholder is {date}"),
        ({"output": "runs/{date"}, "the only placeholder is {date}"),
        ({"min_rows": "many"}, "takes a whole number"),
    ],
)
def test_a_bad_job_is_refused_by_name(tmp_path, changes, words):
    job = write_job(tmp_path, **changes)
    with pytest.raises(InputError, match=f"^{re.escape(job)}.*{re.escape(words)}"):
        run(job, 1)


@pytest.mark.parametrize("output", ["runs/latest", "runs/{date}"])
@pytest.mark.parametrize(
    "mistake", [{"wieght": "w"}, {"tail": "by = [oops"}, {"top": "[cv"}, {"paths": "preds", "top": "days = 2"}]
)
def test_a_refused_job_leaves_no_earlier_result_in_view(tmp_path, output, mistake):
    write_day(tmp_path, 1)
    run(write_job(tmp_path, output=output), 1)
    with pytest.raises(InputError) as raised:
        run(write_job(tmp_path, output=output, **mistake), 1)
    (shown,) = read_history(str(tmp_path / "runs"))["runs"]
    assert (shown["date"], shown["status"], shown["error"]) == ("2027-01-01", "failed", str(raised.value))
    assert [path.name for path in tmp_path.glob("runs/*/*")] == ["_daskeval"]
    assert len(list(tmp_path.glob("runs/*/_daskeval/*.result.json"))) == 1


def test_a_refused_job_marks_the_day_that_it_lags_to(tmp_path):
    before = datetime.now(UTC).date()
    with pytest.raises(InputError, match="has no key 'lag_day'"):
        run_job(write_job(tmp_path, "lag_day = 3", output="runs/{date}"), None, None, {})
    (folder,) = (tmp_path / "runs").iterdir()
    assert folder.name in {str(today - timedelta(3)) for today in (before, datetime.now(UTC).date())}


@pytest.mark.parametrize("doubt", [{"top": "lag_days = two"}, {"tail": "output = 'other'"}])
def test_a_refused_job_touches_no_folder_that_is_in_doubt(tmp_path, doubt):
    with pytest.raises(InputError, match="is not TOML"):
        run_job(write_job(tmp_path, output="runs/{date}", **doubt), None, None, {})
    assert [path.name for path in tmp_path.iterdir()] == ["job.toml"]


def test_a_bad_date_or_an_absent_job_is_refused(tmp_path):
    with pytest.raises(InputError, match="--date takes a day"):
        run(write_job(tmp_path), 32)
    with pytest.raises(InputError, match="Check --date"):
        run(write_job(tmp_path), 1, 10**12)
    for job in (tmp_path, tmp_path / "absent.toml"):
        with pytest.raises(InputError, match="no such job file"):
            run(str(job), 1)


def test_a_search_finds_its_model_beside_the_job(tmp_path):
    write_day(tmp_path, 1)
    (tmp_path / "beside_the_job.py").write_text("from sklearn.linear_model import Ridge\ndef build(): return Ridge()")
    (tmp_path / "job.toml").write_text(
        "[cv]\npaths = 'preds'\nlabel = 's2'\nfeature = ['s']\nestimator = 'beside_the_job.build'\nworkers = 1\n"
        "output = 'out'\nparam = { alpha = [1000, 0.1] }"
    )
    result = run(str(tmp_path / "job.toml"), 1)
    assert result["candidates"][result["best"]]["params"] == {"alpha": 0.1}
    assert (tmp_path / "out/model.joblib").exists()


def test_the_command_logs_timed_lines_and_exits_with_the_verdict(tmp_path):
    write_days(tmp_path, 2)
    job = write_job(tmp_path, gate="roc_auc >= 0.99", output="out")
    done = command("run", job, "--date", "2027-01-02", "--days", 2, "--workers", 1, "--format", "json")
    assert done.returncode == 3
    assert json.loads(done.stdout) == json.loads((tmp_path / "out/result.json").read_text())
    lines = done.stderr.splitlines()
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ [ -~]+", line) for line in lines)
    assert lines[0].endswith("for 2027-01-01 to 2027-01-02: started")
    assert "600 rows; read 2 of 2 files; verdict fail" in lines[-1]
