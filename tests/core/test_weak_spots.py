"""The worst rows, and the search for weak slices."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest
from scipy.special import expit

from daskeval import Evaluator, InputError, Result, evaluate
from tests import tables
from tests.tables import BINARY, partition, take

ROWS = 8000


def clicks(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-1, 2, rows))
    return {
        "y": (rng.random(rows) < p).astype(int),
        "s": p,
        "country": rng.choice(list("ABCDEF"), rows),
        "device": rng.choice(["ios", "web", "android"], rows),
        "age": rng.integers(18, 90, rows),
        "w": rng.integers(0, 4, rows),
        "id": np.arange(rows),
    }


def spoilt(table, is_weak):
    return table | {"s": np.where(is_weak, 1 - table["s"], table["s"])}


def losses(table, score="s"):
    return -np.log(np.where(table["y"], table[score], 1 - table[score]))


def search(source, **options):
    return evaluate(source, **BINARY, **{"find_slices": "country,device,age", "metric": "log_loss"} | options)


def test_planted_slices_are_found_once_each_with_their_own_figures(tmp_path):
    table = clicks()
    first = (table["device"] == "web") & (table["age"] >= 60)
    table = spoilt(table, first | ((table["country"] == "C") & (table["device"] == "ios")))
    source = partition(tmp_path, table)
    result = search(source, weight="w", workers=1)
    assert [each["where"] for each in result.found] == [
        "device = 'web' AND age >= 60",
        "country = 'C' AND device = 'ios'",
    ]

    def mean(rows):
        return np.average(losses(table)[rows], weights=table["w"][rows])

    positives = np.average(table["y"][first], weights=table["w"][first])
    reweighted = positives * mean(~first & (table["y"] == 1)) + (1 - positives) * mean(~first & (table["y"] == 0))
    found = result.found[0]
    assert found["rows"] == first.sum()
    assert [found["value"], found["expected"]] == pytest.approx([mean(first), max(mean(~first), reweighted)])
    assert 0 < found["interval"][0] < found["value"] - found["expected"] < found["interval"][1]
    assert search(source, weight="w", workers=2).found == result.found
    assert Result(json.loads(json.dumps(result.to_dict()))).content.found == result.content.found


def test_slices_that_hold_a_weak_one_are_not_listed_against_a_baseline():
    sound = clicks() | {"old": clicks()["s"]}
    table = spoilt(sound, (sound["device"] == "web") & (sound["age"] >= 60))
    assert [each["where"] for each in search(table, baseline="old").found] == ["device = 'web' AND age >= 60"]


def test_a_model_that_is_worse_everywhere_has_no_slice_that_stands_out():
    sound = clicks() | {"old": clicks()["s"]}
    result = search(spoilt(sound, sound["id"] % 3 == 0), baseline="old")
    assert len(result.found) == 1 and "not clearly more so" in result.to_dict()["notes"][-1]


def test_depth_limits_the_columns_of_a_slice():
    table = clicks(rows=20_000)
    table = spoilt(table, (table["device"] == "web") & (table["age"] < 50) & (table["country"] == "A"))
    assert search(table, slice_depth=3).found[0]["where"] == "country = 'A' AND device = 'web' AND age < 50"
    assert search(table, slice_depth=1).found[0]["where"] == "country IN ('A')"


def test_more_positives_are_no_weakness():
    table = clicks()
    rng = np.random.default_rng(1)
    table["s"] = expit(rng.normal(np.where(table["country"] == "B", -0.5, -3)))
    table["y"] = rng.random(ROWS) < table["s"]
    assert losses(table)[table["country"] == "B"].mean() > 2 * losses(table).mean()
    assert search(table).found == []


def test_a_baseline_or_a_reference_sets_what_is_expected():
    sound = clicks()
    hard = spoilt(sound, sound["country"] == "A")
    is_weak = sound["country"] == "B"
    table = spoilt(hard, is_weak) | {"old": hard["s"], "week": sound["id"] % 2}
    [found] = search(table, baseline="old").found
    assert (found["where"], found["compared_with"]) == ("country IN ('B')", "baseline")
    assert found["expected"] == pytest.approx(losses(table, "old")[is_weak].mean())

    is_new = table["week"] == 1
    table["s"] = np.where(is_new, table["s"], table["old"])
    together = search(table, reference="week = 0")
    apart = search(take(table, is_new), reference_input=take(table, ~is_new))
    for [found] in (together.found, apart.found):
        assert (found["where"], found["rows"]) == ("country IN ('B')", (is_weak & is_new).sum())
        assert found["expected"] == pytest.approx(losses(table)[is_weak & ~is_new].mean())


@pytest.mark.parametrize("where, column, weak", [("country IN ('new')", "country", "new"), ("day >= 6", "day", 6)])
def test_a_slice_that_the_reference_lacks_is_held_against_all_of_it(where, column, weak):
    table = clicks()
    table["day"] = 1 + table["id"] % 6
    table["country"] = np.where((table["day"] > 3) & (table["age"] < 35), "new", table["country"])
    table = spoilt(table, table[column] == weak)
    [found] = search(table, reference="day <= 3", find_slices="country,day").found
    assert found["where"] == where and found["expected"] == pytest.approx(losses(table)[table["day"] <= 3].mean())


def test_a_hard_value_is_not_weak_beside_a_day_that_the_reference_lacks():
    table = clicks()
    table = spoilt(table, table["country"] == "A") | {"day": 1 + table["id"] % 6}
    assert not search(table, reference="day <= 3", find_slices="country,day").found


DAYS = np.datetime64("2027-01-01") + np.arange(6)
# A column's name, its six values, and the condition for the last.
COLUMNS = [
    ("group", ["a", "b", "c", "d", "e", 'it\'s "x", or\\'], "\"group\" IN ('it''s \"x\", or\\')"),
    ('my, "col"', ["a", "b", "c", "d", "e", None], '"my, ""col""" IS NULL'),
    ("version", ["x", "1.1", "2", "3", "4", "1.10"], "version IN ('1.10')"),
    ("is_new", [False] * 4 + [None, True], "is_new IS TRUE"),
    ("price", pa.array([0.1, 0.2, 0.3, None, 0.65, 0.7], pa.float32()), "price >= 0.7"),
    ("debt", [1.0, 2.0, 3.0, 4.0, -2e-7, -3e-7], "debt < -2e-07"),
    ("ts", DAYS, "ts >= '2027-01-06'"),
]


@pytest.mark.parametrize("name, values, where", COLUMNS, ids=[column[0] for column in COLUMNS])
@pytest.mark.parametrize("write, suffix", [(pq.write_table, "parquet"), (csv.write_csv, "csv")])
def test_a_condition_selects_exactly_its_rows(tmp_path, name, values, where, write, suffix):
    table = clicks(rows=2400)
    kind = table["id"] % 6
    table = spoilt(table, kind == 5) | {name: pa.array(values).take(kind)}
    table["s"][::50] = np.nan
    write(pa.table(table), path := tmp_path / f"a.{suffix}")
    options = {"missing": "drop", "weight": "w"}
    [found] = search(path, find_slices='"' + name.replace('"', '""') + '"', **options).found
    chosen = evaluate(path, **BINARY, where=found["where"], **options)
    assert found["where"] == where
    assert (found["rows"], found["value"]) == (chosen.to_dict()["rows"], pytest.approx(chosen["log_loss"]))


def test_a_common_value_is_found_among_ids():
    table = clicks()
    site = np.where(table["id"] % 20, table["id"].astype(str), "big")
    result = search(spoilt(table, site == "big") | {"site": site}, find_slices=["site", "id"])
    assert [each["where"] for each in result.found] == ["site IN ('big')"]
    assert "'site' in 95% of the rows are too rare" in result.to_dict()["notes"][-1]


def test_a_few_units_show_nothing_however_many_their_rows():
    table = clicks()
    table = spoilt(table, table["age"] == 30)
    assert search(table).found and search(table, unit="age").found == []
    assert "too few units" in search(table, unit="country").to_dict()["notes"][-1]


def test_other_tasks_have_their_own_losses():
    amounts = tables.regression(3000)
    amounts["p"] = amounts["p"] + 3 * (amounts["g"] == "b")
    classes = tables.multiclass(3000)
    classes["p"] = np.where(classes["g"] == "b", "ant", classes["y"])
    for table, metric in ((amounts, "mse"), (classes, "zero_one_loss")):
        result = evaluate(table, label="y", prediction="p", metric=metric, by="g", find_slices="g,n")
        [found] = result.found
        assert (found["metric"], found["value"]) == (metric, pytest.approx(result.get(metric, {"g": "b"})))


def test_the_worst_rows_are_published_and_withdrawn(tmp_path):
    table = clicks(rows=500)
    table["loss"] = table.pop("country")
    options = BINARY | {"weight": "w", "worst": 20, "worst_column": ["id", "loss"], "cache": tmp_path / "cache"}
    source = partition(tmp_path / "in", table)
    result = evaluate(source, **options, output=tmp_path / "out")
    worst = np.argsort(np.where(table["w"], -losses(table), 0))[:20]
    assert result.worst.column_names == ["loss", "y", "s", "w", "id", "input_loss"]
    assert result.worst["id"].to_pylist() == worst.tolist()
    assert result.worst["loss"].to_pylist() == pytest.approx(losses(table)[worst])
    assert pq.read_table(tmp_path / "out" / "worst.parquet") == result.worst
    again = evaluate(source, **options, output=tmp_path / "out")
    assert (again.worst, again.to_dict()["files_read"]) == (result.worst, 0)
    evaluate(source, **BINARY, output=tmp_path / "out")
    assert not (tmp_path / "out" / "worst.parquet").exists()


def test_an_evaluator_keeps_the_earliest_mistakes_of_scores_that_are_no_probabilities():
    table = clicks(rows=300)
    table["s"] = 10 * table["s"]
    evaluator = Evaluator(**BINARY, threshold=5, worst=40, worst_column=["id", "device"])
    for start in range(0, 300, 100):
        part = pa.table(take(table, slice(start, start + 100)))
        evaluator.update(part.set_column(3, "device", part["device"].cast(pa.string_view())))
        evaluator = Evaluator.from_bytes(evaluator.to_bytes())
    assert evaluator.result().worst["id"].to_pylist() == np.flatnonzero((table["s"] >= 5) != table["y"])[:40].tolist()


def test_a_multilabel_row_loses_its_wrong_labels():
    table = {"y": [["a"], ["a", "b"], []], "p": [["a"], ["c"], ["b"]]}
    worst = evaluate(table, label="y", prediction="p", worst=5).worst
    assert worst.to_pydict() == {"loss": [3, 1, 0], "y": [["a", "b"], [], ["a"]], "p": [["c"], ["b"], ["a"]]}
    table = tables.multilabel(2000)
    table["y_ant"] = np.where(table["g"] == "b", 1 - table["y_ant"], table["y_ant"])
    result = evaluate(table, **tables.MULTILABEL, metric="hamming_loss", by="g", find_slices="g")
    assert [each["value"] for each in result.found] == pytest.approx([4 * result.get("hamming_loss", {"g": "b"})])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"worst_column": "id"}, "Say how many"),
        ({"slice_depth": 1}, "Name its columns"),
        ({"find_slices": "age,"}, "empty column name"),
        ({"find_slices": "contry"}, "Did you mean 'country'"),
        ({"find_slices": "v"}, "holds a list of numbers"),
        ({"find_slices": [f"x{i}" for i in range(50)]}, "over 1,000 combinations"),
        ({"worst": 3, "score": "age"}, "needs a loss for each row, but for '.*', some scores lie outside"),
        ({"worst": 3, "query": "id", "missing": "unretrieved"}, "need a loss in every row"),
        ({"find_slices": "age", "label": None, "metric": "m = avg(age)"}, "need a loss in every row"),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(clicks(rows=50) | {"v": [[1.0, 2.0]] * 50}, **BINARY | options)


def test_an_evaluator_cannot_search():
    with pytest.raises(InputError, match="sees each row once"):
        Evaluator(**BINARY, find_slices="age")
