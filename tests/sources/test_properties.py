"""One table, in any form and cut anywhere, gives one result; and no input gives a traceback."""

import csv
import gzip
import io
import json
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.sources import open_source
from daskeval.sources.formats.header import find_header
from tests.sources.reading import batches, read, write

KINDS = {"y": "category", "s": "number", "note": "category"}
LABELS = ["0", "1", "cat", "Cat", "007", "猫", "NA", None]
NOTES = ["plain", 'a "b"', '"', "a,b;c|d\te", "one\ntwo", 'x\n1,0.5,"y"\nz', ",\n,", "{\\}", "é" * 40, None]


def random_rows(rng):
    notes = rng.sample(NOTES, rng.randint(1, len(NOTES)))
    scores = [lambda: None, lambda: float(rng.randint(-5, 5)), rng.random, lambda: round(rng.random(), 2)]
    rows = [
        {"y": rng.choice(LABELS), "s": rng.choice(scores)(), "note": rng.choice(notes)}
        for _ in range(rng.randint(1, 300))
    ]
    return [{"y": "0", "s": 0.25, "note": None}, *(row for row in rows if any(v is not None for v in row.values()))]


def as_delimited(rng, rows, path):
    separator, ending, mark = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"]), rng.choice(".,")
    names = rng.sample(list(KINDS), 3)
    text = io.StringIO(newline="")
    text.write(rng.choice(["", "\ufeff"]) + rng.choice(["", f"A title{ending}{ending}", f"# y, s{ending}"]))
    quotes_all = rng.random() < 0.3

    def put(cells):
        quoted = ('"' + c.replace('"', '""') + '"' if quotes_all or {*c} & {*f'{separator}"\n'} else c for c in cells)
        text.write((separator + " " * (rng.random() < 0.1)).join(quoted) + ending)

    put([rng.choice([name, name.upper(), f" {name} "]) for name in names])
    for row in rows:
        cells = row | {"s": rng.choice(["", "NA"]) if row["s"] is None else repr(row["s"]).replace(".", mark)}
        put([cells[name] or "" for name in names])
        if rng.random() < 0.05:
            text.write(rng.choice(["", " ", separator * 2]) + ending)
    data = text.getvalue().removesuffix(rng.choice(["", ending])).encode()
    write(
        *(
            (path.with_suffix(".csv.gz"), gzip.compress(data))
            if rng.random() < 0.2
            else (path.with_suffix(".csv"), data)
        )
    )


def as_json(rng, rows, path):
    lines = []
    for index, row in enumerate(rows):
        items = [(key, value) for key, value in row.items() if value is not None or not index or rng.random() < 0.5]
        record = dict(rng.sample(items, len(items)))
        if record.get("y") in ("0", "1") and rng.random() < 0.5:
            record["y"] = rng.choice([int, float])(record["y"])
        if row["s"] is None and rng.random() < 0.5:
            record["s"] = float("nan")
        lines.append(json.dumps(record, ensure_ascii=rng.random() < 0.5, separators=rng.choice([(",", ":"), None])))
    write(path.with_suffix(".jsonl"), rng.choice(["\n", "\r\n"]).join(lines))


def as_parquet(rng, rows, path):
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, path, row_group_size=rng.choice([7, 50, 1000]), use_dictionary=rng.random() < 0.5)


def as_arrow(rng, rows, path):
    table = pa.Table.from_pylist(rows)
    with rng.choice([pa.ipc.new_file, pa.ipc.new_stream])(path, table.schema) as file:
        file.write_table(table, rng.choice([7, 1000]))


@pytest.mark.parametrize("seed", range(60))
def test_one_table_in_any_form_and_any_blocks(tmp_path, cut_small, seed):
    rng = random.Random(seed)
    rows = []
    for part in range(rng.randint(1, 3)):
        rows += (some := random_rows(rng))
        rng.choice([as_delimited, as_delimited, as_delimited, as_json, as_parquet, as_arrow])(
            rng, some, tmp_path / str(part)
        )
    expected = {name: [row[name] for row in rows] for name in KINDS}
    assert read(tmp_path, joined=True, **KINDS) == expected
    cut_small(chunk=rng.randint(40, 700), partition=rng.randint(200, 3000), look_back=rng.randint(150, 400))
    assert read(tmp_path, **KINDS) == expected
    positions = [
        batch.position + row for batch in batches(tmp_path, [Column("s", Kind.NUMBER)]) for row in range(batch.rows)
    ]
    assert len(set(positions)) == len(rows)


def test_a_cut_inside_a_long_quoted_cell_is_never_misread(tmp_path, cut_small):
    path = write(
        tmp_path / "a.csv", "y,s,note\n" + "0,0,a\n" * 200 + '1,1,"' + "2,2,b\n" * 400 + '"\n' + "0,0,a\n" * 200
    )
    assert len(read(path, s="number")["s"]) == 401
    cut_small()
    with pytest.raises(InputError, match="quote"):
        read(path, s="number")


FRAGMENTS = st.sampled_from(
    [*'ys01,,;\t|""\n\n\r #.\\é\0', "y,s\n", "Total", "1,0.5\n", "NA", "\ufeff", "e9", "%", "-"]
)


@settings(max_examples=300)
@given(
    st.lists(FRAGMENTS, max_size=30).map("".join),
    st.lists(st.sampled_from(["y", "s", "*", "y*", "[", " "]), max_size=3),
)
def test_the_header_search_gives_a_header_with_the_names_or_a_clear_error(text, names):
    with suppress(InputError):
        header = find_header(text.encode(), names, "a.csv")
        assert header is None or {"y", "s"} & set(names) <= {column.lower() for column in header.columns}


@settings(max_examples=300)
@given(text=st.lists(FRAGMENTS, max_size=25).map("".join))
def test_what_is_accepted_is_what_pythons_csv_reads(tmp_path, text):
    with suppress(InputError):
        found = read(write(tmp_path / "a.csv", f"y,s\n0,0\n{text}"), y="category", s="number")
        if not {*text} & {*"\\\0\t "}:  # where the two differ on purpose
            rows = csv.reader(io.StringIO(text, newline=""))
            assert len(found["y"]) == 1 + sum(any(cell.strip() for cell in row) for row in rows)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'{}[]:,"\\ 1', '"y"', '"y":', '{"y":', "null", '"a"']), max_size=10).map("".join))
def test_every_line_that_python_takes_for_an_object_is_read(tmp_path_factory, line):
    path = write(tmp_path_factory.getbasetemp() / "fuzz.jsonl", f'{{"y": 0}}\n{{"x": 0, "t":{line}, "y": 2}}\n')
    try:
        json.loads(line)
    except ValueError:
        with pytest.raises(InputError):
            read(path, y="number")
    else:
        assert read(path, y="number")["y"] == [0, 2]


@settings(max_examples=300)
@given(
    st.sampled_from("ntcdb"),
    st.lists(st.sampled_from([*"=!<>= '\"`-.019e:/é\n", "true", "nan", "2027-01-31", " and "]), max_size=8),
)
def test_a_condition_gives_rows_or_a_clear_error(name, pieces):
    table = pa.table(
        {"n": [1], "t": ["a"], "c": pa.array([0.5], pa.float32()), "d": pa.array([1], pa.date32()), "b": [True]}
    )
    with suppress(InputError):
        source = open_source(table, names=[], where=[name + "".join(pieces)])
        assert sum(batch.rows for batch in source.partitions()[0].read([Column("n", Kind.NUMBER)])) <= 1
