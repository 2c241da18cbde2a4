"""One table, in any form and cut anywhere, gives one result; and no input gives a traceback."""

import csv
import gzip
import io
import json
import random
from datetime import date, datetime
from operator import eq, ge, gt, le, lt, ne

import duckdb
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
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
    assert read(tmp_path, coalesce=True, **KINDS) == expected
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
    assert len(read(path, quoting="double", s="number")["s"]) == 401
    cut_small()
    with pytest.raises(InputError, match="quote"):
        read(path, quoting="double", s="number")


WRITERS = {
    "arrow.csv": lambda table, path: pyarrow.csv.write_csv(table, path),
    "pandas.csv": lambda table, path: table.to_pandas().to_csv(path),
    "pandas.jsonl": lambda table, path: table.to_pandas().to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "polars.csv": lambda table, path: polars.DataFrame(table).write_csv(path),
    "polars-european.csv": lambda table, path: polars.DataFrame(table).write_csv(
        path, separator=";", decimal_comma=True, include_bom=True, line_terminator="\r\n", quote_style="always"
    ),
    "polars.jsonl": lambda table, path: polars.DataFrame(table).write_ndjson(path),
    "duckdb.csv": lambda table, path: duckdb.from_arrow(table).write_csv(str(path)),
    "duckdb.tsv.gz": lambda table, path: duckdb.from_arrow(table).write_csv(str(path), sep="\t", escapechar="\\"),
    "duckdb.json": lambda table, path: duckdb.from_arrow(table).query("t", f"COPY t TO '{path}'"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_what_each_library_writes_reads_as_its_table(tmp_path, cut_small, name):
    notes = [note for note in NOTES if "\\" not in (note or "")]
    rows = [
        {
            "y": LABELS[row % len(LABELS)],
            "s": [row / 8, None, -1e-7][row % 3],
            "R&D/é": notes[row % len(notes)],
            "flag": row % 2 == 0,
            "user": 2**60 + row,
            "time": datetime(2027, 1, 31, 9, row % 60),
        }
        for row in range(300)
    ]
    table = pa.Table.from_pylist(rows)
    WRITERS[name](table, tmp_path / name)
    kinds = dict(zip(rows[0], ["category", "number", "category", "category", "id", "time"], strict=True))
    expected = read(table, columns=kinds)
    assert read(tmp_path, columns=kinds) == expected
    cut_small(chunk=2000, partition=4000, look_back=1000)
    assert read(tmp_path, columns=kinds) == expected


FRAGMENTS = st.sampled_from(
    [*'ys01,,;\t|""\n\n\r #.\\é\0', "y,s\n", "Total", "1,0.5\n", "NA", "\ufeff", "e9", "%", "-"]
)
NOISE = st.lists(FRAGMENTS, max_size=30).map("".join)


@settings(max_examples=300)
@given(NOISE, st.lists(st.sampled_from(["y", "s", "*", "y*", "[", " "]), max_size=3))
def test_the_header_search_gives_a_header_with_the_names_or_a_message_that_names_the_file(text, names):
    try:
        header = find_header(text.encode(), names, "a.csv")
    except InputError as error:
        assert str(error).startswith("a.csv has ")
    else:
        assert header is None or {"y", "s"} & set(names) <= {column.lower() for column in header.columns}


@settings(max_examples=300)
@given(NOISE, NOISE, st.sampled_from(",;\t|"))
def test_a_header_is_found_under_any_title_and_above_anything(title, below, separator):
    title = title.replace('"', "")
    header = find_header(
        f"{title}\nlabel{separator}score\na{separator}b\n{below}".encode(), ["label", "score"], "a.csv"
    )
    assert (header.columns, header.dialect.separator) == (["label", "score"], separator)


CELLS = st.lists(st.sampled_from([*'ab,;"\n\r\\é ', '""', '\\"']), max_size=5).map("".join)


def read_cells(path, cells, quoting, **kinds):
    """Name the quoting only if the file is refused because the lines of a cell may be rows."""
    try:
        return read(path, **kinds)
    except InputError as error:
        assert "look like rows" in str(error) and any("," in cell and {*cell} & {*"\r\n"} for cell in cells)
        return read(path, quoting=quoting, **kinds)


@settings(max_examples=150)
@given(rows=st.lists(st.tuples(CELLS, CELLS), max_size=6), quotes_all=st.booleans())
def test_what_pythons_csv_writes_is_read_back(tmp_path, rows, quotes_all):
    text = io.StringIO(newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
    writer.writerows([("a", "n", "b"), *((a, 1, b) for a, b in rows)])
    found = read_cells(write(tmp_path / "a.csv", text.getvalue()), sum(rows, ()), "double", a="category", b="category")
    assert found == {"a": [a.strip() or None for a, _ in rows], "b": [b.strip() or None for _, b in rows]}


@settings(max_examples=150)
@given(rows=st.lists(CELLS.filter(lambda cell: "\\" not in cell), max_size=6))
def test_what_spark_writes_is_read_back(tmp_path, rows):
    lines = ('"' + cell.replace('"', '\\"') + '",1\n' for cell in rows)
    found = read_cells(write(tmp_path / "a.csv", "a,n\n" + "".join(lines)), rows, "backslash", a="category")
    assert found["a"] == [cell.strip() or None for cell in rows]


@settings(max_examples=300)
@given(text=st.lists(st.sampled_from([*'ab,,""\n\n\ré', "a,b\n", '"a",']), max_size=15).map("".join))
def test_any_text_gives_the_rows_that_pythons_csv_finds_or_is_refused_for_a_reason(tmp_path, text):
    rows = [row for row in csv.reader(io.StringIO(text, newline="")) if any(cell.strip() for cell in row)]
    path = write(tmp_path / "a.csv", f"y,s\nc,d\n{text}")
    try:
        found = read(path, y="category")
    except InputError as error:
        assert "a.csv, line" in str(error)
        assert '"' in text or any(len(row) != 2 for row in rows)
    else:
        assert len(found["y"]) == 1 + len(rows)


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


ROW = {"n": 1, "t": "a", "c": 0.5, "d": date(1970, 1, 2), "b": True}
OPERATORS = {"=": eq, "==": eq, "!=": ne, "<>": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
VALUES = {
    "n": st.integers(-2, 2) | st.floats(-2, 2),
    "t": st.text("abA", min_size=1, max_size=2),
    "c": st.floats(0, 1) | st.just(0.5),
    "d": st.dates(date(1970, 1, 1), date(1970, 1, 3)),
    "b": st.booleans(),
}


def rows_where(condition):
    return len(read(pa.Table.from_pylist([ROW]), where=[condition], n="number")["n"])


@settings(max_examples=300)
@given(st.data(), st.sampled_from(list(ROW)), st.sampled_from(list(OPERATORS)), st.sampled_from(["", " "]))
def test_a_condition_compares_as_python_does(data, name, operator, space):
    value = data.draw(VALUES[name])
    assert rows_where(space.join([name, operator, str(value)])) == OPERATORS[operator](ROW[name], value)


@settings(max_examples=300)
@given(
    st.sampled_from(list(ROW)),
    st.lists(st.sampled_from([*"=!<>= '\"`-.019e:/é\n", "true", "nan", "2027-01-31", " and "]), max_size=8),
)
def test_any_other_condition_gives_rows_or_a_message_about_it(name, pieces):
    try:
        rows = rows_where(name + "".join(pieces))
    except InputError as error:
        assert "--where" in str(error) or "column" in str(error)
    else:
        assert rows in (0, 1)
