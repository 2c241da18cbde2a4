import codecs
import csv
import io
import json

import numpy as np
import pytest

from daskeval import Result
from daskeval.report.files import output_files
from daskeval.report.strictjson import write_json
from tests.report import documents
from tests.report.documents import evaluation, opened, row


def json_text(document):
    write_json(document, file := io.BytesIO())
    return file.getvalue().decode()


def files_of(document):
    return output_files(opened(document), document)


def sheet(document, name="metrics.csv"):
    return list(csv.DictReader(io.StringIO(files_of(document)[name].decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    "document", [documents.hostile(), documents.sliced(list(map(str, range(700)))), documents.search([1, 10**30])]
)
def test_json_holds_the_whole_result_and_no_control_character(document):
    text = json_text(document)
    assert json.loads(text) == document == json.loads(files_of(document)["result.json"])
    assert not {"\x1b", "\x9b", "\r"} & set(text)


def test_json_is_strict():
    document = {"values": [float("nan"), float("inf"), np.float64("nan"), np.int64(3)]}
    assert json.loads(json_text(document), parse_constant=pytest.fail) == {"values": [None, None, None, 3]}


def test_every_number_reaches_its_own_column_in_full():
    numbers = {"rows": 2**40, "value": 1 / 3, "error_bound": 1e-300, "threshold": -0.1, "baseline": 4e22, "delta": -5.0}
    numbers |= {"delta_error_bound": 6.0, "queries": 7, "skipped": 8}
    ends = {"interval_low": 0.1, "interval_high": 0.2, "delta_interval_low": 0.3, "delta_interval_high": 0.4}
    full = row("mrr", interval=[0.1, 0.2], delta_interval=[0.3, 0.4], **numbers)
    first, second = sheet(evaluation([full, row("mcc", None, note='null, or "none"')]))
    assert {name: float(first[name]) for name in numbers | ends} == numbers | ends
    assert (second["value"], second["interval_low"], second["note"]) == ("", "", 'null, or "none"')


def test_a_missing_slice_value_differs_from_all_rows():
    slices = [{}, {"a": None}, {"a": "x", "b": "y,\nz"}]
    lines = sheet(evaluation([row("mcc", 0.5, values) for values in slices]))
    assert [(line["by"], line["slice_a"], line["slice_b"]) for line in lines] == [
        ("", "", ""),
        ("a", "", ""),
        ("a,b", "x", "y,\nz"),
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_no_cell_is_a_formula(text):
    [line] = sheet(evaluation([row("recall", 0.5, {text: text}, note=text, output=text, **{"class": text})]))
    assert {line[name] for name in ("by", f"slice_{text}", "class", "output", "note")} == {"'" + text}
    assert sheet(documents.search([0, text]))[1]["param_ridge__alpha"] == "'" + text


@pytest.mark.parametrize("text", ["a;=1+1", "a\t@SUM(A1)", "a\r=1"])
def test_text_is_quoted_where_another_separator_would_start_a_formula(text):
    assert f',"{text}",'.encode() in files_of(documents.sliced([text]))["metrics.csv"]


def test_the_json_of_a_typed_result_is_its_dict(binary):
    assert json.loads(json_text(binary)) == Result(binary).to_dict()


def test_a_negative_number_is_no_formula():
    assert sheet(documents.sliced(["-1"]))[-1]["slice_g"] == "-1"


def test_excel_is_told_the_encoding_only_when_it_matters():
    assert files_of(documents.sliced(["猫"]))["metrics.csv"].startswith(codecs.BOM_UTF8)
    assert files_of(documents.sliced(["cat"]))["metrics.csv"].startswith(b"metric,")


def test_thresholds_come_with_their_rates():
    counts = {"threshold": [0.9, 0.1], "tp": [0, 3], "fp": [0, 1], "fn": [4, 1], "tn": [5, 4]}
    first, second = sheet(evaluation([], thresholds=counts), "thresholds.csv")
    assert first["precision"] == ""
    assert list(map(float, second.values())) == [0.1, 3, 1, 1, 4, 0.75, 0.75, 0.2, 0.75]
    assert set(files_of(evaluation([]))) == {"result.json", "metrics.csv", "metrics.parquet", "report.html"}


def test_only_the_chosen_candidate_has_a_test_score():
    failed, chosen, other = sheet(documents.search([1, 2, 3]))
    assert (failed["error"], failed["mean"]) == ("ValueError: bad 1", "")
    assert (chosen["chosen"], chosen["mean"], chosen["train"], chosen["test"]) == ("true", "1.0", "0.6", "1.25")
    assert (other["chosen"], other["test"]) == ("false", "")


def test_a_file_name_that_is_not_utf_8_does_not_lose_the_run():
    files = files_of(documents.sliced(["caf\udce9"]) | {"inputs": ["caf\udce9.csv"]})
    assert json.loads(files["result.json"])["inputs"] == ["caf?.csv"]
    assert b"caf?" in files["metrics.csv"] and rb"caf\udce9.csv" in files["report.html"]
