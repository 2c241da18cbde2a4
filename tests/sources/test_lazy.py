"""Tables whose rows are made on demand."""

import os
import pickle

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import daskeval
from daskeval.batches import Column, Kind
from daskeval.errors import InputError, RunError
from daskeval.options.reading import ReadSpec
from daskeval.sources import lazy, open_source, scan_table, spool, tables

ROWS = 3000
N = Column("n", Kind.NUMBER)

STREAMS = {
    "reader": lambda table: table.to_reader(max_chunksize=70),
    "polars": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
}
LAZY = STREAMS | {"dask": lambda table: dd.from_pandas(table.to_pandas(), npartitions=3)}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(lazy, "BATCH_ROWS", 500)
    monkeypatch.setattr(lazy, "_PIECE_BYTES", 2000)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(tables, "_PARTITION_ROWS", 1100)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    scores = random.random(ROWS)
    columns = {"n": np.arange(ROWS), "y": random.random(ROWS) < scores, "p": scores}
    return pa.table(columns | {"user": random.integers(0, 200, ROWS), "shop": random.choice(["a", "b"], ROWS)})


def numbers(batches):
    return [number for batch in batches for number in batch.columns[N].tolist()]


@pytest.mark.parametrize("form", LAZY)
def test_a_run_of_several_passes_gives_the_answer_of_the_table_in_memory(table, form):
    options = {"label": "y", "score": "p", "query": "user", "where": "shop = a", "metric": ["roc_auc", "ndcg@3"]}
    result, expected = (daskeval.evaluate(source, **options) for source in (LAZY[form](table), table))
    assert result.to_dict()["passes"] > 1 and result.to_dict()["rows"] == expected.to_dict()["rows"]
    assert [result[name] for name in options["metric"]] == pytest.approx([expected[name] for name in options["metric"]])


@pytest.mark.parametrize("form", STREAMS)
def test_a_spool_gives_the_rows_again_and_to_another_process(table, form, tmp_path):
    with open_source(STREAMS[form](table), ReadSpec(temp_dir=str(tmp_path)), names=["n"], named_only=True) as source:
        assert source.columns == table.column_names and not source.suits_cluster
        partitions = source.partitions()
        sent = pickle.loads(pickle.dumps(partitions))
        for read in (partitions, partitions, sent):
            batches = [batch for partition in read for batch in partition.read([N])]
            assert len(read) == 4 and numbers(batches) == list(range(ROWS))
            assert all(batch.position == batch.columns[N][0] for batch in batches)
        assert len(pickle.dumps(partitions)) < 1.5 * table["n"].nbytes and not os.listdir(tmp_path)
    with pytest.raises(ValueError, match="closed file"):
        list(partitions[0].read([N]))


def refuse(*_, **__):
    raise AssertionError("a column that was not named was computed")


def with_a_trap(form, table):
    """The table, and a column that cannot be computed."""
    if form == "polars":
        return pl.from_arrow(table).lazy().with_columns(trap=pl.col("n").map_batches(refuse, pl.Int64))
    if form == "duckdb":
        return duckdb.connect().from_arrow(table).project("*, error('a trap ' || n)::int AS trap")
    frame = dd.from_pandas(table.to_pandas(), npartitions=3)
    return frame.assign(trap=frame.n.map_partitions(refuse, meta=("trap", "i8")))


@pytest.mark.parametrize("form", ["polars", "duckdb", "dask"])
def test_only_named_columns_are_computed(table, form):
    options = {"label": "Y", "score": "p", "where": "shop = a"}
    assert daskeval.evaluate(with_a_trap(form, table), **options)["accuracy"] == pytest.approx(
        daskeval.evaluate(table, **options)["accuracy"]
    )
    assert numbers(scan_table(with_a_trap(form, table), names=["n"]).read([N])) == list(range(ROWS))
    with pytest.raises(Exception, match=r"not named|a trap"):
        daskeval.evaluate(with_a_trap(form, table), **options, by="trap")
    with pytest.raises(InputError, match="Did you mean 'trap'"):
        daskeval.evaluate(with_a_trap(form, table), **options, by="trp")


@pytest.mark.parametrize("form", STREAMS)
def test_patterns_struct_fields_and_odd_names_are_selected(form):
    table = pa.table({"other": [9], "P_a": [1], "p_b": [2], "m": [{"s": 3, "t": 4}], '^"x$': [5]})
    wanted = [Column(name, Kind.NUMBER) for name in ("p_a", "p_b", "m.s", '^"x$')]
    with open_source(STREAMS[form](table), names=["p_*", "m.s", '^"x$'], named_only=True) as source:
        [batch] = source.partitions()[0].read(wanted)
        assert [batch.columns[column][0] for column in wanted] == [1, 2, 3, 5]
        with pytest.raises(InputError, match="no column 'other'"):
            source.sample([Column("other", Kind.NUMBER)])


@pytest.mark.parametrize("form", LAZY)
def test_a_search_takes_every_column_for_a_feature(table, form):
    from sklearn.linear_model import LinearRegression

    source = LAZY[form](table.select(["n", "p", "user"]))
    assert daskeval.cross_validate(LinearRegression(), source, label="p", folds=2).best_estimator.n_features_in_ == 2


@pytest.mark.parametrize("form", LAZY)
def test_no_rows_are_refused(table, form):
    with pytest.raises(InputError, match="no rows"):
        daskeval.evaluate(LAZY[form](table[:0]), label="y", score="p")


@pytest.mark.parametrize(
    "read",
    [
        lambda reader: open_source(reader, names=["n"]),
        lambda reader: numbers(scan_table(reader, names=["n"]).read([N])),
    ],
)
def test_a_reader_is_never_held_whole(read):
    held = []

    def batches():
        for _ in range(100):
            held.append(pa.total_allocated_bytes())
            yield pa.record_batch({"n": pa.repeat(1, 1000)})

    read(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()))
    assert len(held) == 100 and max(held) - held[0] <= 5 * 8000


def test_a_reader_that_breaks_gives_no_result(table):
    def batches():
        yield from table.to_batches(100)
        raise ConnectionError("the server went away")

    with pytest.raises(ConnectionError, match="went away"):
        daskeval.evaluate(pa.RecordBatchReader.from_batches(table.schema, batches()), label="y", score="p")


def test_a_folder_that_cannot_take_the_spool_is_named(table, tmp_path):
    with pytest.raises(RunError, match=r"absent: No such file.*--temp-dir"):
        open_source(table.to_reader(), ReadSpec(temp_dir=str(tmp_path / "absent")), names=["n"])


@pytest.mark.parametrize("form", [*LAZY, "pandas"])
def test_a_scan_gives_a_sample_and_then_every_row_at_positions_that_run_on(table, form):
    make = LAZY.get(form, pa.Table.to_pandas)
    scan = scan_table(
        [make(table[:0]), make(table[:1700]), make(table[1700:])], ReadSpec(where=("n >= 100",)), names=["n"]
    )
    assert scan.sample([N]).columns[N][0] == 0 and not scan.is_vector("n")
    batches = list(scan.read([N], start=100))
    assert numbers(batches) == list(range(100, ROWS))
    assert all(batch.position == batch.columns[N][0] for batch in batches)


def test_a_scan_refuses_paths():
    with pytest.raises(InputError, match="not a path"):
        scan_table([pd.DataFrame({"n": [1]}), "rows.csv"], names=["n"])
