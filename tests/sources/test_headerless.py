"""Text files whose columns are named by --names."""

import gzip

import pytest

import daskeval
from daskeval.errors import InputError
from daskeval.options.reading import ReadSpec
from tests.sources.reading import read, refusal, write

KINDS = {"y": "category", "p": "number"}


@pytest.mark.parametrize(
    "text",
    [
        "1,0.9\n0,0.25\n",
        "1, 0.9\n0, 0.25",
        "1;0,9\r\n0;0,25\r\n",
        "1\t0.9\n0\t0.25\n",
        "1|0.9|\n0|0.25|\n",
        '\ufeff"1","0.9"\n\n"0","0.25"\n',
        "1 0.9\n0 0.25\n",
        "  1    0.9  \r\n \r\n\t0 \t0.25",
        "# y p\n1 0.9\n0 0.25\n",
        "y,p\n1,0.9\n0,0.25\n",
        "p;other;y\n0,9;a;1\n0,25;b;0\n",
    ],
)
def test_every_row_is_read_whatever_separates_its_cells(tmp_path, text):
    assert read(write(tmp_path / "a.txt", text), names="y,p", **KINDS) == {"y": ["1", "0"], "p": [0.9, 0.25]}


@pytest.mark.parametrize("first", ["y", "#N/A", "New York", "a;b"])
def test_a_first_row_of_words_is_data(tmp_path, first):
    path = write(tmp_path / "a.csv", f"{first},n\nn,y\n{first},y\n")
    assert read(path, names=["y", "p"], y="category", p="category") == {"y": [first, "n", first], "p": ["n", "y", "y"]}


@pytest.mark.parametrize("name", ["run.txt", "run.gz"])
def test_a_trec_run_in_many_parts(tmp_path, cut_small, name):
    cut_small()
    text = "".join(f'{row // 9}  Q0 "d,{row}\t{row} {row / 4} tag \n' for row in range(500)).encode()
    path = write(tmp_path / name, gzip.compress(text) if name == "run.gz" else text)
    found = read(path, names="q,round,doc,rank,p,tag", doc="category", p="number")
    assert found == {"doc": [f'"d,{row}' for row in range(500)], "p": [row / 4 for row in range(500)]}


@pytest.mark.parametrize(
    ("text", "names", "words"),
    [
        ("1,0.9\n0,0.2\n", None, "--names"),
        ("1 0.9\n0 0.2\n", None, "--names"),
        ("1,0.9,7\n0,0.2,7\n", "y,p", "the 2 cells that --names lists"),
        ("label,score\n1,0.9\n0,0.2\n", "y,p", "header"),
        ("1 0.9\n0 0.2\n1\n", "y,p", "line 3"),
        ("1 0.9\n\n0 oops\n1 0.3\n", "y,p", "line 3"),
        ("1,0.9\n", "y,q", "no column 'p'"),
        ("1,0.9,0.8\n", "y,p,p", "more than once"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, text, names, words):
    message = refusal(write(tmp_path / "a.csv", text), names=names, **KINDS)
    assert "a.csv" in message and words in message


def test_each_joined_table_may_have_its_own_names():
    assert ReadSpec.of({"names": "id, p"}).names_of(2) == ("id", "p")
    spec = ReadSpec.of({"names": ["id,p", "id,y"]})
    assert [spec.names_of(table) for table in (0, 1)] == [("id", "p"), ("id", "y")]
    with pytest.raises(InputError, match="once for each --join"):
        spec.names_of(2)


def test_the_cache_tells_one_list_of_names_from_another(tmp_path):
    path = write(tmp_path / "a.csv", "1,0.9,0.1\n0,0.2,0.8\n")
    options = {"label": "y", "score": "p", "cache": tmp_path / "cache"}
    aucs = [daskeval.evaluate(path, names=names, **options)["roc_auc"] for names in ("y,p,q", "y,q,p")]
    assert aucs == [1, 0]
