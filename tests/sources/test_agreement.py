"""Values that would make wrong classes, slices or groups, in whole runs."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.dummy import DummyClassifier

from daskeval import cross_validate, evaluate
from daskeval.errors import InputError
from tests.sources.reading import write

RUNS = {
    "label": lambda path: evaluate(path, label="v", prediction="v"),
    "scored label": lambda path: evaluate(path, label="v", score="p", positive="1"),
    "slice": lambda path: evaluate(path, label="y", score="p", by="v"),
    "cv label": lambda path: cross_validate(DummyClassifier(), path, label="v", feature="p", workers=1),
    "cv group": lambda path: cross_validate(
        DummyClassifier(), path, label="y", feature="p", group="v", folds=2, workers=1
    ),
}


def write_values(folder, *files):
    for index, values in enumerate(files):
        write(folder / f"{index}.csv", "v,y,p\n" + "".join(f"{value},0,0.2\n{value},1,0.7\n" for value in values * 5))
    return folder


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("other", [["t", "f"], ["f"], ["T", "F"], ["Y", "N"]], ids="".join)
def test_booleans_in_two_notations_are_refused(tmp_path, run, other):
    with pytest.raises(InputError, match=r"written in several ways in column 'v'|brings them to"):
        RUNS[run](write_values(tmp_path, ["true", "false"], other))


@pytest.mark.parametrize("files", [(["true", "false"], ["1", "0"]), (["yes", "no"], ["Y", "NA"]), (["t", "f"], ["T"])])
def test_slices_do_not_split_true_in_two(tmp_path, files):
    with pytest.raises(InputError, match="several ways"):
        RUNS["slice"](write_values(tmp_path, *files))


@pytest.mark.parametrize("values", ["t f", "Y N", "f m", "t f m 0 1", "0 1 N", "yes no off", "yes no y maybe"])
def test_letters_and_words_that_are_no_mixture_keep_their_names(tmp_path, values):
    result = evaluate(write_values(tmp_path, values.split()), label="v", prediction="v", by="v")
    assert sorted(result.to_dict()["confusion"]["classes"]) == sorted(values.split())


@pytest.mark.parametrize("run", ["slice", "cv group"])
@pytest.mark.parametrize(
    "form", ["float64", "float32", "dictionary", "1.5e+18", "1.23457E+15", '"1,23457E+15"', "2e+18"]
)
def test_ids_that_lost_digits_make_no_slices_or_groups(tmp_path, run, form):
    if "+" in form:
        write_values(tmp_path, ["1", "2", form])
    else:
        ids = pa.array(np.array([1, 2, 2**25 if form == "float32" else 2**60] * 4, form.replace("dictionary", "f8")))
        ids = ids.dictionary_encode() if form == "dictionary" else ids
        pq.write_table(pa.table({"v": ids, "y": [0, 1] * 6, "p": [0.5] * 12}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"column 'v' holds .* too large to keep all of an id's digits"):
        RUNS[run](tmp_path)


@pytest.mark.parametrize("values", [["cat", "dog", "\\N"], ["t", "f", "NA"]])
def test_what_programs_write_for_no_value_is_no_class(tmp_path, values):
    result = evaluate(write_values(tmp_path, values), label="v", prediction="v", missing="drop").to_dict()
    assert (result["rows"], result["dropped"]) == (20, 10)


def test_a_failed_formula_is_no_class(tmp_path):
    with pytest.raises(InputError, match="failed formula, #VALUE!, in column 'v'"):
        RUNS["label"](write_values(tmp_path, ["0", "1", "#VALUE!"]))


def test_large_floats_may_be_amounts_and_be_cut_into_ranges():
    amounts = np.array([1e8, 2e8, 3e8, 4e8], np.float32)
    result = evaluate({"y": amounts, "p": amounts * 1.5}, label="y", prediction="p", by="y:2e8", task="regression")
    assert result["mae"] == 1.25e8


def test_a_joined_table_has_one_decimal_mark_too(tmp_path):
    for index, label in enumerate(["1"] * 9 + ["2,501", "1,234.5"]):
        write(tmp_path / f"{index:02}.csv", f"id;y\n{index};{label}\n")
    predictions = {"id": np.arange(11), "p": np.arange(11) + 0.5}
    with pytest.raises(InputError, match=r"09\.csv: column 'y' holds '2,501'"):
        evaluate(predictions, label="y", prediction="p", join=tmp_path, on="id", task="regression")


@pytest.mark.parametrize("spacer", [" ", "\N{NO-BREAK SPACE}", "'"])
def test_amounts_with_spaced_thousands_are_not_taken_for_classes(tmp_path, spacer):
    rows = "".join(f"{row}{spacer}200,5;{row}{spacer}202,75;602 001\n" for row in range(1, 10))
    result = evaluate(write(tmp_path / "a.csv", "y;p;zip\n" + rows), label="y", prediction="p", by="zip")
    assert result.to_dict()["metrics"][-1]["slice"] == {"zip": "602 001"}
    assert result["mae"] == 2.25
