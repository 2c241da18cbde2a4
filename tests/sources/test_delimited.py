import bz2
import gzip
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from daskeval import cross_validate, evaluate
from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.sources import open_source
from tests.sources.reading import read, refusal, write

KINDS = {"y": "category", "s": "number"}
EXPECTED = {"y": ["0", "0", "1", "1"], "s": [0.1, 0.4, 0.35, 0.8]}
CLEAN = "y,s\n0,0.1\n0,0.4\n1,0.35\n1,0.8\n"

FORMS = {
    "clean": CLEAN,
    "no last line end": CLEAN[:-1],
    "bom": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'y,s\n"0,0","0,1"\n0,"0,4"\n"1,0","0,35"\n1,"0,8"\n',
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": 'Scores, by "model\n,\ny\n\n' + CLEAN,
    "a comment that lists the columns": "# columns: id,y,s\n" + CLEAN,
    "notes": "threshold,0.5\nrows,4\nseed,1\n" + CLEAN,
    "numpy": "# y,s\n0.000000e+00,1.000000e-01\n0.000000e+00,0.4\n1.000000e+00,0.35\n1.000000e+00,0.8\n",
    "blank rows": 'y,s\n\n,\n0,0.1\n  \n0,0.4\n , \n1,0.35\n,,,,\n1,0.8\n"",""\n\n\x1a',
    "padding and case": " Y ,\tS\n 0 , 0.1\n0,0.4 \n1,\t0.35\n1, 0.8\n",
    "all quoted, after spaces": '"y", "s"\n"0", "0.1"\n"0", "0.4" \n" 1", "0.35"\n"1", "0.8"\n',
    "pandas index": ",y,s\n0,0.0,0.1\n1,0.0,0.4\n2,1.0,0.35\n3,1.0,0.8\n",
    "r row names": '"y"\t"s"\n"1"\t0\t0.1\n"2"\t0\t0.4\n"3"\t1\t0.35\n"4"\t1\t0.8\n',
    "separators end the rows": "y,s\n0,0.1,\n0,0.4,\n1,0.35,\n1,0.8,\n",
    "a separator ends the header": CLEAN.replace("s\n", "s,\n"),
    "line breaks in quotes": '"a\nnote",y,s\n"a\n1,0.9\n",0,0.1\n"""",0,0.4\n5" disk,1,0.35\n"a" b,1,0.8\n',
    "spark's escapes": 'y,t,s\n0,"say \\"hi\\", ok",0.1\n0,"\\"",0.4\n1,"c:\\\\",0.35\n1,,0.8\n',
    "a backslash ends a cell": 'y,t,s\n0,"c:\\",0.1\n0,,0.4\n1,,0.35\n1,,0.8\n',
    "a duplicate that is not wanted": "t,y,s,t\n,0,0.1,\n,0,0.4,\n,1,0.35,\n,1,0.8,\n",
    "a zero ends each text, as in C": CLEAN.replace("1,", "1\0,"),
    "percentages": "y,s\n0,10%\n0,40 %\n1,35.0%\n1,+.8\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_one(tmp_path, form):
    assert read(write(tmp_path / "a.csv", FORMS[form]), **KINDS) == EXPECTED


@pytest.mark.parametrize("name", ["a.csv.gz", "a.CSV.GZIP", "a.tsv.zst", "a.csv.bz2", "part-0.gz", "part-0", "a.csv"])
def test_compressed(tmp_path, name):
    compress = {"zst": lambda data: pa.compress(data, "zstd", asbytes=True), "bz2": bz2.compress}
    data = compress.get(name[-3:], gzip.compress)(CLEAN.encode())
    assert read(write(tmp_path / name, data), **KINDS) == EXPECTED


def test_every_member_of_a_gzip_file_is_read(tmp_path):
    data = gzip.compress(CLEAN[:10].encode()) + gzip.compress(CLEAN[10:].encode())
    assert read(write(tmp_path / "a.csv.gz", data), **KINDS) == EXPECTED


def test_a_gzip_file_that_is_cut_short_is_refused(tmp_path):
    assert "cut short" in refusal(
        write(tmp_path / "a.csv.gz", gzip.compress(CLEAN.encode() + b"1,0\n" * 999)[:-12]), **KINDS
    )


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252", "gb18030"])
def test_other_encodings_need_the_option(tmp_path, encoding):
    path = write(tmp_path / "a.csv", "y,s\né,1\n", encoding)
    assert read(path, encoding=encoding, **KINDS) == {"y": ["é"], "s": [1]}
    assert "--encoding" in refusal(path, **KINDS)


def test_undecodable_text_far_into_a_file_names_the_option(tmp_path):
    assert "--encoding" in refusal(write(tmp_path / "a.csv", "y,s\n" + "a,1\n" * 400_000 + "é,1\n", "cp1252"), **KINDS)


def test_utf16_without_a_mark_is_known_in_any_alphabet(tmp_path):
    assert "--encoding" in refusal(write(tmp_path / "a.csv", "s,y\n" + "1,кошка\n" * 100, "utf-16-le"), **KINDS)


def test_an_unknown_encoding_is_refused(tmp_path):
    assert "--encoding 'klingon'" in refusal(write(tmp_path / "a.csv", CLEAN), encoding="klingon", **KINDS)


def test_labels_keep_their_spelling_unless_they_are_plainly_one_value(tmp_path):
    cells = ["TRUE", "True", "false", "1.0", "-0.0", "007", "1.10", "NA", "None", "", "Cat", "cat", "猫", '"a ""b"""']
    path = write(tmp_path / "a.csv", "s,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    expected = ["true", "true", "false", "1", "0", "007", "1.10", "NA", "None", None, "Cat", "cat", "猫", 'a "b"']
    assert read(path, y="category")["y"] == expected


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["NA", "", "nan", "#N/A", "NULL", "1e3", "-inf"], [None] * 5 + [1000, float("-inf")]),
        (",", ["TRUE", "false", "\N{MINUS SIGN}2"], [1, 0, -2]),
        (",", ["1,234.5", "1,000", "2"], [1234.5, 1000, 2]),
        (",", ["1,234,567", "1,000"], [1234567, 1000]),
        (",", ["1.234", "2"], [1.234, 2]),
        (";", ["1,234", "NA"], [1.234, None]),
        (";", ["1.234,5", "1.000", "1 000,5"], [1234.5, 1000, 1000.5]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        ("\t", ["1,234", "0,5"], [1.234, 0.5]),
    ],
)
def test_numbers(tmp_path, separator, cells, expected):
    path = write(tmp_path / "a.csv", f"y{separator}s\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells))
    assert read(path, s="number")["s"] == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('y,s\n0,"1,234"\n1,5\n', ["line 2", "'1,234'", "thousands"]),
        ("y;s\n0;5\n1;1.234\n", ["line 3", "'1.234'", "thousands"]),
        ("y\ts\n0\t1.200\n1\t950\n", ["'1.200'", "'950'", "thousands"]),
        ("y;s\n0;1,200\n1;950\n", ["'1,200'", "'950'", "thousands"]),
        ("y;s\n0;0,5\n1;0.25\n", ["decimal points", "decimal commas"]),
        ("y,s\n0,0.1\n\n1,high\n", ["line 4", "column 's'", "'high'"]),
        ("y,s\n0,0,1\n1,0,8\n", ["line 2", "3 cells"]),
        ("y,s,t\n0,0.1,a\n1,0.", ["line 3", "2 cells", "cut short"]),
        ("y,s\r\n0,0.1\r\n# a note\r\n1,0.2\r\n", ["line 3", "'# a note'"]),
        ('y,s,t\n0,0.1,a\n0,0.1,"a\n1,0.9,b\n', ["line 3", "quote"]),
        ('y,s,t\n0,0.1,"a\n1,0.9,b\n1,0.2,"c\n', ["line 2", "quote"]),
        ('y,s,t\n0,0.1,"a\n1,0.9,"b"\n', ["line 2", "quote"]),
        ("y,s,s\n0,0.1,0.2\n", ["'s'", "more than once"]),
        ("Y,y ,S,s2,\u0053\n0,0,0.1,0.2,1\n", ["'s'", "more than once"]),
        (CLEAN + "\ufeff" + CLEAN, ["line 6", "header appears again"]),
        ("title\n\ny,ss\n0,1\n", ["no column 's'", "Did you mean 'ss'"]),
        ("0,0.1\n0,0.2\n1,0.3\ny,s\n1,0.4\n", ["data above its header"]),
        ('"y","s"\n"a",0,5\n"b",0,25\n', ["line 2", "3 cells"]),
        ("y s\n0 1\n", ["no header", "separated by"]),
        ("", ["empty"]),
    ],
)
def test_refusals_name_the_file_the_line_and_the_cause(tmp_path, content, words):
    message = refusal(write(tmp_path / "a.csv", content), **KINDS)
    assert all(word in message for word in ["a.csv", *words]), message


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "Total,123.4\n",
        CLEAN + "TOTAL:,1.65\n,\n\n",
        CLEAN + "Average,0.4125\n",
        CLEAN + "合计,1.65\n",
        CLEAN + "Yhteensä,1.65\n",
        CLEAN + ",1.65\n",
        CLEAN + "Total,\n",
        CLEAN.replace("1,0.35", "Subtotal,0.5\n1,0.35") + "1,0.1\n" * 20,
        "y,s\ncat,0.1\ndog,0.2\nTotal,123.4\n",
        "y,s\ncat,0.1\ndog,0.2\nGrand Total,0.3\nExported on Monday\n",
        "y,s\ncat,0.1\ndog,0.2\nMean,0.15\n",
        "y,s\nTotal,0.6\ncat,0.1\ndog,0.2\ncat,0.3\n",
        "id,y,s\na,1,0.1\nb,1,0.2\nc,0,0.3\nTotal,2,0.6\n",
        "id,y,s\na,1,0.1\nb,1,0.2\nc,0,0.3\n,2,0.6\n",
        "id,y,s\na,1.5,2.5\nb,2.5,3.25\nc,7.25,1.5\nAll,11.25,7.25\n",
        "id,y,s\na,1.5,2.5\nb,2.5,3.25\nc,7.25,1.5\nAll,3.75,2.4166666666666665\n",
        "id,y,s\na,1.5,2.5\nb,2.5,3.25\nc,7.25,1.5\nTotal,3,2\nCount,3,3\n",
        "y,s,id\n1,0.1,a\n1,0.2,b\n,0.3,Sum\n",
        "y;s\n0;0,1\n1;0,25\nGesamt;0,35\n",
        "y,s\n" + "1.5,2.25\n2.5,1.5\n" * 4 + "1.5,0.5\n17.5,15.5\n",
        pytest.param("y,s\n" + "cat,0.5\n" * 300_000 + "Total,150000\n", id="long"),
        pytest.param("y,s\n" + "cat,0.5\n" * 300_000 + ",150000\n", id="long, unnamed"),
    ],
)
def test_a_totals_row_is_named(tmp_path, content):
    assert "totals row" in refusal(write(tmp_path / "a.csv", content), **KINDS)


@pytest.mark.parametrize(
    "content",
    [
        "y,s\n-,%\n0,0.1\n1,0.2\n",
        "y,s,t\n,,kg\n0,0.1,5\n1,0.2,6\n",
        "y,s\n\nclass,probability\ncat,0.1\ndog,0.2\n",
        "y,s\n-----,-\ncat,dog\ndog,dog\n",
        "|y|s|\n|:--|--:|\n|cat|dog|\n",
        "y,s\n(class),(class)\ncat,dog\ndog,dog\n",
    ],
)
def test_a_units_row_is_named(tmp_path, content):
    assert "units row" in refusal(write(tmp_path / "a.csv", content), y="category", s="category")


@pytest.mark.parametrize(
    "content",
    [
        "y,s\ntotal,0.9\npartial,0.2\npartial,0.3\ntotal,0.5\n",
        "y,s\ngood,0.9\npoor,0.2\naverage,0.5\n",
        "y,s\npartial,partial\ntotal,total\n",
        "y,s,t\n1,0.5,good\n2,0.25,poor\n3,0.9,average\n1,0.1,poor\n",
        "y,depth\n0,3\n1,max\n0,5\n1,max\n",
        "y,s\n-,-\n+,-\n+,+\n",
        "PARENT,y\n1,0\n",
        "y,s\nNA,NA\n0,0.1\n1,0.2\n",
        "y,s\n1,1\n1,1\n1,1\n3,3\n",
        "y,s,t\n0,0.1,a\n1,0.2,b\n1,0.4,c\n1,0.5,\n",
        "y,s,t\n0,0.1,Shell\n1,0.2,BP\n1,0.4,Total Energies\n",
    ],
)
def test_rows_that_only_resemble_those_are_data(tmp_path, content):
    assert len(read(write(tmp_path / "a.csv", content), y="category")["y"]) == content.count("\n") - 1


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
def test_a_workbook_is_named(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w") as workbook:
        workbook.writestr("sheet.xml", CLEAN)
    assert ".xlsx" in refusal(tmp_path / name, **KINDS)


def test_a_row_with_only_unwanted_cells_is_missing_not_blank(tmp_path):
    assert read(write(tmp_path / "a.csv", "y,s,t\n,,x\n1,1,x\n"), **KINDS) == {"y": [None, "1"], "s": [None, 1]}


def test_types_may_change_late_and_lines_are_counted_from_the_start(tmp_path):
    start = "y,s\n" + "0,0\n" * 600_000
    found = read(write(tmp_path / "a.csv", start + "TRUE,0.5\n1,NA\n"), **KINDS)
    assert (len(found["y"]), found["y"][-2:], found["s"][-2:]) == (600_002, ["true", "1"], [0.5, None])
    assert "line 600,002" in refusal(write(tmp_path / "a.csv", start + "1,x\n1,1\n"), **KINDS)


def test_columns_are_spelt_as_the_user_named_them(tmp_path):
    source = open_source(write(tmp_path / "a.csv", ",Y,P_Cat,p_dog,x\n0,1,2,3,4\n"), names=["y", "p_*"])
    assert source.columns == ["y", "p_Cat", "p_dog", "x"]
    assert source.sample([Column("p_Cat", Kind.NUMBER)]).columns[Column("p_Cat", Kind.NUMBER)].tolist() == [2]


def test_two_names_never_share_a_column_by_letter_case(tmp_path):
    assert "no column 'Y'" in refusal(write(tmp_path / "a.csv", CLEAN), y="category", Y="category")


def test_raw_columns_take_their_type_from_the_first_file(tmp_path):
    write(tmp_path / "a.csv", "x,zip,t\n1,007,a\nNA,12,\n")
    write(tmp_path / "b.csv", "t,zip,x\n5,13,2.5\n")
    assert read(tmp_path, x="raw", zip="raw", t="raw") == {
        "x": [1, None, 2.5],
        "zip": ["007", "12", "13"],
        "t": ["a", None, "5"],
    }


def test_lists_that_pandas_wrote(tmp_path):
    path = write(tmp_path / "a.csv", 'y,v\n0,"[0.25, 0.75]"\n1,[1.  0. ]\n1,\n')
    assert open_source(path, names=["v"]).is_vector("v")
    assert read(path, v="vector")["v"] == [[0.25, 0.75], [1, 0], [None, None]]


def test_a_header_without_rows_has_no_sample(tmp_path):
    source = open_source(write(tmp_path / "a.csv", "y,s"), names=["y"])
    assert (source.columns, source.sample([Column("y", Kind.CATEGORY)])) == (["y", "s"], None)


def test_both_encodings_of_an_accent_are_one_value(tmp_path):
    labels = ["caf\u00e9", "cafe\u0301"]
    for source in ({"y": labels}, write(tmp_path / "a.csv", "\n".join(["y", *labels]))):
        assert read(source, where=[f"y = {labels[1]}"], y="category")["y"] == [labels[0]] * 2


def test_only_quoted_cells_are_unescaped_and_quoted_separators_are_no_blank_row(tmp_path):
    path = write(tmp_path / "a.csv", 'y,t\n"a ""b""",5"" disk\n",",\n"",""\n')
    assert read(path, y="category", t="category") == {"y": ['a "b"', ","], "t": ['5"" disk', None]}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("rows", [0, 100, 400_000])
@pytest.mark.parametrize("place", ["tail", "between rows", "within a cell"])
def test_a_zero_filled_stretch_is_refused(tmp_path, name, rows, place):
    header, row = ("y,t\n", "1,ab\n") if name == "a.csv" else ('{"y": 1}\n', '{"y": 1, "t": "ab"}\n')
    damage = {"tail": "\0" * 9, "between rows": "\0" * 9 + row, "within a cell": row.replace("b", "\0" * 9)}[place]
    message = refusal(write(tmp_path / name, header + row * rows + damage), y="number")
    assert f"{name}, line {rows + 2:,}: there are zero bytes" in message


def test_a_part_of_nothing_but_zeros_is_not_taken_for_an_empty_one(tmp_path):
    write(tmp_path / "a.csv", CLEAN)
    write(tmp_path / "b.csv", "\0" * 4096)
    assert "b.csv, line 1: there are zero bytes" in refusal(tmp_path, **KINDS)


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("closing_row", [11, 60])
def test_a_pair_of_stray_quotes_swallows_no_rows(tmp_path, separator, place, closing_row):
    words = ["plain words"] * 100
    words[10] = '"So it began'
    words[closing_row] = 'and so it ended"'
    rows = [["y", "s"], *(["1", "0.5"] for _ in words)]
    for row, word in zip(rows, ["text", *words], strict=True):
        row.insert(place, word)
    path = write(tmp_path / "a.csv", "".join(separator.join(row) + "\n" for row in rows))
    assert "line 12: a pair of quotes encloses" in refusal(path, **KINDS)
    assert read(path, quoting="none", text="category")["text"] == words
    assert len(read(path, quoting="double", **KINDS)["y"]) == 110 - closing_row


def test_prose_over_several_lines_is_one_cell_whatever_its_commas(tmp_path):
    path = write(tmp_path / "a.csv", 'y,s,t\ncat,1,"Well\nyes, no, maybe"\ndog,2,"Well\nred,green,blue"\n')
    assert read(path, **KINDS) == {"y": ["cat", "dog"], "s": [1, 2]}


@pytest.mark.parametrize(
    ("cell", "quoting", "expected"),
    [
        ('"27\\" monitor"', None, '27" monitor'),
        ('"27\\""', None, '27"'),
        ('"a\\", b"', None, 'a", b'),
        ('"a\\""b"', None, 'a\\"b'),
        ('"c:\\"', None, "c:\\"),
        ('"Heroes" season 2', None, '"Heroes" season 2'),
        ('"27\\" monitor"', "backslash", '27" monitor'),
        ('"27\\" monitor"', "double", '"27\\" monitor"'),
        ('"a"', "none", '"a"'),
    ],
)
def test_a_lone_cell_shows_how_its_quotes_are_escaped(tmp_path, cell, quoting, expected):
    for rows_above in (0, 70_000):
        path = write(tmp_path / "a.csv", "y,s\n" + "a,1\n" * rows_above + f"{cell},1\nb,1\n")
        assert read(path, quoting=quoting, y="category")["y"][-2:] == [expected, "b"]


@pytest.mark.parametrize("chunk", range(90, 130, 3))
def test_sparks_escapes_are_known_wherever_a_chunk_stops(tmp_path, cut_small, chunk):
    cut_small(chunk=chunk)
    path = write(tmp_path / "a.csv", "y,s\n" + '"27\\"",1\n"a long name, with a comma",1\na,1\n'.ljust(200, "\n") * 30)
    assert read(path, y="category")["y"] == ['27"', "a long name, with a comma", "a"] * 30


def write_parts(folder, *parts):
    for index, part in enumerate(parts):
        write(folder / f"{index:02}.csv", part)
    return folder


@pytest.mark.parametrize(
    "parts",
    [
        ["y;s\n0;2,500\n", "y;s\n0;1,234.5\n"],
        ["y;s\n0;0.25\n", "y;s\n0;2,500\n"],
        ["y;s\n0;0,25\n", "y\ts\n0\t2.500\n"],
        ["y;s\n0;0,25\n", "y;s\n0;0.25\n", "y;s\n0;2,500\n"],
        ["y;s\n0;2,500\n"] * 20 + ["y;s\n0;0.25\n"],
        ["y;s\n" + "0;2,500\n" * 300_000 + "0;1,234.5\n"],
        ["y;s\n0;1\n"] * 20 + ["y;s\n0;2,500\n", "y;s\n0;0.25\n"],
        ["y;s\n0;0,5\n"] * 20 + ["y;s\n0;0.25\n", "y;s\n0;2,500\n"],
        ["y;s\n" + "0;1\n" * 300 + "0;2,500\n" * 600_000 + "0;1,234,567\n"],
    ],
    ids=[
        "later",
        "earlier",
        "by tabs",
        "both",
        "much later",
        "in one file",
        "both late",
        "after proofs",
        "late in one",
    ],
)
def test_no_decimal_mark_is_assumed_that_other_rows_contradict(tmp_path, parts):
    assert "thousands" in refusal(write_parts(tmp_path, *parts), **KINDS)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["y\ts\n0\t2,500\n", "y\ts\n0\t0,25\n"], [2.5, 0.25]),
        (["y;s\n0;2.500\n", "y;s\n0;0.25\n"], [2.5, 0.25]),
        (["y;s\n0;0,25\n", "y;s\n0;0.25\n", "y;s\n0;3\n"], [0.25, 0.25, 3]),
        (["y;s\n0;1\n"] * 20 + ["y;s\n0;0.25\n"], [1] * 20 + [0.25]),
    ],
)
def test_a_file_without_a_sign_of_its_decimal_mark_follows_the_others(tmp_path, parts, expected):
    assert read(write_parts(tmp_path, *parts), **KINDS)["s"] == expected


def test_a_column_may_not_change_its_decimal_mark_between_chunks(tmp_path, cut_small):
    cut_small(chunk=1000)
    path = write(tmp_path / "a.csv", "y;s\n" + "0;0,5\n" * 500 + "0;1\n" * 500 + "0;0.5\n")
    assert "both decimal points ('0.5') and decimal commas ('0,5')" in refusal(path, **KINDS)


@pytest.mark.parametrize("run", ["evaluate", "fits", "least squares"])
def test_late_files_that_disagree_on_the_decimal_mark_stop_any_run(tmp_path, run):
    rows = "".join(f"{row};{row % 3}\n" for row in range(20))
    for index, last in enumerate(["1;1"] * 9 + ["1;2,501", "1;1,234.5"]):
        write(tmp_path / f"day={index:02}" / "a.csv", f"y;x\n{rows}{last}\n")
    with pytest.raises(InputError, match=r"day=09.* holds '2,501'.*day=10.* holds '1,234\.5'"):
        if run == "evaluate":
            evaluate(tmp_path, label="y", prediction="x")
        else:
            model = DummyRegressor() if run == "fits" else LinearRegression()
            cross_validate(model, tmp_path, label="y", feature="x", split="hash", workers=1)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("cell", "expected"),
    [("NA", None), ("", None), (' " 2.5"', 2.5), ("+.5e1", 5), ("35%", 0.35), ("TRUE", 1), ("-inf", -np.inf)],
)
def test_a_late_cell_among_plain_fractions_reads_as_an_early_one(tmp_path, cut_small, separator, cell, expected):
    cut_small(chunk=500)
    plain = "a|0.1\n" * 300
    text = f"y|s\n{plain}|\na|{cell}\n{plain}".replace("|", separator)
    path = write(tmp_path / "a.csv", text.replace(".", ",") if separator == ";" else text)
    assert read(path, **KINDS)["s"] == [0.1] * 300 + [expected] + [0.1] * 300


@pytest.mark.parametrize("names", [("y", "s"), ("0", "1")])
def test_a_second_header_is_known_among_plain_fractions(tmp_path, cut_small, names):
    cut_small(chunk=500)
    path = write(tmp_path / "a.csv", (",".join(names) + "\n" + "0.5,0.1\n" * 300) * 2)
    assert "line 302: the header appears again" in refusal(path, columns=dict.fromkeys(names, "number"))


def sales(rows, lowest=0):
    values = np.random.default_rng(0).uniform(lowest, 100, rows).round(2)
    return values, [f"store {row % 7},{value},{value + 1:.2f}" for row, value in enumerate(values)]


@pytest.mark.parametrize("word", ["Total", '"SUBTOTAL:"', "North Total", "Summe", "Итого", "小计", "Average"])
@pytest.mark.parametrize(("above", "lowest"), [(3, 0), (20_000, 0), (20_000, -100)])
def test_a_lone_totals_row_is_named_far_from_the_end(tmp_path, word, above, lowest):
    values, lines = sales(40_000, lowest)
    summary = np.mean if word == "Average" else np.sum
    lines.insert(above, f"{word},{summary(values[:above]):.3f},{summary(values[:above] + 1):.3f}")
    message = refusal(write(tmp_path / "a.csv", "\n".join(["store,y,s", *lines])), y="number", s="number")
    assert f"line {above + 2:,}" in message and "totals row" in message


@pytest.mark.parametrize("above", range(900, 1100, 23))
def test_a_totals_row_is_named_wherever_the_file_is_cut(tmp_path, cut_small, above):
    cut_small(chunk=2000, partition=4000, look_back=1000)
    values, lines = sales(2000)
    lines.insert(above, f"Total,{values[:above].sum():.2f},{values[:above].sum() + above:.2f}")
    assert "totals row" in refusal(write(tmp_path / "a.csv", "\n".join(["store,y,s", *lines])), y="number")


@pytest.mark.parametrize("word", ["Total", "Total Energies", "average", "Minnesota"])
@pytest.mark.parametrize("every", [3, 500, 20_000])
def test_a_name_like_total_is_data_if_its_numbers_are_ordinary(tmp_path, word, every):
    _, lines = sales(40_000)
    lines[1::every] = [word + line[len("store 0") :] for line in lines[1::every]]
    assert len(read(write(tmp_path / "a.csv", "\n".join(["store,y,s", *lines])), y="number")["y"]) == 40_000


@pytest.mark.parametrize("second", ["guess,label", "LABEL,Guess"])
def test_a_second_header_is_known_in_another_order_or_case(tmp_path, second):
    path = write(tmp_path / "a.csv", f"label,guess\ncat,dog\n{second}\ndog,cat\n")
    assert "line 3: the header appears again" in refusal(path, label="category", guess="category")


def test_classes_that_are_spelt_like_a_heading_are_data(tmp_path):
    path = write(tmp_path / "a.csv", "y,p\nY,Y\nN,Y\nY,N\n")
    assert read(path, y="category", p="category") == {"y": ["Y", "N", "Y"], "p": ["Y", "Y", "N"]}


def test_a_column_without_a_name_is_not_taken_for_a_second_header(tmp_path):
    assert read(write(tmp_path / "a.csv", "y,s,\ny,n,\nn,s,\n"), y="category", s="category")["y"] == ["y", "n"]


def test_a_header_that_comes_again_is_known_however_it_is_quoted(tmp_path):
    path = write(tmp_path / "a.csv", 'y,s\ny,n\n\n\ufeff"y","s"\nn,s\n')
    assert "line 4: the header appears again" in refusal(path, y="category")
