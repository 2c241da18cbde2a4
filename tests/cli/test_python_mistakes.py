import inspect
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import daskeval
from daskeval.options.evaluate import EvaluateSpec

ROWS = {"y": [0, 1, 1], "p": [0.2, 0.9, 0.6]}


@pytest.mark.parametrize("array", [np.array, pd.Series])
def test_values_in_place_of_a_name_are_shown_the_way(array):
    with pytest.raises(daskeval.InputError, match="For arrays, write"):
        daskeval.evaluate(ROWS, label=array(ROWS["y"]), score=array(ROWS["p"]))


def test_a_slice_without_its_column_is_refused():
    with pytest.raises(daskeval.InputError, match="dict of column and value"):
        daskeval.evaluate(ROWS, label="y", score="p").get("recall", slice="DE")


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, r"with prediction= \(a class or number\) or score=\.$"),
        ({"score": "p", "missing": "skip"}, "^missing= is one of"),
        ({"score": "p", "by": "y,y"}, "^by='y,y' names a column twice. Give each a by= of its own"),
        ({"prediction": "p", "logits": True}, "^logits=True is about scores"),
        ({"score": "p", "weight": "a --label"}, "'a --label'"),
        ({"score": "p", "weight": "gaps"}, r"with missing='drop'\.$"),
    ],
)
def test_errors_name_keywords_and_leave_the_users_text_alone(options, message):
    with pytest.raises(daskeval.InputError, match=message):
        daskeval.evaluate(ROWS | {"gaps": [1, None, 1]}, label="y", **options)


def test_the_signature_and_docstring_have_every_option():
    parameters = inspect.signature(daskeval.evaluate).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert defaults == {item.name: None if item.default == () else item.default for item in fields(EvaluateSpec)}
    documented = re.findall(r"^\w+(?:, \w+)*(?=\n    )", inspect.getdoc(daskeval.evaluate), re.MULTILINE)
    assert set(defaults) <= set(", ".join(documented).split(", "))
