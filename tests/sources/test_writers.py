"""Files as other programs write them, whole and damaged."""

import bz2
import gzip
import io
import pickle
import subprocess
import sys
import tarfile
from datetime import date, datetime
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.sources import open_source
from tests.sources.reading import read, refusal, write

ROWS = 10_000
TEXT = b"s,t\n" + b"1,x\n" * 500


def by_pyarrow(table, path):
    pq.write_table(table, path, row_group_size=5000)


def by_polars(table, path):
    pl.DataFrame(table).write_parquet(path, row_group_size=5000)


def by_duckdb(table, path, version="v1"):
    with duckdb.connect() as connection:
        connection.register("rows", table)
        connection.execute(f"copy rows to '{path}' (row_group_size 5000, parquet_version {version})")


def by_duckdb_v2(table, path):
    by_duckdb(table, path, "v2")


writers = pytest.mark.parametrize("save", [by_pyarrow, by_polars, by_duckdb, by_duckdb_v2])


@writers
def test_every_writer_gives_the_same_rows(tmp_path, cut_small, save):
    random = np.random.default_rng(0)
    table = pa.table(
        {
            "y": pa.array(random.choice(["cat", "dog"], ROWS), mask=random.random(ROWS) < 0.1),
            "s": pa.array(random.random(ROWS, "f4"), mask=random.random(ROWS) < 0.1),
            "b": random.random(ROWS) < 0.5,
            "v": random.random((ROWS, 3)).tolist(),
            "m": [{"n": row} for row in range(ROWS)],
            "u": [f"user {row}" for row in range(ROWS)],
            "t": [datetime(2027, 1, 31, row % 24) for row in range(ROWS)],
            "d": [date(2027, 1, 1 + row % 31) for row in range(ROWS)],
        }
    )
    kinds = {"y": "category", "s": "number", "b": "category", "v": "vector", "m.n": "number", "u": "id", "t": "time"}
    kinds["d"] = "category"
    expected = read(table, columns=kinds)
    save(table, tmp_path / "a.parquet")
    assert read(tmp_path, columns=kinds) == expected
    for part in range(3):
        save(table[part * 100 : part * 100 + 100], tmp_path / f"small-{part}.parquet")
    small = read(f"{tmp_path}/small-*", columns=kinds, coalesce=True)
    assert small == {name: values[:300] for name, values in expected.items()}
    cut_small(partition=50_000)
    assert read(tmp_path / "a.parquet", columns=kinds) == expected


@writers
def test_a_page_that_claims_too_few_values_is_refused_whole_or_in_parts(tmp_path, cut_small, monkeypatch, save):
    path = tmp_path / "a.parquet"
    numbers = np.random.default_rng(0).random(ROWS)
    save(pa.table({"y": numbers, "p": numbers}), path)
    group = pq.read_metadata(path).row_group(0)
    count = 2 * group.num_rows  # as Thrift writes it, in two bytes of seven bits
    data = bytearray(path.read_bytes())
    at = data.index(bytes([0x15, count & 0x7F | 0x80, count >> 7]), group.column(0).data_page_offset)
    data[at + 2] -= 1
    write(path, bytes(data))
    assert "a.parquet is damaged" in refusal(path, y="number", p="number")
    write(tmp_path / "b.parquet", bytes(data))
    assert "a.parquet is damaged" in refusal(tmp_path, coalesce=True, y="number", p="number")
    cut_small(partition=20_000)
    monkeypatch.setattr("daskeval.sources.formats.parquet._GIANT_GROUP", 1000)
    assert "a.parquet is damaged" in refusal(path, y="number", p="number")


@pytest.mark.parametrize("coalesce", [False, True])
def test_a_footers_total_of_zero_hides_no_rows_and_any_other_wrong_total_is_refused(tmp_path, coalesce):
    file = io.BytesIO()
    pq.write_table(pa.table({"s": range(50)}), file, row_group_size=20)
    good = file.getvalue()
    total = b"\x16\x64\x19"  # the field, twice 50, and the list of row groups
    assert good.count(total) == 1
    write(tmp_path / "a.parquet", good)
    write(tmp_path / "b.parquet", good.replace(total, b"\x16\x00\x19"))
    assert read(tmp_path, coalesce=coalesce, s="number")["s"] == [*range(50), *range(50)]
    write(tmp_path / "b.parquet", good.replace(total, b"\x16\x28\x19"))
    assert "b.parquet is damaged" in refusal(tmp_path, coalesce=coalesce, s="number")


def test_a_damaged_chunk_entry_is_refused_where_arrow_would_end_the_process(tmp_path):
    file = io.BytesIO()
    pq.write_table(pa.table({"v": [[1.0, 2.0]] * 4}), file, row_group_size=2, store_schema=False)
    good = file.getvalue()
    histogram = b"\x19\x46\0\0\0\x08"  # of the definition levels, which must have four entries
    before, found, after = good.rpartition(histogram)
    assert found
    footer_size = int.from_bytes(good[-8:-4], "little") - 1
    damaged = before + b"\x19\x36\0\0\x08" + after[:-8] + footer_size.to_bytes(4, "little") + b"PAR1"
    assert "histogram" in refusal(write(tmp_path / "a.parquet", damaged), v="vector")


def test_an_arrow_stream_that_is_cut_anywhere_or_joined_to_another_is_refused(tmp_path):
    table = pa.table({"s": pa.array([1, 2, -1, 0], pa.int32())})  # whose last bytes are like the end marker
    with pa.ipc.new_stream(stream := io.BytesIO(), table.schema) as writer:
        writer.write_table(table, 2)
    whole = stream.getvalue()
    for content in [whole + whole, *(whole[:size] for size in range(0, len(whole), 4))]:
        assert "a.arrows" in refusal(write(tmp_path / "a.arrows", content), s="number")
    pl.DataFrame(table).write_ipc_stream(tmp_path / "a.arrows")
    assert read(tmp_path, s="number")["s"] == [1, 2, -1, 0]


def test_a_uuid_from_duckdb_keeps_its_type(tmp_path):
    duckdb.sql(f"copy (select uuid '{UUID(int=7)}' as u) to '{tmp_path}/a.parquet'")
    column = Column("u", Kind.RAW)
    assert open_source(tmp_path, names=["u"]).sample([column]).columns[column].to_pylist() == [UUID(int=7)]


SLICES_WITHOUT_PANDAS = """
import sys
from tests.sources.reading import read
print(read(sys.argv[1], coalesce=True, month="category", band="category"))
"""


def test_periods_and_intervals_keep_their_meaning_with_or_without_pandas(tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2027-01", periods=1, freq="M"), "band": pd.interval_range(0, 1)})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.assign(month=frame["month"].dt.asfreq("D")).to_parquet(tmp_path / "b.parquet")
    frame.to_feather(tmp_path / "c.arrow")
    expected = {"month": ["2027-01", "2027-01-31", "2027-01"], "band": ["(0, 1]"] * 3}
    assert read(tmp_path, coalesce=True, month="category", band="category") == expected
    command = [sys.executable, "-c", SLICES_WITHOUT_PANDAS, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == str(expected)


def skippable(size):
    return b"\x50\x2a\x4d\x18" + size.to_bytes(4, "little") + bytes(size)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".bz2", bz2.compress(TEXT, 1)),
        (".bz2", bz2.compress(TEXT[:100], 5) + bz2.compress(TEXT[100:], 5)),
        (".gz", gzip.compress(TEXT[:100]) + gzip.compress(TEXT[100:])),
        (".zst", skippable(4) + pa.compress(TEXT, "zstd", asbytes=True) + skippable(9)),
        (".zst", skippable(2000) + pa.compress(TEXT, "zstd", asbytes=True)),
        (".lz4", skippable(4) + pa.compress(TEXT, "lz4", asbytes=True)),
    ],
    ids=["light bzip2", "pbzip2", "bgzip", "pzstd", "long skippable frame", "lz4"],
)
def test_compressed_text(tmp_path, suffix, content):
    for name in (f"a.csv{suffix}", "a"):
        assert read(write(tmp_path / name, content), s="number")["s"] == [1] * 500


def foreign_files():
    pd.DataFrame({"s": [1.5]}).to_stata(as_stata := io.BytesIO())
    with tarfile.open(fileobj=(as_tar := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return {
        "pickle": pickle.dumps({"s": [1.5]}),
        "tar": as_tar.getvalue(),
        "binary format": as_stata.getvalue(),
        "binary": np.random.default_rng(0).bytes(2000),
    }


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.dat"])
def test_a_binary_format_is_named_and_not_taken_for_an_encoding(tmp_path, name):
    for word, content in foreign_files().items():
        message = refusal(write(tmp_path / name, content), s="number").removeprefix(str(tmp_path))
        assert word in message and "--encoding" not in message


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1251", "gb18030"])
def test_text_in_another_encoding_is_not_taken_for_binary(tmp_path, encoding):
    path = write(tmp_path / "a", "s,t\n" + "1,кошка\n" * 100, encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(path, s="number")
    assert read(path, encoding=encoding, t="category")["t"] == ["кошка"] * 100
