"""Table formats: only the rows of the latest committed version count."""

import glob
import json
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from daskeval.sources import lakes
from tests.sources.reading import read, refusal, write
from tests.sources.test_folders import numbers, part


def test_a_delta_table_is_read_through_its_log(tmp_path):
    write_deltalake(tmp_path, pa.table({"k": ["a b", "c"], "s": [1, 2]}), partition_by=["k"])
    write_deltalake(tmp_path, pa.table({"k": ["a b", "c", "d/é%"], "s": [3, 4, 5]}), mode="overwrite")
    DeltaTable(tmp_path).delete("s = 4")
    for source in (
        tmp_path,
        f"{tmp_path}/*",
        f"{tmp_path}/*/*.parquet",
        glob.glob(f"{tmp_path}/k=*/*"),
        glob.glob(f"{tmp_path}/*"),
    ):
        assert read(source, k="category", s="number") == {"k": ["a b", "d/é%"], "s": [3, 5]}
    assert numbers(next(tmp_path.glob("k=a*"))) == [3]


def test_a_delta_table_that_has_lost_a_file_is_refused(tmp_path):
    for number in (1, 2):
        write_deltalake(tmp_path, pa.table({"s": [number]}), mode="append")
    next(tmp_path.glob("*.parquet")).unlink()
    assert "its log lists" in refusal(tmp_path, s="number")


def test_deletion_vectors_are_refused_by_name(tmp_path):
    write_deltalake(tmp_path, pa.table({"s": [1, 2]}), configuration={"delta.enableDeletionVectors": "true"})
    assert numbers(tmp_path) == [1, 2]
    log = next((tmp_path / "_delta_log").glob("*.json"))
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    vector = {
        "storageType": "u",
        "pathOrInlineDv": "ab^-aqEH.-t@S}K{vb[*k^",
        "offset": 1,
        "sizeInBytes": 34,
        "cardinality": 1,
    }
    next(action for action in actions if "add" in action)["add"]["deletionVector"] = vector
    log.write_text("\n".join(map(json.dumps, actions)))
    assert "deletion vectors" in refusal(tmp_path, s="number")


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        ("metadata/00002-9c12-d4a1.gz.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("manifest/manifest-list-6b1f-0", "Paimon"),
    ],
)
@pytest.mark.parametrize("within", ["data/k=1", "2027/01/31", "data/0101/1100/k=1"])
def test_other_table_formats_are_refused_by_name(tmp_path, marker, name, within):
    write(tmp_path / "table" / marker, "{}")
    path = part(tmp_path / "table" / within / "a.csv", 1)
    (tmp_path / "link").symlink_to(path.parent)
    (tmp_path / "link.csv").symlink_to(path)
    for source in (tmp_path, tmp_path / "table", path.parent, path, tmp_path / "link", tmp_path / "link.csv"):
        assert name in refusal(source, s="number")


def test_only_what_a_spark_stream_committed_is_read(tmp_path):
    part(tmp_path / "k=1" / "a.csv", 1)
    part(tmp_path / "k=1" / "b.csv", 2)
    write(tmp_path / "_spark_metadata" / "0", 'v1\n{"path": "hdfs://elsewhere/out/k=1/b.csv", "action": "add"}')
    assert numbers(tmp_path) == [2]


def move_delta_files(root, folder_of):
    """Moves each file of a table, old or live, and tells the log."""
    for log in (root / "_delta_log").glob("*.json"):
        actions = [json.loads(line) for line in log.read_text().splitlines()]
        for action in filter(None, (each.get("add") or each.get("remove") for each in actions)):
            old = root / action["path"]
            action["path"] = f"{folder_of(old.parent.name)}/{old.name}"
            if old.exists():
                write(root / action["path"], old.read_bytes())
                old.unlink()
        log.write_text("\n".join(map(json.dumps, actions)))


@pytest.fixture
def delta(tmp_path):
    """A table that has been overwritten, so that 1 and 2 are old."""
    for values in ([1, 2], [3, 4]):
        write_deltalake(tmp_path / "t", pa.table({"k": [7, 8], "s": values}), partition_by=["k"], mode="overwrite")
    return tmp_path / "t"


def test_links_into_a_delta_table_lead_to_its_live_files_only(tmp_path, delta):
    (tmp_path / "latest").symlink_to(delta / "k=7")
    (tmp_path / "links").mkdir()
    for path in (delta / "k=7").iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    for source in (tmp_path / "latest", f"{tmp_path}/latest/*", tmp_path / "links"):
        assert read(source, k="category", s="number") == {"k": ["7"], "s": [3]}
    assert numbers(tmp_path) == [3, 4]


@pytest.mark.parametrize("folders", [{"k=7": "aB", "k=8": "x9"}, {"k=7": "k=8/1", "k=8": "k=9/1"}], ids=str)
def test_delta_partition_values_come_from_the_log(delta, folders):
    move_delta_files(delta, folders.get)
    for source in (delta, f"{delta}/**/*.parquet", glob.glob(f"{delta}/*")):
        assert read(source, k="category", s="number") == {"k": ["7", "8"], "s": [3, 4]}
        assert numbers(source, where=["k = 7"]) == [3]
    assert numbers(delta / folders["k=8"]) == [4]


def test_delta_partition_values_of_other_types(tmp_path):
    keys = {"d": [date(2027, 1, 31), None], "t": [datetime(2027, 1, 31, 9, tzinfo=UTC), None], "b": [True, None]}
    write_deltalake(tmp_path / "t", pa.table({"s": [1, 2], **keys}), partition_by=list(keys))
    kinds = {"s": "number", "d": "category", "t": "time", "b": "category"}
    assert read(tmp_path, **kinds) == read(pa.table({"s": [1, 2], **keys}), **kinds)


@pytest.mark.parametrize("coalesce", [False, True])
def test_a_column_that_older_delta_files_lack_is_null(tmp_path, coalesce):
    write_deltalake(tmp_path, pa.table({"k": ["a"], "s": [1], "m": [{"x": 1}]}), partition_by=["k"])
    new = {"k": ["b"], "s": [2], "m": [{"x": 1, "y": 5}], "g": ["x"], "v": [[0.5, 0.5]]}
    write_deltalake(tmp_path, pa.table(new), mode="append", schema_mode="merge")
    found = read(tmp_path, coalesce=coalesce, columns={"g": "category", "m.y": "number", "s": "number"})
    assert found == {"g": [None, "x"], "m.y": [None, 5], "s": [1, 2]}
    assert read(tmp_path, coalesce=coalesce, v="vector")["v"][1] == [0.5, 0.5]
    assert "no column 'w'" in refusal(tmp_path, w="number")


@pytest.mark.parametrize("pattern", ["", "/*/*.parquet"])
@pytest.mark.parametrize(("is_early", "expected"), [(True, [5]), (False, [3, 4])])
def test_a_commit_during_the_listing_gives_one_whole_version(delta, monkeypatch, pattern, is_early, expected):
    def log_and_commit(root):
        before = read_log(root)
        write_deltalake(delta, pa.table({"k": [9], "s": [5]}), mode="overwrite")
        return read_log(root) if is_early else before

    read_log = lakes.delta_files
    monkeypatch.setattr(lakes, "delta_files", log_and_commit)
    assert numbers(f"{delta}{pattern}") == expected


def test_a_folder_that_a_tables_log_does_not_know_is_not_left_out_silently(tmp_path, delta):
    paths = [part(tmp_path / "a.csv", 1), part(delta / "exports" / "b.csv", 2)]
    assert "log lists none of its files" in refusal(paths, s="number")
    assert numbers(part(delta / "_exports" / "b.csv", 2)) == [2]


def test_other_metadata_above_the_data_is_no_table(tmp_path):
    write(tmp_path / "metadata" / "model.metadata.json", "{}")
    (tmp_path / "metadata" / "broken").symlink_to(tmp_path / "absent")
    assert numbers(part(tmp_path / "data" / "a.csv", 1)) == [1]


@pytest.mark.parametrize(
    ("name", "notes", "word"),
    [("{}.parquet", {"iceberg.schema": "{}"}, "Iceberg"), ("ducklake-{:036}.parquet", {}, "DuckLake")],
)
def test_files_of_a_table_whose_log_lies_elsewhere_are_refused(tmp_path, name, notes, word):
    for number in range(2):
        pq.write_table(pa.table({"s": [number]}, metadata=notes), tmp_path / name.format(number))
    assert word in refusal(tmp_path, s="number")


def test_only_the_parts_that_databricks_committed_are_read(tmp_path):
    unmarked, replaced, failed, committed, retried = (
        part(tmp_path / f"part-00000-tid-{transaction}-6b1f-{number}-1-c000.csv", number).name
        for number, transaction in enumerate([100, 111, 222, 333, 333])
    )
    write(tmp_path / "_committed_111", json.dumps({"added": [replaced], "removed": []}))
    write(tmp_path / "_started_222", "")
    write(tmp_path / "_started_333", "")
    write(tmp_path / "_committed_333", json.dumps({"added": [committed], "removed": [replaced]}))
    for source in (tmp_path, f"{tmp_path}/*.csv", glob.glob(f"{tmp_path}/*")):
        assert numbers(source) == [0, 3]
    assert "uncommitted" in refusal([tmp_path / failed, tmp_path / retried], s="number")
    assert numbers(tmp_path / unmarked) == [0]
    write(tmp_path / "_committed_222", '{"added": ["pa')
    assert "_committed_222" in refusal(tmp_path, s="number")
