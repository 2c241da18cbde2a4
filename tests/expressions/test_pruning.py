from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daskeval.batches import Column, Kind
from daskeval.sources.formats import parquet
from tests.sources.reading import batches, read, write

ROWS = np.arange(100)
TABLE = pa.table(
    {
        "row": ROWS,
        "p": (ROWS / 100).astype(np.float32),
        "name": [f"n{row // 10}" for row in ROWS],
        "numeral": list(map(str, ROWS)),
        "day": [date(2027, 1, 1 + row // 10) for row in ROWS],
        "ts": pa.array([datetime(2027, 1, 1) + timedelta(hours=row) for row in range(100)], pa.timestamp("ns")),
    }
)


@pytest.mark.parametrize(
    ("where", "groups"),
    [
        ("row >= 90", [9]),
        ("row = 35", [3]),
        ("p <= 0.1", [0, 1]),
        ("name = n4", [4]),
        ("day != 2027-01-01", range(1, 10)),
        ("name IN ('n1', 'n7') AND row % 2 = 0", [1, 7]),
        ("row < 5 OR (95 < row AND sqrt(p) > 0)", [0, 9]),
        ("day BETWEEN 2027-01-03 AND DATE '2027-01-04'", [2, 3]),
        ("(ts < 2027-01-01T10:00)", [0]),
        ("day = CAST('2027-01-02T01' AS DATE)", range(10)),
        ("NOT row < 95", range(10)),
        ("(numeral > 8)", range(10)),
        ("row < 5 OR row % 50 = 0", range(10)),
    ],
)
def test_row_groups_that_cannot_match_are_not_read(tmp_path, monkeypatch, where, groups):
    pq.write_table(TABLE, tmp_path / "a.parquet", row_group_size=10)
    decoded = []
    decode = parquet._batches

    def spy(request, source, reader, footer, groups, projection):
        decoded.extend([] if request.is_sample else groups)
        return decode(request, source, reader, footer, groups, projection)

    monkeypatch.setattr(parquet, "_batches", spy)
    assert read(tmp_path, where=[where], row="number") == read(TABLE, where=[where], row="number")
    assert decoded == list(groups)


def test_skipping_row_groups_moves_no_position(tmp_path):
    positions = []
    for has_ranges in (True, False):
        pq.write_table(TABLE, tmp_path / "a.parquet", row_group_size=10, write_statistics=has_ranges)
        found = batches(tmp_path, [Column("row", Kind.NUMBER)], where=["name IN ('n1', 'n7')"])
        positions.append([batch.position + row for batch in found for row in range(batch.rows)])
    assert np.diff(positions[0]).tolist() == np.diff(positions[1]).tolist() == [1] * 19


def test_a_replaced_column_rules_nothing_out(tmp_path):
    (tmp_path / "k=1").mkdir()
    pq.write_table(TABLE, tmp_path / "k=1/a.parquet", row_group_size=10)
    found = read(tmp_path, column=["row = 99 - row", "k = k + 1"], where=["row < 1", "k = 2"], name="category")
    assert found == {"name": ["n9"]}


@pytest.mark.parametrize(
    "where",
    [
        "(year = 2026 AND month = 12) OR (year = 2027 AND month = 1)",
        "year * 100 + month BETWEEN 202612 AND 202701 AND n > 0",
        "month IN (1, 12) AND (year = 2027 AND month < 3 OR year = 2026 AND month > 3 AND n > 0)",
    ],
)
def test_folders_that_cannot_match_are_not_opened(tmp_path, where):
    write(tmp_path / "year=2026/month=01/a.parquet", b"damaged")
    write(tmp_path / "year=2026/month=12/a.csv", "n\n1\n")
    write(tmp_path / "year=2027/month=01/a.csv", "n\n2\n")
    write(tmp_path / "year=2027/month=12/a.parquet", b"damaged")
    assert read(tmp_path, where=[where], n="number") == {"n": [1, 2]}


def test_a_stored_column_wins_over_a_folder_key(tmp_path):
    write(tmp_path / "k=a/a.csv", "k,n\nb,1\n")
    write(tmp_path / "k=b/a.csv", "k,n\na,2\n")
    assert read(tmp_path, where=["k LIKE 'a%'"], n="number") == {"n": [2]}
