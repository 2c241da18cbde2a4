"""Each condition and derived column applies as soon as its own columns exist, wherever it was written."""

import pytest

from daskeval import evaluate

ROWS = {"id": [1, 2, 3], "p": [0.0, 0.5, 1.0], "n": [1, 2, 3]}
LABELS = {"id": [2, 3], "y": [1, 0], "m": [1, 1]}


def brier(**options):
    return evaluate(ROWS, join=LABELS, on="id", label="y", score="p", metric="brier", **options).get("brier")


@pytest.mark.parametrize(
    "options",
    [
        {"where": "m > 0 AND n > 1"},
        {"where": "n > 1 AND m"},
        {"where": "k > 1", "column": ["y = y * 1", "k = n"]},
    ],
)
def test_a_row_that_its_own_columns_reject_needs_no_match(options):
    assert brier(**options) == (0.25 + 1) / 2


def test_a_key_is_derived_before_the_join_though_an_earlier_column_waits_for_it():
    assert brier(column=["y = y * 1", "id = id + 1"], unmatched="drop") == (1 + 0.25) / 2
    assert brier(column=["y = y * 1", "id = 5 - id"], where="n > 1") == (0.25 + 0) / 2


def test_a_column_is_not_replaced_before_an_earlier_one_has_read_it():
    assert brier(column=["y = m * n = 2", "n = 0"], unmatched="drop") == (0.25 + 1) / 2


def test_arithmetic_without_spaces_waits_for_a_joined_column():
    assert brier(where="n != m+1", unmatched="drop") == 1
