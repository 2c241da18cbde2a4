"""Reading from an S3 server that the tests start."""

import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyarrow import feather

from daskeval import storage
from daskeval.batches import Column, Kind
from daskeval.errors import RunError
from daskeval.sources import lakes, listing, open_source, remote
from tests.sources.reading import read, refusal
from tests.storage.servers import request as send


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(listing, "_SETTLING", 0)


def encoded(numbers):
    file = io.BytesIO()
    pq.write_table(pa.table({"s": numbers}), file, row_group_size=10_000, compression="none")
    return file.getvalue()


def test_folders_globs_and_keys(s3):
    for number in range(20):
        storage.write_bytes(f"{s3}/p/k={number % 2} [a]/{number:02}.parquet", encoded([number]))
    for name in ("_SUCCESS", "_temporary/x.parquet"):
        storage.write_bytes(f"{s3}/p/{name}", b"x")
    evens, odds = list(range(0, 20, 2)), list(range(1, 20, 2))
    for source in (s3, f"{s3}/p/", f"{s3}/p/*/*.parquet"):
        assert read(source, s="number")["s"] == evens + odds
    assert read(f"{s3}/p", where=["k = 1 [a]"], s="number")["s"] == odds
    assert "no such file" in refusal(f"{s3}/q", s="number")


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_an_object_whose_name_has_no_suffix(request, store):
    location = f"{request.getfixturevalue(store)}/p/part-0"
    storage.write_bytes(location, encoded([7]))
    assert read(location, s="number")["s"] == [7]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.csv.gz", "a.jsonl", "a.arrow"])
def test_large_objects_are_read_in_ranges(s3, monkeypatch, cut_small, name):
    numbers = list(range(30_000))
    text = (
        "".join(f'{{"s": {n}}}\n' for n in numbers)
        if name == "a.jsonl"
        else "s,t\n" + "".join(f"{n},x\n" for n in numbers)
    )
    feather.write_feather(pa.table({"s": numbers}), arrow := io.BytesIO(), chunksize=10_000)
    forms = {"a.parquet": encoded(numbers), "a.csv.gz": gzip.compress(text.encode()), "a.arrow": arrow.getvalue()}
    storage.write_bytes(f"{s3}/{name}", forms.get(name, text.encode()))
    for setting, size in {"_SMALL_OBJECT": 0, "_TAIL": 100, "_REQUEST": 1, "_WINDOW": 100_000}.items():
        monkeypatch.setattr(remote, setting, size)
    monkeypatch.setattr("daskeval.sources.formats.lines._FETCH", 70_000)
    assert read(s3, s="number")["s"] == numbers
    cut_small(chunk=20_000, partition=100_000)
    assert read(s3, s="number")["s"] == numbers


def test_a_fault_in_the_middle_of_an_object_loses_and_repeats_no_row(s3, proxy, monkeypatch):
    numbers = np.arange(40_000)
    storage.write_bytes(f"{s3}/a.parquet", encoded(numbers))
    monkeypatch.setattr(remote, "_SMALL_OBJECT", 0)
    for name in ("_WINDOW", "_REQUEST", "_TAIL"):
        monkeypatch.setattr(remote, name, 1)
    monkeypatch.setattr("daskeval.sources.blocks.BATCH_ROWS", 10_000)
    column = Column("s", Kind.NUMBER)
    batches = open_source(s3, names=["s"]).partitions()[0].read([column])
    first = next(batches)
    faults = [(500, "InternalError")] * 4  # one more than the client retries by itself
    proxy.fault = lambda method, _: faults.pop() if faults and method == "GET" else None
    assert np.concatenate([batch.columns[column] for batch in (first, *batches)]).tolist() == numbers.tolist()
    assert not faults


def test_each_wanted_range_of_an_object_is_fetched_once(s3, proxy, monkeypatch):
    file, numbers = io.BytesIO(), np.arange(30_000.0)
    pq.write_table(pa.table({"a": numbers, "b": numbers, "c": -numbers}), file, row_group_size=10_000)
    storage.write_bytes(f"{s3}/a.parquet", file.getvalue())
    for name, size in {"_SMALL_OBJECT": 0, "_GAP": 0}.items():
        monkeypatch.setattr(remote, name, size)
    requests = []
    proxy.fault = lambda method, _: requests.append(method)
    (partition,) = open_source(s3, names=["a", "c"]).partitions()
    assert requests == ["GET", "HEAD", "GET", "GET", "GET"]  # the listing, the size, the footer and two columns
    requests.clear()
    a, c = Column("a", Kind.NUMBER), Column("c", Kind.NUMBER)
    (batch,) = partition.read([a, c])
    assert batch.columns[a].tolist() == numbers.tolist() == (-batch.columns[c]).tolist()
    assert requests == ["HEAD", *["GET"] * 5, "HEAD"]  # each group's last column lies beside the next one's first


def test_a_damaged_object_is_bad_input_and_a_changed_one_breaks_the_run(s3):
    for name in "ab":
        storage.write_bytes(f"{s3}/{name}.parquet", encoded([1]))
    (partition,) = open_source(s3, names=["s"]).partitions()
    storage.write_bytes(f"{s3}/b.parquet", encoded([1, 2]))
    with pytest.raises(RunError, match=r"b\.parquet changed"):
        list(partition.read([Column("s", Kind.NUMBER)]))
    storage.write_bytes(f"{s3}/b.parquet", encoded([1])[:-9])
    assert "b.parquet is damaged" in refusal(s3, s="number")


def commit(local, remote, number):
    """Overwrites a Delta table, and uploads it."""
    write_deltalake(local, pa.table({"k": ["a"], "s": [number]}), partition_by=["k"], mode="overwrite")
    for path in filter(lambda path: path.is_file(), local.rglob("*")):
        storage.write_bytes(f"{remote}/{path.relative_to(local)}", path.read_bytes())


def test_a_delta_table(s3, tmp_path):
    for number in (1, 2):
        commit(tmp_path, f"{s3}/t", number)
    for source in (s3, f"{s3}/t/k=a"):
        assert read(source, s="number")["s"] == [2]


@pytest.mark.parametrize("pattern", ["", "/*/*.parquet"])
def test_a_delta_commit_between_the_listing_and_the_log(s3, tmp_path, monkeypatch, pattern):
    commit(tmp_path, f"{s3}/t", 1)
    read_log = lakes.delta_files
    monkeypatch.setattr(lakes, "delta_files", lambda root: commit(tmp_path, root, 2) or read_log(root))
    assert read(f"{s3}/t{pattern}", s="number")["s"] == [2]


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_a_table_is_found_from_plain_folders_below_it(request, store):
    bucket = request.getfixturevalue(store)
    storage.write_bytes(f"{bucket}/t/.hoodie/hoodie.properties", b"x")
    storage.write_bytes(f"{bucket}/t/2027/01/a.parquet", encoded([1]))
    assert "Hudi" in refusal(f"{bucket}/t/2027/01", s="number")


def put(request, bucket, key, content, **fields):
    """Stores an object as pyarrow would not."""
    scheme, name = bucket.split("://")
    if scheme == "s3":
        assert send(request.getfixturevalue("moto_port"), "PUT", f"/{name}/{key}", content)[0] == 200
        return
    parts = [("application/json", json.dumps({"name": key, **fields}).encode()), ("text/csv", content)]
    body = b"".join(b"--x\r\nContent-Type: %b\r\n\r\n%b\r\n" % (kind.encode(), data) for kind, data in parts)
    path = f"/upload/storage/v1/b/{name}/o?uploadType=multipart"
    headers = {"Content-Type": "multipart/related; boundary=x"}
    assert send(request.getfixturevalue("gcs_server"), "POST", path, body + b"--x--\r\n", headers)[0] == 200


@pytest.mark.parametrize("store", ["s3", "gcs"])
@pytest.mark.parametrize("key", ["k=1//b.csv", "k=1/./b.csv", "/k=1/b.csv"])
def test_a_key_that_cannot_be_asked_for_is_refused(request, store, key):
    bucket = request.getfixturevalue(store)
    put(request, bucket, "p/k=1/a.csv", b"s,t\n1,x\n")
    put(request, bucket, "p/k=1//_SUCCESS", b"x")
    assert read(f"{bucket}/p", s="number")["s"] == [1]
    put(request, bucket, f"p/{key}", b"s,t\n2,x\n")
    for source, where in ((f"{bucket}/p", []), (f"{bucket}/p", ["k = 1"]), (f"{bucket}/p/k=*/*.csv", [])):
        assert f"p/{key} cannot be read" in refusal(source, where=where, s="number")


def test_an_object_that_gcs_would_unpack_is_refused(request, gcs):
    put(request, gcs, "p/a.csv", gzip.compress(b"s,t\n" + b"1,x\n" * 1000), contentEncoding="gzip")
    assert "a.csv is stored with Content-Encoding: gzip" in refusal(f"{gcs}/p", s="number")


@pytest.mark.parametrize("store", ["s3", "gcs"])
def test_the_key_follows_an_objects_tag(request, store):
    location = f"{request.getfixturevalue(store)}/a.parquet"
    storage.write_bytes(location, encoded([1]))
    source = open_source(location, names=["s"])  # listed once, so that the size and the time stay the same
    key = source.partitions()[0].key
    assert source.partitions()[0].key == key
    storage.write_bytes(location, encoded([2]))
    assert source.partitions()[0].key != key
