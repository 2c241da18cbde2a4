from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.sources.comparisons import ColumnComparison, parse_comparison
from tests.sources.reading import batches, read, refusal

TABLE = pa.table(
    {
        "row": [0, 1, 2, 3],
        "n": [2, 10, None, -1],
        "s": pa.array([0.7, 0.25, None, 1], pa.float32()),
        "id": [2**60, 2**60 + 1, None, 0],
        "c": ["DE", "New York", None, "de"],
        "zip": ["007", "7", None, "70"],
        "b": [True, False, None, True],
        "d": [date(2027, 1, 31), date(2027, 2, 1), None, date(2026, 12, 31)],
        "t": [datetime(2027, 1, 31), datetime(2027, 1, 31, 12), None, datetime(2027, 1, 1)],
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a>=1", ("a", ">=", "1")),
        (" my col == 'a = b and c' ", ("my col", "=", "a = b and c")),
        ("a.b <> Trinidad and Tobago", ("a.b", "!=", "Trinidad and Tobago")),
        ('"a<b" < -1', ("a<b", "<", "-1")),
        ("age = '<18'", ("age", "=", "<18")),
    ],
)
def test_parsing(text, expected):
    assert parse_comparison(text) == ColumnComparison(*expected)


@pytest.mark.parametrize("text", ["", "a", "a =", "= 1", "a => 1", "c = 'x' or 'y'", "1 < n < 5", "a = ''"])
def test_what_is_neither_a_comparison_nor_sql_is_refused(text):
    with pytest.raises(InputError, match="--where"):
        read(TABLE, where=[text], row="number")


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        (["n > 2"], [1]),
        (["n != 2.0"], [1, 3]),
        (["n <= 2.5", "n > -1"], [0]),
        (["n < 1e30"], [0, 1, 3]),
        (["s >= 0.7"], [0, 3]),
        (["s = 0.70"], [0]),
        ([f"id = {2**60 + 1}"], [1]),
        ([f"id > {2**60}"], [1]),
        (["c = DE"], [0]),
        (["C != DE"], [1, 3]),
        (["c > E"], [1, 3]),
        (["c = nowhere"], []),
        (["zip = 007"], [0]),
        (["zip = 7"], [1]),
        (["b = TRUE"], [0, 3]),
        (["b = 0"], [1]),
        (["d >= 2027-01-31"], [0, 1]),
        (["t > 2027-01-31T06:00:00Z"], [1]),
    ],
)
def test_a_condition_keeps_the_same_rows_in_every_format(tmp_path, where, rows):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    pyarrow.csv.write_csv(TABLE, tmp_path / "a.csv")
    for source in (TABLE, tmp_path / "a.parquet", tmp_path / "a.csv"):
        assert read(source, where=where, row="number")["row"] == rows


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("n = DE", "holds numbers"),
        ("d > soon", "holds dates"),
        ("c > 5", "'DE'"),
        ("nn = 1", "Did you mean 'n'"),
        ("d > 01/02/2027", "2027-01-31"),
    ],
)
def test_a_comparison_that_makes_no_sense_is_refused(where, words):
    assert words in refusal(TABLE, where=[where], row="number")


def test_rejected_rows_are_never_converted_or_listed():
    table = {"keep": np.array([0, 1]), "y": pa.array(["x", "z"]).dictionary_encode(), "s": ["junk", "1"]}
    (batch,) = batches(table, [Column("y", Kind.CATEGORY), Column("s", Kind.NUMBER)], where=["keep = 1"])
    assert batch.columns[Column("y", Kind.CATEGORY)].values == ["z"]


def test_a_name_may_look_like_a_date():
    assert read({"m": ["base", "2027-01-31"], "n": [0, 1]}, where=["m = 2027-01-31"], n="number") == {"n": [1]}


@pytest.mark.parametrize("words", [("t", "f"), ("T", "F"), ("Yes", "No"), ("true", "false")])
def test_booleans_may_be_spelt_as_postgresql_r_and_people_do(words):
    table = {"bot": [*words, None], "row": [0, 1, 2]}
    for where, rows in (("bot != true", [1]), ("bot = TRUE", [0]), ("bot = false", [1]), (f"bot = {words[0]}", [0])):
        assert read(table, where=[where], row="number")["row"] == rows
    assert "Give true or false" in refusal(table, where=["bot != y"], row="number")


def test_a_letter_is_no_boolean_unless_it_is_compared_with_one():
    assert read({"shard": ["0", "f"]}, where=["shard != 0"], shard="category") == {"shard": ["f"]}
    assert "holds t and f" in refusal({"bot": ["t", "f"]}, where=["bot != 1"], bot="category")
