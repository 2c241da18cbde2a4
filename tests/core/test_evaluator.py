"""The core on its own: `daskeval.Evaluator`."""

import inspect
import io
import json
import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from daskeval import Evaluator, InputError, evaluate
from tests import tables
from tests.tables import BINARY, MULTICLASS, REGRESSION, take, values


def predicted_classes(rows):
    table = tables.multiclass(rows)
    return table | {"p": np.where(table["p_ant"] > 0.3, "ant", table["y"])}


def pieces(table, size):
    return [take(table, slice(start, start + size)) for start in range(0, len(table["y"]), size)]


def fed(table, size=64, **options):
    evaluator = Evaluator(**options)
    for piece in pieces(table, size):
        evaluator.update(piece)
    return evaluator


@pytest.mark.parametrize(
    "make, options",
    [
        (tables.binary, BINARY | {"baseline": "w", "gate": "roc_auc > 0.6 by g"}),
        (tables.multiclass, MULTICLASS | {"where": "n > 0"}),
        (tables.regression, REGRESSION | {"metric": ["r2", "median_ae"]}),
        (predicted_classes, REGRESSION),
    ],
)
def test_any_way_of_feeding_gives_what_evaluate_does(make, options):
    table = make(900)
    options = options | {"by": ["g", "n:2"], "weight": "w", "unit": "w"}
    expected = evaluate(table, **options)
    shuffled = take(table, np.argsort(table["y"], kind="stable"))
    merged = Evaluator(**options)
    for third in pieces(shuffled, 300):
        merged.merge(Evaluator.from_bytes(fed(third, **options).to_bytes()))
    for evaluator in (fed(table, 3, **options), merged, pickle.loads(pickle.dumps(merged))):
        result = evaluator.result()
        assert values(result) == pytest.approx(values(expected)) and result.verdict == expected.verdict
        for row, other in zip(result.to_dict()["metrics"], expected.to_dict()["metrics"], strict=True):
            assert row["interval"] == pytest.approx(other["interval"])


def test_a_result_can_be_taken_at_any_time_and_merging_leaves_the_other_alone():
    table = tables.binary()
    first, second = (fed(half, **BINARY) for half in pieces(table, 200))
    before = values(second.result())
    assert first.result().to_dict()["rows"] == 200
    first.merge(second)
    first.update(table)
    assert first.result().to_dict()["rows"] == 800 and values(second.result()) == before


def test_the_arrays_may_be_reused():
    table, evaluator = tables.binary(), Evaluator(**BINARY)
    buffers = {"y": np.empty(100, np.int32), "s": np.empty(100)}
    for piece in pieces(table, 100):
        buffers["y"][:], buffers["s"][:] = piece["y"], piece["s"]
        evaluator.update(buffers)
    buffers["s"][:] = 0
    assert evaluator.result()["roc_auc"] == pytest.approx(roc_auc_score(table["y"], table["s"]))


def test_memory_stays_flat_and_the_bound_that_was_reached_holds():
    table, evaluator = tables.binary(300_000, decimals=15), Evaluator(**BINARY)
    held = []
    tracemalloc.start()
    for _ in range(60):
        evaluator.update(table)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[30:]) < 1.2 * max(held[:30]) < 100e6
    row = evaluator.result().row("roc_auc")
    assert 0 < row["error_bound"] < 5e-5
    assert abs(row["value"] - roc_auc_score(table["y"], table["s"])) <= row["error_bound"]


def test_an_arrow_reader_is_streamed():
    table = tables.binary()
    evaluator = Evaluator(**BINARY)
    evaluator.update(pa.table(table).to_reader(max_chunksize=50))
    assert values(evaluator.result()) == pytest.approx(values(evaluate(table, **BINARY)))


def test_empty_tables_and_evaluators_change_nothing():
    evaluator = Evaluator.from_bytes(Evaluator(**REGRESSION).to_bytes())
    evaluator.update({"y": np.empty(0), "p": np.empty(0)})
    with pytest.raises(InputError, match="no rows"):
        evaluator.result()
    evaluator.update({"y": [0.5, 1.0], "p": [1.5, 2.0]})
    evaluator.merge(Evaluator(**REGRESSION))
    assert evaluator.result()["mae"] == 1


@pytest.mark.parametrize(
    "options, good, bad, message",
    [
        (BINARY, {"y": [0, 1], "s": [0.1, 0.9]}, {"y": [1, 0], "s": [0.1, None]}, "missing='drop'"),
        (BINARY | {"positive": "a"}, {"y": ["a", "b"], "s": [0.1, 0.9]}, {"y": ["c"], "s": [0.1]}, "two labels"),
        (REGRESSION, {"y": [1, 2], "p": [1, 2]}, {"y": [1.5], "p": [2.5]}, "task='regression'"),
        (REGRESSION, {"y": ["1", "2"], "p": ["1", "2"]}, {"y": ["NA"], "p": ["1"]}, "'NA'.*null"),
        (REGRESSION, {"y": [0.5, 2], "p": [1, 2]}, {"y": [1e200, 0], "p": [2.5, 0]}, "overflow"),
        (BINARY | {"weight": "w"}, {"y": [1], "s": [0.1], "w": [1]}, {"y": [1], "s": [0.1], "w": [1e200]}, "largest"),
        (BINARY | {"by": "s"}, {"y": [0, 1], "s": [0.1, 0.9]}, {"y": [1, 0], "s": [0.2, 0.3]}, "over 3 slices"),
    ],
)
def test_a_table_that_is_refused_leaves_no_trace(monkeypatch, options, good, bad, message):
    monkeypatch.setattr("daskeval.validation.MAX_SLICES", 3)
    evaluator = fed(good, **options)
    before = values(evaluator.result())
    with pytest.raises(InputError, match=message):
        evaluator.update(bad)
    assert values(evaluator.result()) == before


def test_many_whole_numbers_are_questioned_at_the_first_table():
    with pytest.raises(InputError, match="task='classification'"):
        Evaluator(**REGRESSION).update({"y": np.arange(50), "p": np.arange(50)})


@pytest.mark.parametrize("option", [{"exact": True}, {"query": "q"}, {"workers": 2}, {"output": "out"}])
def test_what_takes_files_or_a_second_look_is_refused_by_name(option):
    with pytest.raises(InputError, match=f"no {next(iter(option))}="):
        Evaluator(**BINARY, **option)


def test_the_keywords_are_those_of_evaluate():
    ours, theirs = inspect.signature(Evaluator).parameters, inspect.signature(evaluate).parameters
    unlike = [name for name, parameter in ours.items() if theirs[name] != parameter]
    assert len(ours) > 20 and unlike == ["missing"]  # whose "unretrieved" needs a query


def test_unlike_evaluators_do_not_merge():
    with pytest.raises(InputError, match="differ in 'by'"):
        Evaluator(**BINARY).merge(Evaluator(**BINARY, by="g"))
    with pytest.raises(InputError, match="same task="):
        fed({"y": [1], "p": [1]}, **REGRESSION).merge(fed({"y": [1.5], "p": [1]}, **REGRESSION))


def test_intervals_that_would_take_another_pass_are_left_out(miniature, monkeypatch):
    monkeypatch.setattr("daskeval.core.slots._BUCKET_CELLS", 1 << 10)
    result = fed(tables.binary(2000), 500, **BINARY, intervals=True).result()
    assert result.row("roc_auc")["interval"] is None and result.row("log_loss")["interval"]
    assert "second pass" in result.to_dict()["notes"][0]


def test_a_bound_that_another_pass_would_narrow_gets_a_note(miniature):
    result = fed(tables.binary(2000, decimals=9), 500, **BINARY).result()
    assert result.row("roc_auc")["error_bound"] > 5e-5 and "wider than usual" in result.to_dict()["notes"][0]


def test_other_bytes_are_refused():
    data = fed(tables.binary(), **BINARY).to_bytes()
    damaged = bytearray(data)
    damaged[len(data) // 2] ^= 1
    for wrong in (b"", data[:-30], bytes(damaged), pickle.dumps({})):
        with pytest.raises(InputError, match="damaged"):
            Evaluator.from_bytes(wrong)
    np.savez(later := io.BytesIO(), header=np.frombuffer(json.dumps({"format": 99}).encode(), np.uint8))
    with pytest.raises(InputError, match="format 99"):
        Evaluator.from_bytes(later.getvalue())
