import os
from itertools import count

import pytest

from daskeval import InputError, RunError
from daskeval.storage import (
    delete,
    filesystem,
    is_remote,
    join,
    list_folder,
    read_bytes,
    redacted,
    retrying,
    write_bytes,
)
from daskeval.storage.files import digest, digest_of
from tests.storage.servers import ACCESS_KEY, SECRET_KEY, TOKEN, free_port


@pytest.mark.parametrize("name", ["a.json", "not packed.gz", "東京 [1] 100%25+.csv"])
def test_a_file_is_written_read_listed_and_deleted(root, name):
    location = join(root, "new", "dt=2027-01-31", name)
    assert read_bytes(location) is None and digest_of(location) is None
    write_bytes(location, b"old")
    write_bytes(location, b"newer")
    assert read_bytes(location) == b"newer" and digest_of(location) == digest(b"newer")
    files = [info for info in list_folder(join(root, "new"), recursive=True) if info.is_file]
    assert [(info.base_name, info.size) for info in files] == [(name, 5)]
    delete(location)
    delete(location)
    assert read_bytes(location) is None


def test_a_shallow_listing_has_the_subfolders(root):
    for name in ("top/a", "top/b/c", "top/b/d", "top/e=1/f/g", "topmost/h"):
        write_bytes(join(root, name), b"x")
    listed = sorted((info.base_name, info.is_file) for info in list_folder(join(root, "top")))
    assert listed == [("a", True), ("b", False), ("e=1", False)]


def test_an_absent_folder_is_empty(root):
    assert list_folder(join(root, "absent")) == []


def test_a_large_file_goes_in_pieces(s3):
    data = os.urandom(1 << 20) * 33
    write_bytes(f"{s3}/large", data)
    assert digest_of(f"{s3}/large") == digest(data)


def test_a_listing_takes_every_page(s3, proxy):
    from moto.s3.models import s3_backends

    names = {f"part-{i}" for i in range(1_100)}
    for name in names:
        s3_backends["123456789012"]["aws"].put_object(s3.removeprefix("s3://"), f"many/{name}", b"x")
    assert {info.base_name for info in list_folder(f"{s3}/many")} == names
    assert any("continuation-token" in path for _, path in proxy.requests)


def test_a_failed_local_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    write_bytes(str(tmp_path / "a"), b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match=r"No space left on device\. Free some space"):
        write_bytes(str(tmp_path / "a"), b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


def test_only_passing_local_faults_are_tried_again(monkeypatch):
    monkeypatch.setattr("daskeval.storage.retries.PAUSES", (0, 0))
    faults = [OSError(5, "I/O"), OSError(13, "denied"), OSError(5, "I/O")]

    def action():
        raise faults.pop(0)

    with pytest.raises(RunError, match="Permission denied"):
        retrying(action, "/data")
    assert len(faults) == 1


@pytest.mark.parametrize("fault", [(503, "SlowDown"), (500, "InternalError"), "drop"])
def test_a_fault_that_outlasts_the_clients_own_retries_is_ridden_out(s3, proxy, fault):
    write_bytes(f"{s3}/a", b"content")
    seen = count()
    proxy.fault = lambda method, path: fault if next(seen) < 3 else None
    assert read_bytes(f"{s3}/a") == b"content"
    assert next(seen) > 3


def test_half_a_response_is_not_taken_for_the_file(s3, proxy):
    write_bytes(f"{s3}/a", b"0123456789")
    gets = count()
    proxy.fault = lambda method, path: "cut" if method == "GET" and next(gets) == 0 else None
    assert read_bytes(f"{s3}/a") == b"0123456789"
    assert next(gets) == 2


@pytest.mark.parametrize("step", ["?uploads", "partNumber=2"])
def test_a_failed_upload_leaves_the_old_object(s3, proxy, step, monkeypatch):
    monkeypatch.setattr("daskeval.storage.retries.PAUSES", ())
    monkeypatch.setattr("daskeval.storage.files._PIECE_BYTES", 10 << 20)
    write_bytes(f"{s3}/a", b"old")
    proxy.fault = lambda method, path: (400, "InvalidRequest") if step in path else None
    with pytest.raises(RunError):
        write_bytes(f"{s3}/a", bytes(11 << 20))
    assert read_bytes(f"{s3}/a") == b"old"


@pytest.mark.parametrize("action", [read_bytes, list_folder, delete, lambda location: write_bytes(location, b"")])
def test_a_refusal_is_neither_retried_nor_taken_for_absence_and_shows_no_secret(s3, proxy, action):
    proxy.fault = lambda method, path: (403, "AccessDenied")
    with pytest.raises(RunError, match="Check the credentials") as raised:
        action(f"{s3}/a")
    assert len(proxy.requests) == 1 and f"{s3}/a" in str(raised.value)
    assert not any(secret in str(raised.value) for secret in (ACCESS_KEY, SECRET_KEY, TOKEN))


def test_a_store_that_is_down_is_given_up_on(s3, monkeypatch):
    monkeypatch.setattr("daskeval.storage.retries.PAUSES", (0,))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(RunError, match="Gave up after 2 attempts"):
        list_folder(f"{s3}/a")


def test_an_absent_bucket_is_not_made(s3):
    with pytest.raises(RunError, match="bucket"):
        write_bytes("s3://absent-bucket/a", b"")


@pytest.mark.parametrize(
    "url",
    [
        f"s3://{ACCESS_KEY}:{SECRET_KEY}@bucket/key",
        f"s3://{TOKEN}@bucket/key",
        f"s3://bucket/key?X-Amz-Security-Token={TOKEN}&region=x",
    ],
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(s3, url):
    assert redacted(url) == "s3://bucket/key"
    with pytest.raises(InputError, match=r"^s3://bucket/key: the URL holds a login or settings"):
        filesystem(url)


@pytest.mark.parametrize("location", ["s3://b/dt=2027-01-0?/c=DE", "s3://b/to:me@home/x", "a:b@c?d=e"])
def test_ordinary_names_are_not_redacted(location):
    assert redacted(location) == location


@pytest.mark.parametrize(("url", "words"), [("hdfs://127.0.0.1/a", "cannot reach hdfs://"), ("s3://", "bucket's name")])
def test_a_bad_url_is_refused(url, words):
    with pytest.raises(InputError, match=words):
        filesystem(url)


@pytest.mark.parametrize("action", [list_folder, delete])
def test_a_path_that_pyarrow_cannot_spell_is_refused(tmp_path, action):
    with pytest.raises(InputError, match="not UTF-8"):
        action(f"{tmp_path}/o\udcff")


def test_a_file_url_is_local():
    assert not is_remote("file:///data/a%20b")
    assert filesystem("file:///data/a%20b")[1] == "/data/a b"
