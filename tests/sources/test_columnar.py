import os
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, RunError
from daskeval.sources import open_source, partitioning
from daskeval.sources.formats import parquet
from daskeval.sources.reading import FileReader
from tests.sources.reading import batches, read, refusal, write

SPARK = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)


def save(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


@pytest.mark.parametrize(
    ("array", "numbers", "texts"),
    [
        (pa.array(np.float16([0.5, 1, np.nan])), [0.5, 1, None], ["0.5", "1", None]),
        (pa.array([0.1, -0.0, None], pa.float32()), [float(np.float32(0.1)), 0, None], ["0.1", "0", None]),
        (pa.array([Decimal("0.70"), Decimal("10.00"), None]), [0.7, 10, None], ["0.7", "10", None]),
        (pa.array([True, False, None]), [1, 0, None], ["true", "false", None]),
        (pa.array([-129, 5, None], pa.int16()), [-129, 5, None], ["-129", "5", None]),
        (pa.array([-129, 5, 5], pa.int64()), [-129, 5, 5], ["-129", "5", "5"]),
        (pa.array([255, 0, None], pa.uint8()), [255, 0, None], ["255", "0", None]),
        (pa.array([2**64 - 1, 0, 1], pa.uint64()), [2.0**64, 0, 1], [str(2**64 - 1), "0", "1"]),
        (pa.array(["1.0", "", None]), [1, None, None], ["1.0", None, None]),
        (pa.array([b"2", b"3", None]), [2, 3, None], ["2", "3", None]),
        (pa.array(["2", None, "2"]).dictionary_encode(), [2, None, 2], ["2", None, "2"]),
        (pa.nulls(3), [None] * 3, [None] * 3),
        (pa.nulls(3, pa.string()), [None] * 3, [None] * 3),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_types(tmp_path, array, numbers, texts):
    shifted = pa.concat_arrays([array, array])[3:]
    for source in (save(tmp_path / "a.parquet", {"x": array}), pa.table({"x": shifted})):
        assert read(source, x="number")["x"] == numbers
        assert read(source, x="category")["x"] == texts


def test_dates_as_slices(tmp_path):
    columns = {"d": [date(2027, 1, 31), None], "t": pa.array([86_400 * 10**9, 10**9], pa.timestamp("ns", "Asia/Tokyo"))}
    expected = {"d": ["2027-01-31", None], "t": ["1970-01-02", "1970-01-01 00:00:01"]}
    assert read(save(tmp_path / "a.pq", columns), d="category", t="category") == expected


def test_values_are_listed_once_in_order_of_appearance_whatever_the_dictionaries(tmp_path):
    labels = ["b"] * 5000 + ["a", None] * 5000 + ["c", "b"] * 5000
    save(tmp_path / "a.parquet", {"y": labels}, row_group_size=9000)
    save(tmp_path / "b.parquet", {"y": pa.DictionaryArray.from_arrays([2, 1], ["unused", "a", "7"])})
    save(tmp_path / "c.parquet", {"y": [7.0, 8]})
    assert read(tmp_path, y="category")["y"] == [*labels, "7", "a", "7", "8"]
    *_, last = batches(tmp_path, [Column("y", Kind.CATEGORY)])
    assert last.columns[Column("y", Kind.CATEGORY)].values == ["b", "a", None, "c", "7", "8"]


def test_many_distinct_values(tmp_path):
    numbers = np.random.default_rng(0).integers(0, 50_000, 150_000)
    texts = list(map(str, numbers))
    assert read(save(tmp_path / "a.parquet", {"n": numbers, "t": texts}), n="category", t="category") == {
        "n": texts,
        "t": texts,
    }


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 2), pa.list_view(pa.float32())],
    ids=str,
)
def test_lists(tmp_path, kind):
    table = pa.table({"v": pa.array([[9, 9], [0.25, 0.75], None, [None, 1]], kind)})
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as file:
        file.write_table(table[1:])
    for source in (table[1:], tmp_path / "a.arrow"):
        assert open_source(source, names=["v"]).is_vector("v")
        assert read(source, v="vector")["v"] == [[0.25, 0.75], [None, None], [None, 1]]


def test_lists_of_two_lengths_are_refused(tmp_path):
    assert "lists of 2 and of 1" in refusal(
        save(tmp_path / "a.parquet", {"v": [[1.0, 2], [3.0], [4.0, 5, 6]]}), v="vector"
    )


def test_wide_lists_come_in_short_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("daskeval.sources.blocks.BATCH_VALUES", 500_000)
    path = save(tmp_path / "a.parquet", {"v": pa.FixedSizeListArray.from_arrays(np.zeros(2_000_000, "f4"), 1000)})
    sizes = [batch.rows for batch in batches(path, [Column("v", Kind.VECTOR)])]
    assert sum(sizes) == 2000 and max(sizes) <= 1000


def test_spark_vectors(tmp_path):
    rows = [{"type": 0, "size": 3, "indices": [0, 2], "values": [0.25, 0.75]}, None, {"type": 1, "values": [1, 2, 3]}]
    path = save(tmp_path / "a.parquet", {"v": pa.array(rows, SPARK)})
    assert read(path, v="vector")["v"] == [[0.25, 0, 0.75], [None] * 3, [1, 2, 3]]
    rows[0]["indices"] = [0, 3]
    assert "sparse" in refusal(pa.table({"v": pa.array(rows, SPARK)}), v="vector")


def test_nested_fields(tmp_path):
    columns = {"m": [{"a": {"s": 0.5}, "t": "x"}, None, {"a": None, "t": "z"}], "m.u": [1, 2, 3]}
    for source in (save(tmp_path / "a.parquet", columns), pa.table(columns)):
        assert open_source(source, names=[]).columns == ["m.a.s", "m.t", "m.u"]
        found = read(source, columns={"m.a.s": "number", "m.t": "category", "m.u": "number"})
        assert found == {"m.a.s": [0.5, None, None], "m.t": ["x", None, "z"], "m.u": [1, 2, 3]}


@pytest.mark.parametrize("coalesce", [False, True])
def test_parts_may_differ_in_types_order_and_name_or_be_empty(tmp_path, coalesce):
    save(tmp_path / "0", {"other": pa.array([], pa.int8()), "y": pa.array([], pa.null()), "s": pa.array([], pa.null())})
    save(tmp_path / "1.pq", {"y": [True], "s": np.float32([0.5])})
    save(tmp_path / "2.snappy.parquet", {"s": [2], "y": ["x"]})
    save(tmp_path / "3", {"y": ["z"], "s": [3]})
    save(tmp_path / "4", {"s": [4], "y": ["x"]})
    write(tmp_path / "5", "")
    assert read(tmp_path, coalesce=coalesce, y="category", s="number") == {
        "y": ["true", "x", "z", "x"],
        "s": [0.5, 2, 3, 4],
    }


def test_lists_may_change_places_from_file_to_file(tmp_path):
    save(tmp_path / "a.parquet", {"v": [[1.0]], "w": [[2.0]]})
    save(tmp_path / "b.parquet", {"w": [[3.0]], "v": [[4.0]]})
    assert read(tmp_path, v="vector")["v"] == [[1], [4]]


def test_small_files_share_a_batch_when_asked(tmp_path):
    for part in range(20):
        save(tmp_path / f"{part:02}.parquet", {"s": [part]})
    (batch,) = batches(tmp_path, [Column("s", Kind.NUMBER)], coalesce=True)
    assert batch.columns[Column("s", Kind.NUMBER)].tolist() == list(range(20))


def small_files(folder, **options):
    """Of 0 to 11 rows, in row groups of up to 4."""
    for part in range(12):
        numbers = np.arange(part) + 100.0 * part
        columns = {
            "s": pa.array(numbers, mask=numbers % 5 == 1),
            "y": pa.DictionaryArray.from_arrays(np.arange(part, dtype="i1"), [f"{part}-{n}" for n in range(12)]),
            "v": pa.array([[number, 1] for number in numbers], pa.list_(pa.float32())),
        }
        save(folder / f"{part:02}.parquet", columns, row_group_size=4, **options)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "write_page_index": True, "compression": "zstd"}])
def test_small_parquet_files_are_read_as_one(tmp_path, monkeypatch, options):
    small_files(tmp_path / "k=a", **options)
    kinds = {"s": "number", "y": "category", "v": "vector", "k": "category"}
    assert read(tmp_path, coalesce=True, **kinds) == read(tmp_path, **kinds)
    (partition,) = open_source(tmp_path, names=list(kinds)).partitions()
    monkeypatch.setattr(FileReader, "_file_blocks", None)  # which reads one file at a time
    opened = [Column(name, Kind(kind)) for name, kind in kinds.items()]
    assert [batch.rows for batch in partition.read(opened, coalesce=True)] == [66]


@pytest.mark.parametrize(
    "odd", [{"s": pa.array([7], pa.int8())}, {"t": [0.0], "s": [7.0]}], ids=["another type", "another place"]
)
def test_a_small_file_that_is_unlike_its_neighbours_keeps_its_meaning(tmp_path, odd):
    for part in range(8):
        save(tmp_path / f"{part}.parquet", odd if part == 5 else {"s": [1.0], "t": [2.0]})
    assert read(tmp_path, coalesce=True, s="number")["s"] == [1, 1, 1, 1, 1, 7, 1, 1]


def test_small_files_keep_their_durations_and_their_orders_of_day_and_month(tmp_path):
    for part in range(6):
        dates = pa.array(["13/01/2027" if part % 2 else "01/13/2027", "02/03/2027"]).dictionary_encode()
        save(tmp_path / f"{part}.parquet", {"wait": pa.array([1, 2], pa.duration("s")), "day": dates})
    for kinds in ({"wait": "category"}, {"day": "time"}):
        assert read(tmp_path, coalesce=True, **kinds) == read(tmp_path, **kinds)


def test_a_duration_among_small_files_of_integers_is_no_number(tmp_path):
    for part in range(6):
        save(tmp_path / f"{part}.parquet", {"wait": pa.array([1], pa.duration("s") if part == 4 else pa.int64())})
    assert "4.parquet: column 'wait' holds duration" in refusal(tmp_path, coalesce=True, wait="number")


def test_long_texts_come_in_short_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_TEXT_BATCH", 1 << 20)
    texts = [f"{row % 500:0100}" for row in range(50_000)]
    path = save(tmp_path / "a.parquet", {"t": texts}, use_dictionary=False)
    assert max(batch.rows for batch in batches(path, [Column("t", Kind.CATEGORY)])) < 11_000
    assert read(path, t="category")["t"] == texts
    save(path, {"t": pa.array([f"{row:0100}" for row in range(20_000)]).dictionary_encode()})
    assert len(list(batches(path, [Column("t", Kind.ID)]))) <= 2


def test_an_empty_first_row_group_does_not_hide_how_long_lists_are(tmp_path, monkeypatch):
    table = pa.table({"v": [[1.0] * 30] * 10})
    with pq.ParquetWriter(tmp_path / "a.parquet", table.schema) as writer:
        writer.write_table(table[:0])
        writer.write_table(table)
    widths = set()
    monkeypatch.setattr(parquet, "batch_rows", lambda values, columns: widths.add(values) or 10)
    assert len(read(tmp_path, v="vector")["v"]) == 10 and widths == {30}


def test_rows_that_meet_a_condition_keep_their_positions_whatever_the_size_of_batches(tmp_path, monkeypatch):
    path = save(tmp_path / "a.parquet", {"s": np.arange(30_000), "k": np.arange(30_000) % 3})

    def positions():
        found = batches(path, [Column("s", Kind.NUMBER)], where=["k != 1", "s >= 10000"])
        return [batch.position + row for batch in found for row in range(batch.rows)]

    whole = positions()
    monkeypatch.setattr(parquet, "BATCH_ROWS", 9000)
    assert positions() == whole and len(set(whole)) == 13_333


def test_a_small_file_that_changes_breaks_the_run(tmp_path):
    paths = small_files(tmp_path)
    (partition,) = open_source(tmp_path, names=["s"]).partitions()
    os.utime(paths[7], (0, 0))
    with pytest.raises(RunError, match=r"07\.parquet changed"):
        list(partition.read([Column("s", Kind.NUMBER)], coalesce=True))


def test_a_damaged_footer_never_ends_the_process_nor_leads_to_a_neighbours_rows(tmp_path):
    for part in range(4):
        save(tmp_path / f"{part}.parquet", {"v": [[float(part), 1]]}, store_schema=False, compression="none")
    good = (path := tmp_path / "1.parquet").read_bytes()
    refused = 0
    for at in range(len(good) - 8 - int.from_bytes(good[-8:-4], "little"), len(good) - 4):
        write(path, good[:at] + bytes([good[at] ^ 16]) + good[at + 1 :])
        try:
            assert read(tmp_path, coalesce=True, v="vector") == read(tmp_path, v="vector")
        except InputError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("name", ["a.arrow", "a"])
def test_arrow_ipc_whole_and_split(tmp_path, cut_small, new, name):
    table = pa.table({"t": ["x"] * 500, "y": pa.array(["a", "b"] * 250).dictionary_encode(), "s": np.arange(500)})
    with new(tmp_path / name, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
        file.write_table(table, 70)
    expected = {"y": ["a", "b"] * 250, "s": list(range(500))}
    assert read(tmp_path, y="category", s="number") == expected
    cut_small()
    assert read(tmp_path, y="category", s="number") == expected


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_giant_row_groups_are_shared_out_in_halves(tmp_path, monkeypatch, version, compression):
    random, rows = np.random.default_rng(0), 30_000
    columns = {
        "list": [[1]] * rows,
        "y": pa.array(random.choice(["a", "b", "c"], rows), mask=random.random(rows) < 0.1),
        "s": pa.array(random.random(rows), mask=random.random(rows) < 0.1),
        "b": random.random(rows) < 0.5,
        "t": pa.array(random.integers(0, 10**12, rows), pa.timestamp("ms", "UTC")),
    }
    options = {
        "data_page_size": 3000,
        "write_batch_size": 100,
        "dictionary_pagesize_limit": 20_000,
        "write_page_checksum": True,
    }
    path = save(
        tmp_path / "a.parquet",
        columns,
        row_group_size=20_000,
        data_page_version=version,
        compression=compression,
        **options,
    )
    kinds = {"y": "category", "s": "number", "b": "category", "t": "time"}
    expected = read(path, **kinds)
    monkeypatch.setattr(partitioning, "_PARTITION_BYTES", (100_000,))
    monkeypatch.setattr(parquet, "BATCH_ROWS", 9000)
    monkeypatch.setattr(parquet, "_GIANT_GROUP", 1000)
    partitions = open_source(path, names=[]).partitions()
    shares = [sum(batch.rows for batch in partition.read([Column("s", Kind.NUMBER)])) for partition in partitions]
    assert len(partitions) > 2 and [share for share in shares if share] == [10_000, 10_000, 5000, 5000]
    assert read(path, **kinds) == expected
    assert len(read(path, list="vector")["list"]) == rows


def test_a_flipped_bit_is_caught_by_the_page_checksum(tmp_path):
    path = save(tmp_path / "a.parquet", {"s": np.arange(1000.0)}, compression="none", write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[500] ^= 1
    assert "a.parquet is damaged" in refusal(write(path, bytes(data)), s="number")


@pytest.mark.parametrize("size", [0, 3, -20])
def test_a_file_that_is_cut_short_is_refused(tmp_path, size):
    save(tmp_path / "a.parquet", {"s": [1]})
    write(tmp_path / "b.parquet", (tmp_path / "a.parquet").read_bytes()[:size])
    assert "b.parquet" in refusal(tmp_path, s="number")


def test_a_column_that_a_later_file_lacks_or_has_twice_is_named(tmp_path):
    save(tmp_path / "a.parquet", {"score": [1]})
    save(tmp_path / "b.parquet", {"scores": [1]})
    assert "b.parquet has no column 'score'. Did you mean 'scores'?" in refusal(tmp_path, score="number")
    pq.write_table(pa.table([[1], [2]], ["score", "score"]), tmp_path / "b.parquet")
    assert "more than once" in refusal(tmp_path, score="number")


@pytest.mark.parametrize("kind", ["number", "category", "id", "time"])
def test_a_list_where_one_value_is_needed_is_refused(kind):
    assert "column 'v' holds list" in refusal(pa.table({"v": [[1]]}), v=kind)


def test_columns_that_are_not_read_do_not_make_partitions_smaller(tmp_path, monkeypatch):
    monkeypatch.setattr(partitioning, "_PARTITION_BYTES", (100_000,))
    table = pa.table({name: np.random.default_rng(0).random(50_000) for name in "abcdefgh"})
    pq.write_table(table, tmp_path / "wide.parquet", row_group_size=1000, use_dictionary=False)
    source = open_source(tmp_path, names=["a", "b"])
    assert (len(source.partitions()), len(source.partitions(named_only=True))) == (64, 16)


@pytest.mark.parametrize("coalesce", [False, True])
@pytest.mark.parametrize("options", [{}, {"write_page_index": True}], ids=str)
@pytest.mark.parametrize(("first", "last"), [(3, 3), (9_000, 9_000), (90_000, 90_000), (3, 0), (0, 3), (3, 50)])
def test_parquet_files_joined_end_to_end_are_refused(tmp_path, first, last, options, coalesce):
    paths = [
        save(tmp_path / f"{n}.parquet", {"s": np.ones(rows).cumsum()}, **options)
        for n, rows in enumerate([3, first, last])
    ]
    assert len(read(tmp_path, coalesce=coalesce, s="number")["s"]) == 3 + first + last
    write(paths[1], paths[1].read_bytes() + paths[2].read_bytes())
    assert "1.parquet holds several Parquet files" in refusal(tmp_path, coalesce=coalesce, s="number")


def test_a_column_that_holds_parquet_files_is_no_sign_of_joining(tmp_path):
    inner = save(tmp_path / "inner.parquet", {"s": [1]}).read_bytes()
    for name in "ab":
        save(tmp_path / "t" / f"{name}.parquet", {"file": [inner * 2], "s": [7]}, compression="none")
    assert read(tmp_path / "t", coalesce=True, s="number") == {"s": [7, 7]}
