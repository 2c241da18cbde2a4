import subprocess
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from tests.expressions.conftest import LOG
from tests.sources.reading import read, refusal, write


def kept(source, *where, **options):
    return read(source, where=where, row="number", **options)["row"]


@pytest.mark.parametrize(
    "condition",
    [
        "country IN ('US', 'GB') AND bot IS NOT TRUE",
        "country NOT IN ('US') OR p > 0.5",
        "NOT bot",
        "bot",
        "country IS NULL or n is null",
        "country != (guess)",
        "country IS DISTINCT FROM guess",
        "p * 2 > 0.5",
        "p > n / 28",
        "p BETWEEN 0.25 AND 0.7",
        "p IN (0.7, 1)",
        "id % 2 = 1",
        f"id IN ({2**60 + 2}, 6)",
        "n % 4 = -3",
        "agent LIKE 'ios%' AND agent NOT ILIKE '%18'",
        "split_part(agent, '/', 1) = 'ios'",
        "try_cast(split_part(agent, '/', 2) AS INT) >= 17",
        "zip IN ('007', '70')",
        "ts >= '2027-01-31 06:00' AND ts < DATE '2027-02-01'",
        "ts + INTERVAL '12 hours' >= TIMESTAMP '2027-02-01 00:00:00'",
        "ts - TIMESTAMP '2027-01-30 00:00:00' > INTERVAL 1 DAY",
        "extract(hour FROM ts) = 12 OR year(ts) = 2026",
        "CASE WHEN bot THEN p ELSE 1 - p END > 0.5",
        "coalesce(p, 0.5) >= 0.5",
        '"my col" + 1 > 4',
        "COUNTRY = upper('us')",
        "1 = 1",
        "substr(agent, -2) = '17' OR substr(agent, -3, 2) = 'we'",
        "extract(dow FROM ts) = 0 AND dayofweek(ts) < 1",
        "-length(agent) < -6",
        "try_cast(p * 0 + 1 AS INT) = try_cast(n AS BOOLEAN)::INT",
        "0.5 < p",
        "p::DOUBLE PRECISION > .5",
    ],
)
def test_a_condition_keeps_the_rows_that_duckdb_does_in_every_format(forms, condition):
    expected = duckdb.from_arrow(LOG).filter(condition).fetchnumpy()["row"].tolist()
    for source in forms:
        assert kept(source, condition) == expected, source


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("n * 2", ["4000000000", "14", "-14", None, "0"]),
        ("n / 2", ["1000000000", "3.5", "-3.5", None, "0"]),
        ("n // 2", ["1000000000", "3", "-3", None, "0"]),
        ("p / p", ["1", "1", None, "1", None]),
        ("sqrt(n) > 0", ["true", "true", None, None, "false"]),
        ("id - 1", [str(2**60), str(2**60 + 1), str(2**60 + 2), "4", "5"]),
        ("bot + bot", ["2", "0", None, "0", "2"]),
        ("coalesce(n, 0.5)", ["2000000000", "7", "-7", "0.5", "0"]),
        ("split_part(agent, '/', 1)", ["ios", "ios", "android", None, "web"]),
        ("coalesce(agent, 'none')", ["ios/17", "ios/18", "android/15", "none", "web"]),
        ("zip", ["007", "7", "70", None, "007"]),
        ("zip || '-' || (n + 1)", ["007-2000000001", "7-8", "70--6", None, "007-1"]),
        ("CAST(ts AS DATE)", ["2027-01-31", "2027-01-31", "2027-02-01", None, "2026-12-31"]),
        ("ts < 2027-02-01 AND `my col` > 1", ["false", "true", "false", None, "true"]),
        ("if(country = '', 'none', 'some')", ["some", "some", "none", "some", "some"]),
        ("'all'", ["all"] * 5),
        ("try_cast(p AS INT)", ["0", "0", None, "1", "0"]),
        ("CAST(zip || '.5' AS INT)", ["7", "7", "70", None, "7"]),
        ("try_cast(left(agent, 0) || bot AS BOOLEAN)", ["true", "false", None, None, "true"]),
    ],
)
def test_a_derived_column_is_the_same_in_every_format(forms, sql, expected):
    for source in forms:
        assert read(source, column=[f"x = {sql}"], x="category")["x"] == expected, source


def test_columns_are_derived_in_order_and_conditions_see_the_last_of_a_name(forms):
    column = ["before = n", "N = coalesce(n, 3)", "n = n + 1"]
    for source in forms:
        found = read(source, column=column, where=["n = 4 OR n = 8"], before="number", n="number")
        assert found == {"before": [7, None], "n": [8, 4]}


def test_nan_is_null_and_a_constant_is_rounded_to_the_column():
    table = {"row": [0, 1, 2], "p": np.array([0.7, np.nan, 0.1], np.float32)}
    assert kept(table, "(p >= 0.7)") == kept(table, "p IN (0.7, 2)") == [0]
    assert kept(table, "p IS NULL") == [1]
    for same in ("(p)", "coalesce(p, 0)", "CASE WHEN row < 2 THEN p END", "greatest(p, 0.2)"):
        assert kept(table, f"{same} >= 0.7") == kept(table, "q >= 0.7", column=[f"q = {same}"]) == [0]
    for long in (16777217, 0.123456789012, 1e300):
        assert read(table, column=[f"q = coalesce(p, {long})"], q="number")["q"][1] == long
    assert read(table, column=["q = sqrt(p)"], q="number")["q"][0] == float(table["p"][0]) ** 0.5


def test_a_linear_model_of_many_terms_is_computed():
    total = " + ".join(f"{weight} * p / p" for weight in range(60))
    assert read({"p": [0.5, 0.0]}, column=[f"x = {total}"], x="number")["x"] == [1770, None]
    assert kept({"row": [0, 1], "p": [0.5, 0.0]}, f"{total} > 0") == [0]
    assert "too long" in refusal({"p": [0.5]}, column=["x = p" + " + p" * 500], x="number")


def test_a_long_list_is_searched_whatever_the_type_of_the_column():
    ids = ", ".join(map(str, range(-1000, 1000)))
    for numbers in ([-7, 1000, None], [-7.0, 0.5, None]):
        assert kept({"row": [0, 1, 2], "n": numbers}, f"n IN ({ids})") == [0]
        assert kept({"row": [0, 1, 2], "n": numbers}, f"n NOT IN ({ids})") == [1]


def test_a_database_null_is_null_as_in_a_slice(tmp_path):
    assert kept(write(tmp_path / "a.csv", "row,name\n0,\\N\n1,NA\n"), "name IS NULL") == [0]


def test_an_id_that_needs_all_64_bits_may_be_chosen():
    table = pa.table({"user": pa.array([2**64 - 1, None], pa.uint64()), "if": [1, 2]})
    assert read(table, column=["id = coalesce(user, if + 1)"], id="category")["id"] == [str(2**64 - 1), "3"]
    assert "64 bits" in refusal(table, column=["id = coalesce(user, -1)"], id="category")


def test_a_date_in_a_text_is_read_whatever_its_neighbours_and_never_guessed():
    texts = ["soon", "2027-02-01", "20270201", "2027-02-01T02:00:00+02:00", "2027-02-01T00:00:00.0Z", "01/02/2027"]
    table = {"row": range(6), "text": texts}
    assert kept(table, "try_cast(text AS TIMESTAMP) = 2027-02-01") == [1, 2, 3, 4]
    strict = "CAST(trim(text) AS DATE) = 2027-02-01"
    assert kept(table, "row IN (1, 2, 3, 4)", strict) == [1, 2, 3, 4]
    assert "01/02/2027" in refusal(table, where=["row > 0", strict], row="number")
    assert "12345" in refusal({"row": [0], "text": ["12345"]}, where=[strict], row="number")


def test_an_element_of_a_list_and_a_field_may_be_read():
    table = pa.table({"row": [0, 1], "v": [[0.1, 0.9], [0.8, 0.2]], "join": [{"y": 1}, {"y": 0}]})
    assert kept(table, "v[2] > 0.5 AND join.y = 1") == [0]


def test_a_value_that_an_earlier_condition_removes_does_no_harm():
    table = {"row": [0, 1, 2], "kind": ["word", "number", "number"], "value": ["many", "3", "9"]}
    assert kept(table, "kind = 'number' AND value > 5") == [2]
    assert read(table, where=["kind = number"], column=["x = value + 1"], x="number") == {"x": [4, 10]}


def test_a_value_that_looks_like_sql_is_a_value_unless_it_names_columns(forms):
    for source in forms:
        assert kept(source, "country = Trinidad and Tobago") == [3]
        assert kept(source, "agent = ios/17") == [0]
        assert kept(source, "my col > 4") == [4]
        assert "no column 'US'" in refusal(source, where=["country != US AND NOT bot"], row="number")
        assert "'guess' for the text, or (guess)" in refusal(source, where=["country != guess"], row="number")
    assert kept({"row": [0, 1], "price (usd)": [1, 9], "a-b": [1, 1]}, "price (usd) > 5", "a-b = 1") == [1]


@pytest.mark.parametrize(
    ("condition", "place", "words"),
    [
        ("bot AND p > avg(p)", "avg(p", "many rows"),
        ("random() < 0.5", "random", "run to run"),
        ("ts < now()", "now", "run to run"),
        ("row_number() over () < 9", "row_number", "window"),
        ("n IN (SELECT 1)", "1", "subquery"),
        ("read_text('a') = 'b'", "read_text('a'", "no function"),
        ("p > 0.1 garbage", "garbage", "not expected"),
        ("bot; drop", ";", "semicolon"),
        ("bot AND (p > 1", "1", "bracket"),
        ("bot AND country = 'US", "'", "never closed"),
        ("bot AND contry = 'US'", "contry", "Did you mean 'country'"),
        ("bot AND country > 5", "country", "holds text"),
        ("bot AND lower(agent) = 5", "lower(agent", "where a number is needed"),
        ("bot AND ts > 'soon'", "'soon'", "2027-01-31"),
        ("bot AND 1 < n < 5", "1 < n", "chained"),
        ("p + 1", "p + 1", "true or false"),
        ("bot AND n > 2027-1-31", "2027-1-31", "2027-01-31"),
        ("bot AND n > 2027/01/31", "2027/01/31", "2027-01-31"),
        ("bot AND n > 2027-02", "2027-02", "2027-01-31"),
        ("bot AND CAST(n + 1 AS DATE) > ts", "n + 1", "unit"),
        ("bot AND CAST(p AS DECIMAL(9, 1)) > 0", "p AS DECIMAL(9, 1", "DOUBLE"),
        ("id * id > 0", "id * id > 0", "64 bits"),
    ],
)
def test_a_mistake_is_shown_in_its_place(forms, condition, place, words):
    for source in forms:
        problem, line, marks = refusal(source, where=[condition], row="number").splitlines()
        assert words in problem
        assert line.strip() == condition
        assert line[marks.index("^") : len(marks)] == place


def test_numbers_are_never_ordered_against_a_word(forms):
    for source in forms:
        assert "holds numbers" in refusal(source, where=["p < limit"], row="number")


@pytest.mark.parametrize("number", ["0,5", "1,200", "-1.200,50", "1 200"])
def test_try_cast_does_not_lose_a_number_with_separators(number):
    condition = "try_cast(text AS DOUBLE) > 0"
    assert kept({"row": [0, 1, 2], "text": ["0.5", "n/a, sorry", "1.2.3"]}, condition) == [0]
    assert number in refusal({"row": [0, 1], "text": ["none", number]}, where=[condition], row="number")


def test_seconds_since_1970_are_compared_with_a_date():
    table = {"row": [0, 1], "ts": [1_798_000_000, 1_802_000_000]}
    assert kept(table, "ts < 2027-02-01") == kept(table, "ts < 2027-02-01 AND row >= 0") == [0]
    assert kept(table, "try_cast(ts AS DATE) < 2027-02-01") == [0]


def test_arithmetic_without_spaces_sees_derived_columns_and_folder_keys(tmp_path):
    table = {"row": [0, 1], "a": [3, 5], "b": [2, 2]}
    assert kept(table, "a = b+1", column=["b = b * 2"]) == kept(table, "a != c+1", column=["c = b"]) == [1]
    write(tmp_path / "k=3/a.csv", "row,b\n0,1\n1,2\n")
    assert kept(tmp_path, "k = b+1") == [1]


def test_a_definition_needs_a_name_and_sound_sql():
    assert "NAME = SQL" in refusal(LOG, column=["p + 1"], row="number")
    assert refusal(LOG, column=["x = p + q"], row="number").endswith("\n  x = p + q\n          ^")


def test_a_bad_cell_is_named_with_its_line(tmp_path):
    path = write(tmp_path / "a.csv", "row,n\n" + "0,1\n" * 5000 + "1,many\n")
    assert "line 5,002: column 'n' holds 'many'" in refusal(path, where=["n + 1 > 0"], row="number")


def test_a_run_without_sql_loads_neither_library(forms):
    program = f"""
import sys, daskeval
where = ["country != New York", "agent != ios/17", "ts < 2027-02-01", "guess = 'US'"]
daskeval.evaluate({str(forms[-1])!r}, label="row", prediction="p", task="regression", where=where)
assert not {{"polars", "sqlglot"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
