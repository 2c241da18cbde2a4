"""The cache as a job sees it: whatever has happened to the files or the cache, the result is a fresh run's."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scheduling.nights import day_file, run, write_day, write_days, write_job

OPTIONS = {"by": ["g"], "intervals": True}


@pytest.fixture
def checked(tmp_path):
    """Runs with the cache and without, compares the results, and gives the count of files read."""

    def check(day, days, **options):
        fresh = run(write_job(tmp_path, **OPTIONS | options), day, days)
        cached = run(write_job(tmp_path, cache="cache", **OPTIONS | options), day, days)
        for part in ("rows", "dropped", "files", "metrics", "confusion", "curves", "thresholds", "distributions"):
            assert cached[part] == fresh[part], part
        return cached["files_read"]

    return check


def stored(tmp_path):
    return sorted(path for path in (tmp_path / "cache").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "options",
    [{}, {"exact": True}, {"baseline": "s2", "weight": "w"}, {"score": None, "label": "s2", "prediction": "s"}],
)
def test_a_window_of_28_days_reads_only_the_new_one(tmp_path, checked, options):
    write_days(tmp_path, 28)
    assert checked(28, 28, **options) == 28
    write_day(tmp_path, 29)
    assert checked(29, 28, **options) == 1


def test_rewritten_added_and_deleted_files_are_noticed(tmp_path, checked):
    write_days(tmp_path, 4)
    assert (checked(4, 4), checked(4, 4)) == (4, 0)
    write_day(tmp_path, 2, seed=1)
    assert checked(4, 4) == 1
    write_day(tmp_path, 3, part=1)
    assert checked(4, 4) in (1, 2)
    os.remove(day_file(tmp_path, 3, part=0))
    assert checked(4, 4) <= 1


def test_a_rewrite_of_the_same_size_is_noticed(tmp_path, checked):
    for rows in ("0,0.1\n1,0.2\n", "0,0.2\n1,0.1\n"):
        (tmp_path / "2027-01-01.csv").write_text("y,s\n" + rows)
        assert checked(1, 1, paths="{date}.csv", by=None) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"score": "s2"},
        {"weight": "w"},
        {"threshold": 0.7},
        {"positive": "0"},
        {"logits": True},
        {"where": "g = a"},
        {"by": ["s2:0.5"]},
        {"unit": "s2"},
        {"metric": ["ece", "ks"]},
    ],
    ids=str,
)
def test_changed_options_are_noticed(tmp_path, checked, change):
    write_days(tmp_path, 2)
    run(write_job(tmp_path, cache="cache", **OPTIONS), 2, 2)
    checked(2, 2, **change)


def test_a_new_version_reads_everything_again(tmp_path, checked, monkeypatch):
    write_days(tmp_path, 2)
    checked(2, 2)
    monkeypatch.setattr("daskeval.runner.cache.__version__", "999")
    assert checked(2, 2) == 2


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 1 for byte in data[middle : middle + 200]) + data[middle + 200 :]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40], flipped])
def test_a_damaged_entry_is_rebuilt(tmp_path, checked, damage):
    write_days(tmp_path, 2)
    checked(2, 2)
    for path in stored(tmp_path):
        path.write_bytes(damage(path.read_bytes()))
    assert (checked(2, 2), checked(2, 2)) == (2, 0)


KILLED_AT_FOURTH_ENTRY = """
import itertools, os, sys
from daskeval.scheduling.run import run_job
replace, count = os.replace, itertools.count(1)
os.replace = lambda old, new: os.kill(os.getpid(), 9) if sys.argv[2] in new and next(count) == 4 else replace(old, new)
run_job(sys.argv[1], "2027-01-06", 6, {"workers": 1})
"""


def test_a_killed_run_resumes(tmp_path, checked):
    write_days(tmp_path, 6)
    job = write_job(tmp_path, cache="cache", **OPTIONS)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_FOURTH_ENTRY, job, tmp_path / "cache"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert checked(6, 6) == 3


def test_only_entries_that_go_unused_expire(tmp_path, checked):
    write_days(tmp_path, 3)
    checked(2, 2)
    theirs = [path.with_name("notes.npz") for path in stored(tmp_path)]
    for path in theirs:
        path.touch()
    for path in stored(tmp_path):
        os.utime(path, (time.time() - 400 * 86_400,) * 2)
    assert checked(3, 2) == 1
    assert checked(3, 3) == 1  # the first day has gone; the second was as old, but in use
    assert all(path.exists() for path in theirs)


def test_overlapping_runs_agree_and_leave_a_sound_cache(tmp_path, checked):
    write_days(tmp_path, 6)
    job = write_job(tmp_path, cache="cache", output="out", **OPTIONS)
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda _: run(job, 6, 6), range(3)))
    assert results[0]["metrics"] == results[1]["metrics"] == results[2]["metrics"]
    assert checked(6, 6) == 0 and (tmp_path / "out/result.json").exists()


def test_the_reference_days_come_from_the_cache(tmp_path):
    write_days(tmp_path, 6)
    job = write_job(tmp_path, top="reference_days = 3", cache="cache", gate="change.log_loss <= 50%", **OPTIONS)
    assert [run(job, day)["files_read"] for day in (4, 5)] == [4, 1]
    result = run(job, 6)
    earlier = run(write_job(tmp_path, **OPTIONS), 5, days=3)
    assert (result["rows"], result["reference_rows"], result["files_read"], result["verdict"]) == (300, 900, 1, "pass")
    assert [row["reference"] for row in result["metrics"]] == [row["value"] for row in earlier["metrics"]]


def test_a_reference_condition_is_part_of_the_key(tmp_path, checked):
    write_days(tmp_path, 3)
    assert checked(3, 3, reference="dt < {date}") == 3 and checked(3, 3, reference="dt < {date}") == 0
    assert checked(3, 3, reference="g = a") == 3
