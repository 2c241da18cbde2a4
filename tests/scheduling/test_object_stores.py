import json
import pickle
from itertools import count

import pytest

from daskeval import InputError, RunError
from daskeval.scheduling.history import read_history
from daskeval.sources import open_source
from daskeval.storage import filesystem, list_folder, read_bytes, write_bytes
from tests.scheduling.nights import command, day_file, run, write_day, write_days, write_job
from tests.storage.servers import ACCESS_KEY, SECRET_KEY, TOKEN

SECRETS = (ACCESS_KEY, SECRET_KEY, TOKEN)


def remote_job(folder, bucket):
    places = {"paths": "preds/dt={date}", "cache": "cache", "output": "runs/{date}"}
    return write_job(folder, "days = 2", **{key: f"{bucket}/{path}" for key, path in places.items()})


@pytest.mark.parametrize("store", ["s3", "gcs", "azure"])
def test_inputs_cache_outputs_and_history(request, tmp_path, store):
    bucket = request.getfixturevalue(store)
    write_days(tmp_path, 3)
    write_days(bucket, 3)
    expected = run(write_job(tmp_path), 3, 2)["metrics"]
    job = remote_job(tmp_path, bucket)
    assert run(job, 2)["files_read"] == 2
    result = run(job, 3)
    assert (result["files_read"], result["metrics"]) == (1, expected)
    assert json.loads(read_bytes(f"{bucket}/runs/2027-01-03/result.json")) == result
    with pytest.raises(InputError, match="no files for 2027-01-04"):
        run(job, 4)
    assert [run["status"] for run in read_history(f"{bucket}/runs")["runs"]] == ["done", "done", "failed"]


@pytest.mark.parametrize("store", ["s3", "gcs", "azure"])
def test_an_object_rewritten_at_the_same_size_is_read_again(request, tmp_path, store):
    bucket = request.getfixturevalue(store)
    job = write_job(tmp_path, paths=f"{bucket}/a.csv", cache="cache", metric="roc_auc")
    for rows, auc in ((b"0,0.1\n1,0.2\n", 1), (b"0,0.2\n1,0.1\n", 0)):
        write_bytes(f"{bucket}/a.csv", b"y,s\n" + rows)
        assert run(job, 1)["metrics"][0]["value"] == auc


@pytest.mark.parametrize("store", ["s3", "gcs", "azure"])
def test_globs_and_conditions_reach_every_folder(request, tmp_path, store):
    bucket = request.getfixturevalue(store)
    write_days(bucket, 3)
    assert run(write_job(tmp_path, paths=f"{bucket}/preds/dt=*/*.parquet"), 1)["rows"] == 900
    assert run(write_job(tmp_path, paths=f"{bucket}/preds", where="dt > {date}"), 1)["rows"] == 600


def test_a_job_file_may_itself_be_in_the_store(tmp_path, s3):
    write_day(s3, 1)
    write_bytes(f"{s3}/jobs/job.toml", read_bytes(write_job(tmp_path, paths="../preds/dt={date}")))
    assert run(f"{s3}/jobs/job.toml", 1)["rows"] == 300


def test_a_flaky_store_gives_the_same_result(tmp_path, s3, proxy):
    write_days(tmp_path, 2)
    write_days(s3, 2)
    expected = run(write_job(tmp_path), 2, 2)["metrics"]
    faults, seen = [(503, "SlowDown"), "drop", (500, "InternalError")], count()
    proxy.fault = lambda method, path: faults[n // 23 % 3] if (n := next(seen)) % 23 == 0 else None
    assert run(remote_job(tmp_path, s3), 2, workers=1)["metrics"] == expected
    assert next(seen) > 3 * 23


def test_an_outage_while_reading_is_ridden_out_with_no_row_lost_or_doubled(tmp_path, s3, proxy):
    write_day(s3, 1)
    job = write_job(tmp_path, paths=day_file(s3, 1))
    proxy.requests.clear()
    expected = run(job, 1)["metrics"]
    for first in range(sum(method == "GET" for method, _ in proxy.requests)):
        gets = count()
        proxy.fault = lambda method, path, gets=gets, first=first: (
            (400, "Unheard") if method == "GET" and next(gets) == first else None
        )
        assert run(job, 1)["metrics"] == expected


def test_a_refused_read_is_a_broken_run_that_hides_the_older_result_and_no_secret_gets_out(tmp_path, s3, proxy):
    write_days(s3, 2)
    job = remote_job(tmp_path, s3)
    run(job, 2)
    write_day(s3, 2, rows=400)
    proxy.fault = lambda method, path: (403, "AccessDenied") if method == "GET" and ".parquet" in path else None
    done = command("run", job, "--date", "2027-01-02")
    assert done.returncode == 1 and "Check the credentials" in done.stderr and "Traceback" not in done.stderr
    assert "The earlier result is kept as" in done.stderr
    assert read_bytes(f"{s3}/runs/2027-01-02/result.json") is None

    proxy.fault = lambda method, path: None
    partitions = open_source(f"{s3}/preds", names=["y"]).partitions()
    stored = [read_bytes(f"s3://{info.path}") for info in list_folder(s3, recursive=True) if info.is_file]
    pickled = pickle.dumps((partitions, filesystem(s3)))
    everything = b"".join([done.stdout.encode(), done.stderr.encode(), pickled, *stored])
    assert b"Check the credentials" in b"".join(stored)
    assert not any(secret.encode() in everything for secret in SECRETS)


@pytest.mark.parametrize("key", ["paths", "cache", "output"])
def test_a_secret_in_a_url_is_refused_and_never_repeated(tmp_path, s3, key, capsys):
    write_day(tmp_path, 1)
    url = s3.replace("//", f"//{ACCESS_KEY}:{SECRET_KEY}@") + "/{date}"
    with pytest.raises((InputError, RunError), match="holds a login") as raised:
        run(write_job(tmp_path, **{"output": "out", key: url}), 1)
    journal = "".join(path.read_text() for path in tmp_path.glob("out/*/*"))
    assert not any(secret in str(raised.value) + journal + capsys.readouterr().err for secret in SECRETS)
