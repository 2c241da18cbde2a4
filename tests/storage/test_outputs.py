import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from daskeval import InputError, RunError
from daskeval.api import outputs
from daskeval.api.outputs import CROSSVAL_FILES, publishing, save
from daskeval.storage import join, journal, list_folder, read_bytes, write_bytes


def result(mark, *more):
    return {name: f"{mark} {name}".encode() for name in ("result.json", "metrics.csv", "report.html", *more)}


def shown(folder):
    files = [info.base_name for info in list_folder(str(folder)) if info.is_file]
    return {name: read_bytes(join(str(folder), name)) for name in files}


def kept(folder):
    return set(shown(join(str(folder), "_daskeval")).values())


def test_a_result_replaces_the_whole_of_the_one_before(root):
    out = join(root, "out")
    save(out, result("old", "thresholds.csv"))
    save(out, result("new"))
    assert shown(out) == result("new")
    assert not kept(out) & set(result("old").values())


@pytest.mark.parametrize("error", [InputError("bad"), RunError("broke"), KeyboardInterrupt()])
def test_failed_runs_hide_the_older_result_and_keep_it(tmp_path, error):
    save(tmp_path, result("old"))
    for _ in range(12):
        with pytest.raises(type(error)), publishing(tmp_path):
            raise error
    assert shown(tmp_path) == {}
    assert kept(tmp_path) >= set(result("old").values())
    assert read_bytes(error.__notes__[0].split(" as ")[1].replace("*", "result.json")) == b"old result.json"


def test_a_killed_run_hides_the_older_result_and_keeps_it(tmp_path):
    save(tmp_path, result("old"))
    script = "import os, sys\nfrom daskeval.api.outputs import *\nwith publishing(sys.argv[1]): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert shown(tmp_path) == {} and kept(tmp_path) >= set(result("old").values())
    save(tmp_path, result("new"))
    assert shown(tmp_path) == result("new")


def before_each_change(monkeypatch, action):
    def preceded(function):
        return lambda *arguments: (action(), function(*arguments))

    for module in (outputs, journal):
        for name in ("write_bytes", "delete"):
            monkeypatch.setattr(module, name, preceded(getattr(module, name)))


def test_a_kill_at_any_step_would_leave_no_mixed_or_partial_result_and_lose_none(tmp_path, monkeypatch):
    old, new = result("old", "thresholds.csv"), result("new")
    save(tmp_path, old)
    states = []
    before_each_change(monkeypatch, lambda: states.append((shown(tmp_path), kept(tmp_path))))
    save(tmp_path, new)
    assert len(states) > 12
    for files, copies in states:
        assert (
            files in (old, new)
            if "result.json" in files
            else files.items() <= old.items() or files.items() <= new.items()
        )
        assert copies >= set(old.values()) or copies >= set(new.values())


@pytest.mark.parametrize("other_fails", [False, True])
def test_another_run_at_any_step_leaves_one_whole_result(tmp_path, other_fails):
    old, mine, other = result("old"), result("mine", "thresholds.csv"), result("other")
    for step in count():
        out, steps = tmp_path / str(step), count()
        save(out, old)

        def overlap(out=out, steps=steps, step=step):
            if next(steps) == step:
                with suppress(LookupError), publishing(out) as publish:
                    if other_fails:
                        raise LookupError
                    publish(other)

        with pytest.MonkeyPatch.context() as patch:
            before_each_change(patch, overlap)
            save(out, mine)
        assert shown(out) in (mine, {} if other_fails else other)
        assert kept(out) >= set((shown(out) or mine).values())
        if next(steps) <= step:
            break
    assert step > 12


@pytest.mark.parametrize(("place", "runs"), [("local", 24), ("s3", 3)])
def test_runs_that_race_leave_one_whole_result(request, place, runs):
    out = join(request.getfixturevalue(place), "out")
    results = [result("x" * i, *["thresholds.csv"][: i % 2]) for i in range(runs)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(save, [out] * runs, results))
    assert shown(out) in results


def test_a_read_torn_by_another_run_is_not_taken_for_an_edit(tmp_path, monkeypatch):
    save(tmp_path, result("old"))
    torn, digest_of = ["neither version"], outputs.digest_of
    monkeypatch.setattr(outputs, "digest_of", lambda location: torn.pop() if torn else digest_of(location))
    save(tmp_path, result("new"))
    assert not torn and shown(tmp_path) == result("new")


def test_a_run_that_fails_does_not_hide_what_an_overlapping_one_published(tmp_path):
    with pytest.raises(InputError), publishing(tmp_path):
        save(tmp_path, result("other"))
        raise InputError("bad")
    assert shown(tmp_path) == result("other")


def test_files_of_the_users_are_never_touched(tmp_path):
    theirs = {"notes.txt": b"mine", "model.joblib": b"mine too"}
    for name, data in theirs.items():
        write_bytes(str(tmp_path / name), data)
    write_bytes(str(tmp_path / "_daskeval/notes.txt"), b"also mine")
    save(tmp_path, result("old"))
    save(tmp_path, result("new"))
    assert shown(tmp_path) == result("new") | theirs
    with pytest.raises(InputError, match=r"model\.joblib is in the way"), publishing(tmp_path, CROSSVAL_FILES):
        pytest.fail("the work began")
    assert shown(tmp_path) == theirs and b"also mine" in kept(tmp_path)


def test_an_edited_output_is_the_users(tmp_path):
    save(tmp_path, result("old"))
    (tmp_path / "metrics.csv").write_bytes(b"with my remarks")
    with pytest.raises(InputError, match=r"metrics\.csv is in the way"):
        save(tmp_path, result("new"))
    assert shown(tmp_path) == {"metrics.csv": b"with my remarks"}
    assert kept(tmp_path) >= set(result("old").values())


def test_evaluating_in_a_searchs_folder_keeps_its_model(tmp_path):
    save(tmp_path, result("cv", "model.joblib"))
    for i in range(12):
        save(tmp_path, result(i))
    assert shown(tmp_path) == result(11) | {"model.joblib": b"cv model.joblib"}
    save(tmp_path, result("cv again", "model.joblib"))
    assert shown(tmp_path) == result("cv again", "model.joblib")


def test_the_journal_does_not_grow(tmp_path):
    for i in range(30):
        save(tmp_path, result(i))
    assert len(list((tmp_path / "_daskeval").iterdir())) <= 12


def test_bad_input_leaves_no_new_folder(tmp_path):
    with pytest.raises(InputError), publishing(tmp_path / "runs/today"):
        raise InputError("bad")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, s3, proxy):
    (tmp_path / "file").touch()
    proxy.fault = lambda method, path: (403, "AccessDenied") if method in ("PUT", "POST") else None
    for folder, words in ((tmp_path / "file", "is a file"), (tmp_path / "file/out", "file/out"), (s3, "credentials")):
        with pytest.raises((InputError, RunError), match=words), publishing(folder):
            pytest.fail("the work began")


def test_a_folder_of_a_newer_version_is_left_alone(tmp_path):
    save(tmp_path, result("old"))
    [entry] = tmp_path.glob("_daskeval/run-*")
    entry.write_text(json.dumps({"schema": 2}))
    with pytest.raises(InputError, match="newer daskeval"):
        save(tmp_path, result("new"))
    assert shown(tmp_path) == result("old")


def test_a_damaged_journal_costs_no_file(tmp_path):
    save(tmp_path, result("old"))
    [entry] = tmp_path.glob("_daskeval/run-*")
    entry.write_text("{")
    with pytest.raises(InputError, match="in the way"):
        save(tmp_path, result("new"))
    assert shown(tmp_path) == result("old")
