import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from daskeval.batches import NO_ID, NO_TIME
from daskeval.sources.values.faults import BadValue
from daskeval.sources.values.hashing import hash_texts
from daskeval.sources.values.tags import split_tags
from daskeval.spelling import NULL_SPELLINGS, spells_missing
from tests.sources.reading import read, refusal, write


def microseconds(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**6


DAY, MORNING = microseconds(2027, 1, 31), microseconds(2027, 1, 31, 9, 30)


def column(tmp_path, *cells):
    return write(tmp_path / "a.csv", "n,x\n" + "".join(f'1,"{cell}"\n' for cell in cells))


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-31",
        "2027/1/31",
        "20270131",
        "31/01/2027",
        "1/31/2027",
        "31.01.2027",
        "31-Jan-2027",
        "31JAN2027",
        "January 31, 2027",
        "Sun, 31 Jan 2027",
        "2027年1月31日",
    ],
)
def test_dates(tmp_path, cell):
    assert read(column(tmp_path, cell, "", "NA"), x="time")["x"] == [DAY, NO_TIME, NO_TIME]


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-31T09:30:00Z",
        "2027-01-31 09:30",
        "2027-01-31 09:30:00 UTC",
        "2027-01-31 18:30:00+09",
        "2027-01-30T23:30:00.000000000-10:00",
        "1/31/2027 9:30 AM",
        "20270131T093000",
        str(MORNING // 10**6),
        f"{MORNING // 10**6}.0",
        str(MORNING // 1000),
    ],
)
def test_times_alone_and_among_other_spellings(tmp_path, cell):
    assert read(column(tmp_path, cell), x="time")["x"] == [MORNING]
    assert read(column(tmp_path, cell, "2027-01-31"), x="time")["x"] == [MORNING, DAY]


def test_one_date_settles_the_order_for_the_others(tmp_path):
    assert read(column(tmp_path, "01/02/2027", "31/01/2027"), x="time")["x"] == [microseconds(2027, 2, 1), DAY]
    assert read(column(tmp_path, "01/02/2027", "01/31/2027"), x="time")["x"] == [microseconds(2027, 1, 2), DAY]


def test_the_order_of_one_file_says_nothing_of_the_next(tmp_path):
    column(tmp_path, "31/01/2027")
    write(tmp_path / "b.csv", "n,x\n1,01/02/2027\n")
    for coalesce in (False, True):
        assert "cannot be told apart" in refusal(tmp_path, coalesce=coalesce, x="time")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (
            ["01/01/2027", "01/02/2027"],
            "line 3: column 'x' holds '01/02/2027', where day and month cannot be told apart",
        ),
        (["13/01/2027", "01/13/2027"], "both orders"),
        (["31/01/27"], "four-digit year"),
        (["2027-02-30"], "not a date"),
        (["2027-01-31 09:30 EST"], "not a date"),
        (["46418"], "neither a date nor a Unix time"),
    ],
)
def test_unclear_dates_are_refused(tmp_path, cells, words):
    assert words in refusal(column(tmp_path, *cells), x="time")


@pytest.mark.parametrize(
    "array",
    [
        pa.array([date(2027, 1, 31), None]),
        pa.array([date(2027, 1, 31), None], pa.date64()),
        pa.array([DAY // 10**6, None], pa.timestamp("s")),
        pa.array([DAY * 1000, None], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([20270131, None], pa.int32()),
        pa.array([DAY / 10**6, np.nan]),
        pa.array([DAY * 1000, None]),
    ],
    ids=lambda array: str(array.type),
)
def test_typed_times(array):
    assert read(pa.table({"x": array}), x="time")["x"] == [DAY, NO_TIME]


def test_an_id_is_the_same_in_every_type(tmp_path):
    expected = read({"x": [7, -3, None]}, x="id")["x"]
    assert expected[2] == NO_ID and len(set(expected)) == 3
    forms = [
        [7.0, -3.0, np.nan],
        ["7", "-3", ""],
        [Decimal("7.0"), Decimal(-3), None],
        pa.array(["7", "-3", None]).dictionary_encode(),
    ]
    for source in [*({"x": form} for form in forms), column(tmp_path, " 7.0", "-3", "NA")]:
        assert read(source, x="id")["x"] == expected
    assert read({"x": [0.5]}, x="id") == read({"x": ["0.5"]}, x="id")


def test_ids_that_differ_stay_apart():
    texts = ["7", "07", "007", "7.", "7.5", "+7", "-7", "-", "NA", "a", "a\0", "abcdefgh", "abcdefghi", str(2**64 + 7)]
    assert len(set(read({"x": texts}, x="id")["x"])) == len(texts)


def test_a_texts_hash_does_not_depend_on_its_place():
    texts = ["abcdefghijklmnopqrstuvwxyz"[:size] for size in range(1, 26)]
    alone = [hash_texts(pa.array([text]))[0] for text in texts]
    assert hash_texts(pa.array(texts, pa.large_string())).tolist() == alone
    assert hash_texts(pa.array(texts[::-1])[1:]).tolist() == alone[-2::-1]


@pytest.mark.parametrize(
    ("number", "expected"),
    [(2027013109, microseconds(2027, 1, 31, 9)), (202701310930, MORNING), (20270131093000, MORNING)],
)
def test_a_dates_digits_are_not_unix_time(tmp_path, number, expected):
    for source in ({"x": [number, None]}, {"x": [float(number), None]}, column(tmp_path, number, "NA")):
        assert read(source, x="time")["x"] == [expected, NO_TIME]


def test_most_of_a_columns_numbers_decide_between_a_date_and_unix_time():
    seconds = [2027013109, 2027019999, 2027500000]
    assert read({"x": seconds}, x="time")["x"] == [second * 10**6 for second in seconds]
    assert "2027013124, which is not a date" in refusal({"x": [2027013122, 2027013123, 2027013124]}, x="time")
    assert "two-digit year" in refusal({"x": [2701310930, 2702010930]}, x="time")


def test_uuids_read_as_their_text():
    ids = [None, uuid.UUID(int=7), None, uuid.UUID(int=2**127 + 12345)]
    typed = pa.table({"x": pa.array([each and each.bytes for each in ids], pa.uuid())})[1:]
    for kind in ("category", "id"):
        assert read(typed, x=kind) == read({"x": [each and str(each) for each in ids[1:]]}, x=kind)
    assert read(typed, where=[f"x = {ids[1]}"], x="category")["x"] == [str(ids[1])]


@pytest.mark.parametrize("is_opaque", [False, True])
def test_periods_and_intervals_read_as_pandas_prints_them(is_opaque):
    quarters = pd.PeriodIndex(["2027Q1", None, "2027Q2"], freq="Q")
    table = pa.table(pd.DataFrame({"q": quarters, "band": pd.IntervalIndex.from_tuples([(0, 0.5), None, (0.5, 1)])}))
    if is_opaque:
        period = pa.opaque(pa.int64(), "pandas.period", '{"freq": "Q-DEC"}')
        interval = pa.opaque(table["band"].type.storage_type, "pandas.interval", '{"closed": "right"}')
        wrapped = [
            kind.wrap_array(column.chunk(0).storage)
            for kind, column in zip((period, interval), table.columns, strict=True)
        ]
        table = pa.table(wrapped, table.column_names)
    assert read(table, q="category", band="category") == {
        "q": ["2027Q1", None, "2027Q2"],
        "band": ["(0, 0.5]", None, "(0.5, 1]"],
    }
    for where in ("q >= 2027-02-01", "q = 2027Q2"):
        assert read(table, where=[where], q="time")["q"] == [microseconds(2027, 4, 1)]
    assert "periods" in refusal(table, q="number")


@pytest.mark.parametrize(
    "ids",
    [[1.5e18], np.array([2**24 + 2], np.float32), ["1.5e+18"], ["-1.5E18"], ["9100000000000000.0"], ["1.23457E+11"]],
    ids=str,
)
def test_ids_that_lost_digits_as_floats_are_refused(ids):
    assert "different ids may have become one" in refusal({"x": ids}, x="id")


def test_ids_that_only_resemble_rounded_floats_are_read():
    texts = ["1e18", "1.2345678E7", "1.234567E11", "1.2.3.4", "9000000000000000.0", "7.0"]
    assert len(set(read({"x": texts}, x="id")["x"])) == len(texts)


@pytest.mark.parametrize("cell", NULL_SPELLINGS[1:])
def test_a_null_is_spelt_alike_for_numbers_times_ids_and_labels(tmp_path, cell):
    path = column(tmp_path, "20270131", cell)
    assert [read(path, x=kind)["x"][1] for kind in ("number", "time", "id")] == [None, NO_TIME, NO_ID]
    labels = read(path, x="category")["x"]
    assert (labels[1] is None) if cell == "\\N" else (spells_missing(labels) == {cell})


def test_a_raw_column_of_numbers_never_rounds_a_late_integer(tmp_path):
    path = column(tmp_path, *range(5000), 2**53 + 1)
    assert "line 5,002: column 'x' holds 9007199254740993, which has more digits" in refusal(path, x="raw")


@pytest.mark.parametrize(
    "cell, tags",
    [
        ("[science fiction, it's, 007]", ["science fiction", "it's", "007"]),
        ('{cat,"a, b",NULL}', ["cat", "a, b", None]),
        ("['a b' 'c'\n 'd']", ["a b", "c", "d"]),
        (r"""["\ud83d\ude00\/", '\xe9\'', "..."]""", ["\N{GRINNING FACE}/", "é'", "..."]),
        (" [ 1  20 ] ", ["1", "20"]),
        ("[ ]", []),
        ("NA", None),
        ("[['a'], ['b']]", "no plain list"),
        ("{'a': 0.5}", "no plain list"),
        ("['a', 'b]", "no plain list"),
        ("[a,,b]", "no plain list"),
        ("['a' ... 'z']", "cut short"),
        ("['a', 'b'", "no list"),
    ],
)
def test_tags_written_as_text(cell, tags):
    cells = pa.array(["[]", cell, None, "(x,)"])
    if isinstance(tags, str):
        with pytest.raises(BadValue, match=tags):
            split_tags(cells)
    else:
        assert split_tags(cells).to_pylist() == [[], tags, None, ["x"]]
