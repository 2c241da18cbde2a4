import pickle
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskeval.batches import Column, Kind
from daskeval.sources import open_source, tables
from tests.sources.reading import batches, read, refusal, write

COLUMNS = {"y": ["a", None, "b", "a"], "n": [1, 2, None, 4], "s": [0.5, 0.25, 1.0, None]}
KINDS = {"y": "category", "n": "number", "s": "number"}

FORMS = {
    "lists": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(values) for name, values in COLUMNS.items()},
    "arrow": lambda: pa.table(COLUMNS),
    "arrow chunks": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:1], pa.table(COLUMNS)[1:]]),
    "record batch": lambda: pa.record_batch(COLUMNS),
    "several tables": lambda: [pa.table(COLUMNS)[:1], pd.DataFrame(COLUMNS)[1:]],
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[9, 3, 3, 0]),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype({"y": "category"}),
    "pandas arrow": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars lazy": lambda: pl.LazyFrame(COLUMNS).cast({"y": pl.Categorical}),
    "dask": lambda: dd.from_pandas(pd.DataFrame(COLUMNS), npartitions=3),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table(form, monkeypatch):
    monkeypatch.setattr(tables, "_PARTITION_ROWS", 2)
    assert read(FORMS[form](), **KINDS) == COLUMNS
    source = open_source(FORMS[form](), names=["y"])
    assert (source.columns, source.files, source.is_vector("s")) == (["y", "n", "s"], 0, False)
    assert source.sample([Column("n", Kind.NUMBER)]).columns[Column("n", Kind.NUMBER)][0] == 1


def test_a_dask_partition_is_read_where_it_is_computed():
    first, _ = open_source(dd.from_pandas(pd.DataFrame(COLUMNS), npartitions=2), names=[]).partitions()
    (batch,) = pickle.loads(pickle.dumps(first)).resolved(first.upstream.compute()).read([Column("n", Kind.NUMBER)])
    assert batch.columns[Column("n", Kind.NUMBER)].tolist() == [1, 2]


def test_arrays_are_not_copied_and_stay_writable():
    scores, matrix = np.ones(200_000, np.float32), np.ones((200_000, 3))
    wanted = [Column("s", Kind.NUMBER), Column("v", Kind.VECTOR)]
    for batch in open_source({"s": scores, "v": matrix}, names=[]).partitions()[0].read(wanted):
        assert np.shares_memory(batch.columns[wanted[0]], scores) and np.shares_memory(batch.columns[wanted[1]], matrix)
    assert scores.flags.writeable


def test_awkward_arrays():
    table = {
        "strided": np.arange(4.0)[::2],
        "swapped": np.array([1, 2], ">i4"),
        "masked": np.ma.array([1, 2], mask=[0, 1]),
        "fortran": np.asfortranarray([[1.0, 2], [3, 4]]),
        "objects": pd.Series([np.array([1.0, 2]), np.array([3.0, 4])]),
        "mixed": [1, "a"],
        7: np.array([True, False]),
    }
    kinds = dict(zip(map(str, table), ["number"] * 3 + ["vector"] * 2 + ["category"] * 2, strict=True))
    expected = [[0, 2], [1, 2], [1, None], [[1, 2], [3, 4]], [[1, 2], [3, 4]], ["1", "a"], ["true", "false"]]
    assert list(read(table, columns=kinds).values()) == expected


def test_a_pack_carries_only_its_own_rows_and_positions_run_on(monkeypatch):
    monkeypatch.setattr(tables, "_PARTITION_ROWS", 10_000)
    table = pa.table({"s": np.zeros(80_000)})
    assert all(len(pickle.dumps(partition)) < 90_000 for partition in open_source(table, names=[]).partitions())
    assert [batch.position for batch in batches(table, [Column("s", Kind.NUMBER)])] == list(range(0, 80_000, 10_000))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"s": [1], "y": [1, 2]}, "has 2 rows"),
        ({"s": 5}, "shape ()"),
        (np.ones(3), "dict of arrays"),
        ({"ss": [1]}, "Did you mean"),
        ([], "No input"),
        (["a.csv", {"s": [1]}], "mixes"),
    ],
)
def test_refusals(source, words):
    assert words in refusal(source, s="number")


def test_files_are_read_without_pandas(tmp_path):
    pq.write_table(
        pa.table({"y": ["a", None], "s": [1, None], "t": pa.array([1, 2], pa.timestamp("ns"))}), tmp_path / "a.pq"
    )
    write(tmp_path / "k=1" / "b.csv", 'y;s;t\n"a""";0,5%;31/01/2027\nb;NA;\n')
    write(tmp_path / "c.jsonl", '{"y": 1, "s": NaN, "t": "2027-01-31"}\n{"y": "\\u732b", "s": "1"}\n')
    script = """
import sys
from daskeval.batches import Column, Kind
from daskeval.options.reading import ReadSpec
from daskeval.sources import open_source
columns = [Column(n, Kind(k)) for n, k in zip("yysstt", ["category", "id", "number", "raw", "time", "category"])]
source = open_source(sys.argv[1], ReadSpec(where=("y != z",)), names=["y"])
rows = sum(batch.rows for partition in source.partitions() for batch in partition.read(columns))
print(rows, "pandas" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["5", "False"], done.stderr
