"""Schema 1 holds all of a typed result, and gives it back."""

import json
from pathlib import Path

import numpy as np
import pytest

from daskeval import evaluate
from daskeval.api.result import Result
from daskeval.results import Cut, EvaluationResult, GateCheck, GateOutcome, Measurement, MetricInfo, Slices
from daskeval.results.decisions import GATE_COUNTS
from daskeval.results.document import to_document, to_lazy_document
from daskeval.results.stored import from_document
from tests import tables

STORED = Path(__file__).parents[1] / "stored" / "schema-1" / "evaluate" / "result.json"
ADDED_FIELDS = {
    "joins",
    "metric_info",
    "models",
    "baseline",
    "slicings",
    "other_models",
    "date",
    "reference_rows",
    "leaderboard",
    "found",
    "explanation",
}
ADDED_GATE_FIELDS = {
    "metric",
    "of_delta",
    "operator",
    "pooled",
    "model",
    "limit",
    "of_change",
    "relative",
    *GATE_COUNTS,
}
ADDED_ROW_FIELDS = {"model", "reference", "change", "change_error_bound", "change_interval"}


def as_released(document):
    """The document without the fields that 0.2 did not write."""
    added = {"gates": ADDED_GATE_FIELDS, "metrics": ADDED_ROW_FIELDS, "worse": {"model"}}
    entries = {part: document[part] and [without(entry, added[part]) for entry in document[part]] for part in added}
    return without(document, ADDED_FIELDS) | entries


def without(entry, fields):
    return {name: entry[name] for name in entry if name not in fields}


def compared():
    table = tables.binary()
    table["old"] = np.where(table["g"] == "a", table["y"], table["s"])
    table["ts"] = np.datetime64("2027-01-30") + table["n"]
    table["ts"][:5] = np.datetime64("NaT")
    by = ["ts:day", "ts:month", "n:1", "n:1:3", "g,ts:week", "g"]
    gate = ["delta.roc_auc >= 0 by g", "tp > 5", "rows >= 1", "recall > 0.1 by g,n"]
    return evaluate(table, **tables.BINARY, baseline="old", by=by, gate=gate, min_rows=0)


def with_an_emptied_slice():
    table = tables.binary()
    table["s"][table["n"] == 1] = np.nan
    return evaluate(table, **tables.BINARY, weight="w", missing="drop", gate=["rows >= 5 by n"])


def per_query():
    return evaluate(tables.binary() | {"q": np.arange(400) // 4}, **tables.BINARY, query="q")


def of_many_classes():
    label, guess, group = np.random.default_rng(0).integers(0, [[1500], [1500], [100]], (3, 2000))
    table = {"y": label, "p": guess, "g": group}
    return evaluate(table, label="y", prediction="p", task="classification", by="g", metric=["recall", "accuracy"])


def of_two_outputs():
    table = tables.regression()
    return evaluate(table | {"y2": table["w"], "p2": table["w"] + 1}, label=["y", "y2"], prediction=["p", "p2"], by="g")


@pytest.fixture(scope="module", params=[compared, with_an_emptied_slice, per_query, of_many_classes, of_two_outputs])
def document(request):
    return json.loads(json.dumps(request.param().to_dict()))


def test_nothing_is_lost_on_the_way_back(document):
    again = to_document(from_document(document))
    assert json.dumps(as_released(again)) == json.dumps(as_released(document))
    assert to_document(from_document(again)) == again
    assert again["other_models"] == document["other_models"]


def test_what_a_released_result_does_not_say_is_inferred(document):
    whole = to_document(from_document(document))
    unrecorded = {"other_models": whole["other_models"]}
    assert to_document(from_document(as_released(whole) | unrecorded)) == whole


def test_every_view_has_the_same_rows(document):
    result = Result(from_document(document))
    rows = document["metrics"]
    assert list(to_lazy_document(result.content)["metrics"]) == rows
    table = result.to_arrow()
    assert table.to_pylist(maps_as_pydicts="strict") == [
        {name: row[name] for name in table.schema.names} for row in rows
    ]
    for row in rows[:: len(rows) // 40 + 1]:
        place = row["metric"], row["slice"], row["class"], row["output"]
        assert result.row(*place) == row
        assert repr(result.get(*place)) == repr(row["value"])


def test_a_stored_result_is_exported_as_it_was():
    stored = json.loads(STORED.read_bytes())
    assert json.dumps(as_released(to_document(from_document(stored)))) == json.dumps(stored)
    assert Result(stored).to_dict() == json.loads(STORED.read_bytes())


def test_a_result_whose_rows_a_program_has_filtered_still_opens():
    document = to_document(from_document(json.loads(STORED.read_bytes())))
    document["metrics"] = [row for row in document["metrics"] if row["metric"] == "log_loss"]
    assert to_document(from_document(document))["metrics"] == document["metrics"]


def test_several_models_and_a_metric_of_the_user_s_own_come_back():
    def measured(model, slicing, values):
        value = np.array(values)[:, None]
        return Measurement(model=model, slicing=slicing, metric="saved", value=value, error_bound=value * 0)

    saved = MetricInfo("saved", "higher", asked=True, prominence=99)
    rule = {"rule": "saved > 2", "slicing": 0, "metric": "saved", "operator": ">", "limit": 2.0}
    result = EvaluationResult(
        task="binary",
        labels=["y"],
        rows=9,
        min_rows=100,
        models=["a", "b"],
        metrics=[saved],
        slicings=[Slices((), [()], np.array([9])), Slices((Cut("ts", "day"),), [(None,)], np.array([9]))],
        measurements=[
            measured(model, slicing, [value]) for model, value in (("a", 1.0), ("b", 3.0)) for slicing in (0, 1)
        ],
        gates=[GateOutcome(**rule, model="b", checks=[GateCheck(0, "pass", value=3.0)])],
    )
    again = from_document(to_document(result))
    assert (again.metrics, again.gates, again.slicings[1].cuts) == ([saved], result.gates, (Cut("ts", "day"),))
    assert [again.measured(1, model)["saved"].value.item() for model in again.models] == [1, 3]
