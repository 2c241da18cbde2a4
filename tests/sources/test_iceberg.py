"""Iceberg tables, as PyIceberg writes them."""

import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import DayTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from sklearn.linear_model import LinearRegression

import daskeval
from daskeval import storage
from daskeval.options.reading import ReadSpec
from daskeval.sources import open_source
from tests.sources.reading import read, refusal, write


@pytest.fixture
def create(tmp_path):
    """Makes a table of these columns, partitioned by some of them."""
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("n")

    def made(columns, by=()):
        rows = pa.table(columns)
        table = catalog.create_table("n.t", rows.schema)
        with table.update_spec() as spec:
            for name in by:
                spec.add_identity(name)
        table.append(rows)
        return table

    return made


def local(location):
    return Path(location.removeprefix("file://"))


def rows(source, coalesce=False, **kinds):
    """The rows in order, since files have random names."""
    return sorted(zip(*read(source, coalesce=coalesce, **kinds).values(), strict=True), key=repr)


def add_deletes(table, positions, content=manifest.DataFileContent.POSITION_DELETES):
    """Commits a delete file, as Spark does and PyIceberg cannot."""
    (task,) = table.scan().plan_files()
    paths = ["another.parquet"] + [task.file.file_path] * len(positions)
    path = local(table.location()) / "data" / f"deletes-{len(table.snapshots())}.parquet"
    pq.write_table(pa.table({"file_path": paths, "pos": [1, *positions]}), path)
    file = manifest.DataFile.from_args(
        content=content,
        file_path=f"file://{path}",
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(paths),
        file_size_in_bytes=path.stat().st_size,
    )
    commit(table, file)
    return path


def commit(table, file):
    file.spec_id = table.spec().spec_id
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def test_only_the_rows_of_the_current_snapshot_count(create):
    table = create({"s": [1, 2]})
    first = table.metadata_location
    table.overwrite(pa.table({"s": [3, 4]}))
    table.append(pa.table({"s": [5]}))
    table.delete("s = 4")
    for source in (table, table.metadata_location, local(table.metadata_location)):
        assert rows(source, s="number") == [(3,), (5,)]
    assert rows(first, s="number") == [(1,), (2,)]
    assert "several versions" in refusal([first, table.metadata_location], s="number")
    root = local(table.location())
    for source in (root, root / "data", f"{root}/metadata/*.json"):
        assert "Name its current metadata/*.metadata.json" in refusal(source, s="number")
    table.delete()
    assert "no data files" in refusal(table, s="number")


def test_a_hint_leads_to_the_latest_version_wherever_the_table_lies(tmp_path, create, s3):
    table = create({"k": ["a b%"], "s": [1]}, by=["k"])
    log = local(table.location()) / "metadata"
    shutil.copy(local(table.metadata_location), log / "v9.metadata.json")
    table.overwrite(pa.table({"k": ["c/é"], "s": [2]}))
    shutil.copy(local(table.metadata_location), log / "v10.metadata.json")
    root = log.parent.rename(tmp_path / "moved")
    for hint in ("10", "9\n", local(table.metadata_location).name):
        write(root / "metadata" / "version-hint.text", hint)
        assert rows(root, k="category", s="number") == rows(root / "metadata", k="category", s="number") == [("c/é", 2)]
    for path in filter(Path.is_file, root.rglob("*")):
        storage.write_bytes(f"{s3}/t/{path.relative_to(root)}", path.read_bytes())
    assert rows(f"{s3}/t", s="number") == [(2,)]
    write(root / "metadata" / "version-hint.text", "11")
    assert "does not have" in refusal(root, s="number")


@pytest.mark.parametrize("coalesce", [False, True])
def test_columns_are_known_by_their_ids(create, coalesce):
    table = create({"a": [1], "b": [2], "gone": ["old"], "m": [{"x": 3}]})
    for old, new in (("a", "spare"), ("b", "a"), ("spare", "b"), ("m.x", "z")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("gone").commit()
    assert "no column 'gone'" in refusal(table, gone="category")
    table.update_schema().add_column("gone", StringType()).add_column(("m", "x"), LongType()).commit()
    table.append(pa.table({"b": [5], "a": [6], "m": [{"z": 7, "x": 8}], "gone": ["new"]}))
    kinds = {"b": "number", "a": "number", "m.z": "number", "m.x": "number", "gone": "category"}
    assert rows(table, coalesce, columns=kinds) == [(1, 2, 3, None, None), (5, 6, 7, 8, "new")]
    assert rows(table, coalesce, gone="category") == [("new",), (None,)]


def test_partition_values_leave_files_unopened_and_folders_say_nothing(create):
    times = [datetime(2027, 1, day, 9, tzinfo=UTC) for day in (1, 2, 3)]
    others = {"d": [date(2027, 1, 31)] * 3, "b": [True] * 3, "n": [Decimal("1.50")] * 3}
    table = create({"k": ["a", "b", None], "t": times, "s": [1, 2, 3], **others}, by=["k", "t", *others])
    table.update_schema().rename_column("k", "key").commit()
    assert rows(table, key="category", s="number") == [("a", 1), ("b", 2), (None, 3)]
    for where in ("key = b", "t >= '2027-01-02 09:00' AND t < '2027-01-03' AND b AND n = 1.5 AND d = '2027-01-31'"):
        assert open_source(table, ReadSpec(where=(where,)), names=["s"]).files == 1
        assert read(table, where=[where], s="number") == {"s": [2]}
    assert "no column 'k'" in refusal(table, k="category")
    table.update_spec().remove_field("t").add_field("t", DayTransform(), "day").commit()
    table.append(pa.table({"key": ["b"], "t": times[:1], "s": [4], **{name: others[name][:1] for name in others}}))
    assert rows(table, where=["t < 2027-01-02"], s="number") == [(1,), (4,)]


def test_files_without_ids_go_by_the_name_mapping(tmp_path, create):
    table = create({"s": [1]})
    pq.write_table(pa.table({"s": [2]}), tmp_path / "outside.parquet")
    table.add_files([f"file://{tmp_path}/outside.parquet"])
    table.update_schema().rename_column("s", "t").commit()
    assert rows(table, t="number") == [(1,), (2,)]
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    assert "outside.parquet has no field ids" in refusal(table, t="number")


def test_an_orc_file_that_lacks_its_partition_column(tmp_path, create):
    table = create({"k": ["a"], "s": [1]}, by=["k"])
    schema = pa.schema([pa.field("earlier", pa.int64(), metadata={"iceberg.id": "2"})])
    orc.write_table(pa.table([[2]], schema=schema), path := tmp_path / "a.orc")
    facts = {"partition": Record("b"), "record_count": 1, "file_size_in_bytes": path.stat().st_size}
    data = manifest.DataFileContent.DATA
    commit(table, manifest.DataFile.from_args(content=data, file_path=f"file:{path}", file_format="ORC", **facts))
    assert rows(table, k="category", s="number") == [("a", 1), ("b", 2)]


def test_rows_that_were_deleted_by_position_are_left_out(create, cut_small):
    table = create({"s": pa.array([], pa.int64())})
    table.transaction().set_properties({"write.parquet.row-group-limit": "100"}).commit_transaction()
    table.append(pa.table({"s": range(1000)}))
    add_deletes(table, [0, 999, 550])
    path = add_deletes(table, [550, *range(600, 700)])
    left = [number for number in range(1, 999) if number != 550 and number // 100 != 6]
    assert read(table, coalesce=True, s="number")["s"] == table.scan().to_arrow()["s"].to_pylist() == left
    assert read(table, where=["s > 500"], s="number")["s"] == left[500:]
    cut_small()
    assert read(table, s="number")["s"] == left
    write(path, path.read_bytes()[:-9])
    assert path.name in refusal(table, s="number")


def test_the_cache_notices_deletes_and_renames(tmp_path, create):
    def error():
        return daskeval.evaluate(table, label="y", prediction="p", task="regression", cache=tmp_path / "cache")["mae"]

    table = create({"y": [0.0, 0.0], "p": [1.0, 3.0], "q": [7.0, 9.0]})
    assert error() == 2
    add_deletes(table, [1])
    assert error() == 1
    table.update_schema().rename_column("p", "old").commit()
    table.update_schema().rename_column("q", "p").commit()
    assert error() == 7


def test_a_table_is_cross_validated(create):
    table = create({"x": [float(row) for row in range(20)], "y": [2.0 * row for row in range(20)]})
    table.update_schema().rename_column("x", "size").commit()
    search = daskeval.cross_validate(LinearRegression(), table, label="y", workers=1).to_dict()
    assert search["inputs"] == [str(local(table.metadata_location))] and search["rows"] == 20


def test_what_cannot_be_read_rightly_is_refused(create):
    table = create({"s": [1, 2]})
    path = local(table.metadata_location)
    add_deletes(table, [0], manifest.DataFileContent.EQUALITY_DELETES)
    assert "equality deletes" in refusal(table, s="number")
    metadata = json.loads(path.read_text())
    metadata["schemas"][0]["fields"].append(
        {"id": 9, "name": "g", "type": "int", "required": False, "initial-default": 5}
    )
    assert "default values" in refusal(write(path, json.dumps(metadata)), s="number")


def test_a_table_with_a_cut_or_missing_file_is_refused(create):
    table = create({"k": [1, 2, 3], "s": [1, 2, 3]}, by=["k"])
    table.append(pa.table({"k": [4], "s": [4]}))
    root = local(table.location())
    snapshot = table.current_snapshot()
    logs = [table.metadata_location, snapshot.manifest_list, snapshot.manifests(table.io)[1].manifest_path]
    for path in [*map(local, logs), next(root.rglob("*.parquet"))]:
        whole = path.read_bytes()
        for size in (0, len(whole) // 2, len(whole) - 20):
            write(path, whole[:size])
            assert path.name in refusal(table, s="number")
        path.unlink()
        assert path.name in refusal(table, s="number")
        write(path, whole)
