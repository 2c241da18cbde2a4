from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daskeval import InputError, evaluate, metrics
from daskeval.core.rules import parse_rule
from daskeval.core.slicing import parse_slicing
from tests.tables import write


def slice_rows(source, by):
    rows = evaluate(source, label="y", prediction="y", metric="accuracy", by=by).to_dict()["metrics"]
    return [(*row["slice"].values(), row["rows"]) for row in rows[1:]]


def test_values_are_sorted_numbers_first_and_missing_last(tmp_path):
    write(tmp_path, {"y": [0] * 3, "g": ["b", None, "10"]}, {"y": [0] * 3, "g": ["NA", "9", "b"]})
    assert slice_rows(tmp_path, "g") == [("9", 1), ("10", 1), ("NA", 1), ("b", 2), (None, 1)]


def test_na_among_numbers_is_the_missing_slice():
    assert slice_rows({"y": [0] * 3, "g": ["1", "NA", None]}, "g") == [("1", 1), (None, 2)]


def test_slices_spelt_nearly_alike_get_a_note():
    notes = evaluate({"y": [0, 1, 1], "g": ["DE", "de", "FR"]}, label="y", prediction="y", by="g").to_dict()["notes"]
    assert notes == ["Slices of g that are spelt nearly alike are kept apart: 'DE', 'de'."]


def test_a_cross_of_three(tmp_path):
    write(
        tmp_path,
        {"y": [0, 0], "a": ["x", "y"], "b": [1, 1], "c": [True, False]},
        {"y": [0], "a": ["y"], "b": [1], "c": [False]},
    )
    assert slice_rows(tmp_path, ["a,b,c", "c,b,a"]) == [("x", "1", "true", 1), ("y", "1", "false", 2)]


def test_a_quoted_name_may_hold_a_colon_or_a_comma():
    table = {"y": [0, 1], "geo:day": ["DE", "FR"], "age, years": [17, 40], 'a"b': ["x", "x"]}
    assert slice_rows(table, '"geo:day", `age, years`:18,a"b') == [("DE", "<18", "x", 1), ("FR", ">=18", "x", 1)]
    gated = evaluate(table, label="y", prediction="y", gate='rows > 0 by "geo:day"').to_dict()["gates"]
    assert [gate["slice"] for gate in gated] == [{"geo:day": "DE"}, {"geo:day": "FR"}]
    with pytest.raises(InputError, match="Quote a name"):
        slice_rows(table, "geo:country")


def test_periods_of_one_column_get_a_table_each():
    table = {"y": [0, 1], "t:s": [datetime(2027, 1, 1), datetime(2027, 1, 2)]}
    text = repr(evaluate(table, label="y", prediction="y", gate=['rows > 0 by "t:s":day', "rows > 0 by `t:s`:month"]))
    assert "By t:s:day" in text and "By t:s:month" in text


@pytest.mark.parametrize("metric", ["roc_auc", "mcc", "log_loss", "r2", "mape", "median_ae"])
def test_a_slice_with_no_weight_says_so(metric):
    table = {"y": [0, 1, 0, 0], "p": [0.2, 0.7, 0.4, 0.6], "w": [0, 0, 1, 2], "g": ["a", "a", "b", "b"]}
    model = {"prediction" if metric in ("r2", "mape", "median_ae") else "score": "p"}
    result = evaluate(table, label="y", weight="w", metric=metric, gate=f"{metric} > 0 by g", min_rows=1, **model)
    for first, second in [result.row(metric, {"g": name}) for name in "ab"], result.to_dict()["gates"]:
        assert first["note"] == "undefined: every weight in the slice is 0"
        assert "weight" not in (second["note"] or "")


def test_ranges_hold_their_lower_edge():
    table = {"y": [0] * 6, "age": [60, 17.9, 18, None, 29, 100]}
    assert slice_rows(table, "age:18:30:60") == [("<18", 1), ("[18, 30)", 2), (">=60", 2), (None, 1)]


@pytest.mark.parametrize(
    "period, form", [("hour", "%Y-%m-%dT%H:00"), ("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m")]
)
def test_periods(period, form):
    times = [datetime(year, 12, 20) + timedelta(hours=7.5 * step) for year in (1969, 2020, 2024) for step in range(70)]
    names, counts = np.unique([time.strftime(form) for time in times], return_counts=True)
    assert slice_rows({"y": [0] * 211, "ts": [*times, None]}, f"ts:{period}") == [
        *zip(names, counts, strict=True),
        (None, 1),
    ]


def test_per_class_rows_of_slices_come_only_when_asked():
    table = {"y": ["a", "b", "c"], "g": ["x", "x", "y"]}
    assert not any(
        row["class"] and row["slice"] for row in evaluate(table, label="y", prediction="y", by="g").to_dict()["metrics"]
    )
    asked = evaluate(table, label="y", prediction="y", by="g", metric="recall")
    assert [asked.get("recall", {"g": "x"}, name) for name in "abc"] == [1, 1, None]


PIECES = [
    "delta.",
    "roc_auc",
    "ndcg",
    "rows",
    "@",
    ">=",
    "<",
    "=",
    " by ",
    " ",
    ",",
    ":",
    "day",
    "0.5",
    "1e999",
    "nan",
    "-",
    "²",
]


def parsed_or_none(parse, text):
    try:
        return parse(text)
    except InputError as error:
        assert repr(text) in str(error)
        return None


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=9).map("".join))
def test_the_small_parsers_give_a_value_or_quote_what_they_refuse(text):
    slicing = parsed_or_none(parse_slicing, text)
    rule = parsed_or_none(lambda text: parse_rule(text, has_baseline=True, has_reference=False), f"roc_auc{text}")
    request = parsed_or_none(metrics.parse_metric, f"ndcg{text}")
    assert slicing is None or all(slicing.names)
    assert rule is None or np.isfinite(rule.limit)
    assert request is None or metrics.parse_metric(request.name) == request


@given(
    st.lists(st.text("ab ,:é", min_size=1, max_size=4), min_size=1, max_size=3, unique=True),
    st.sampled_from([">=", "<=", ">", "<"]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(1, 10**6),
)
def test_the_small_parsers_read_back_what_was_written(names, operator, limit, k):
    by = ", ".join(f'"{name}"' for name in names)
    rule = parse_rule(f"delta.ndcg@{k} {operator} {limit} by {by}", has_baseline=True, has_reference=False)
    assert (rule.against, rule.subject, rule.operator, rule.limit) == ("baseline", f"ndcg@{k}", operator, limit)
    assert rule.slicing == parse_slicing(by) and rule.slicing.names == names
