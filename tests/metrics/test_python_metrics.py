"""Metrics that are given as Python functions."""

import numpy as np
import pytest

from daskeval import Evaluator, InputError, Metric, evaluate
from daskeval.scheduling.run import run_job
from tests import tables
from tests.tables import BINARY, write


def mean(sums):
    return sums["x"] / sums["weight"]


def gap(power):
    return Metric("gap", lambda rows: {"x": abs(rows["label"] - rows["score"]) ** power}, mean, better="lower")


def test_it_is_the_equal_of_a_formula():
    table = tables.binary()
    table["old"] = table["s"] ** 2
    options = BINARY | {
        "baseline": "old",
        "weight": "w",
        "by": "g",
        "reference": "n = 0",
        "gate": "delta.gap <= 0 by g",
    }
    ours = evaluate(table, **options, metric=gap(3)).to_dict()
    formula = evaluate(table, **options, metric="gap = avg(pow(abs(y - model.score), 3))", better="gap=lower").to_dict()
    assert ours["directions"] == formula["directions"] and ours["options"]["metric"] == ["gap"]
    for part in "metrics", "gates", "explanation":
        for field in "value", "delta", "change", "interval", "delta_interval", "verdict", "mix":
            assert [row.get(field) for row in ours[part]] == [pytest.approx(row.get(field)) for row in formula[part]]


def test_it_reads_columns_of_any_type_and_class_names():
    table = {"y": list("abca"), "p": list("abbc"), "tier": ["gold", "tin", "gold", "gold"], "n": np.int8([100] * 4)}

    def terms(rows):
        return {"x": (rows["label"] != rows["prediction"]) * (rows["tier"] == "gold") * rows["n"] * rows["n"]}

    cost = Metric("cost", terms, lambda sums: sums["x"], columns=["tier", "n"])
    for others in [], ["accuracy"]:
        assert evaluate(table, label="y", prediction="p", metric=[cost, *others])["cost"] == 20_000


def test_the_cache_tells_two_lambdas_apart(tmp_path):
    table = tables.binary()
    write(tmp_path / "in", table)
    for power, files_read in (1, 1), (2, 1), (1, 0):
        result = evaluate(tmp_path / "in", **BINARY, metric=gap(power), cache=tmp_path / "cache")
        assert result["gap"] == pytest.approx((abs(table["y"] - table["s"]) ** power).mean())
        assert result.to_dict()["files_read"] == files_read


def test_a_job_imports_it_from_its_own_folder(tmp_path):
    write(tmp_path / "in", table := tables.binary())
    (tmp_path / "team_metrics.py").write_text(
        "import daskeval\ntotal = daskeval.Metric('total', lambda rows: {'x': rows['score']}, lambda sums: sums['x'])"
    )
    job = '[evaluate]\npaths = "in"\nscore = "s"\nmetric = ["team_metrics.total", "top = max(s)"]\nbetter = {total = 5}'
    (tmp_path / "job.toml").write_text(job)
    result = run_job(str(tmp_path / "job.toml"), None, None, {})
    assert (result["total"], result["top"]) == pytest.approx((table["s"].sum(), table["s"].max()))


def test_saved_bytes_hold_no_code():
    table = tables.binary()
    evaluator = Evaluator(**BINARY, metric=gap(2))
    evaluator.update(table)
    with pytest.raises(InputError, match="Give 'gap' again"):
        Evaluator.from_bytes(evaluator.to_bytes())
    evaluator.merge(Evaluator.from_bytes(evaluator.to_bytes(), [gap(2)]))
    assert evaluator.result().to_dict()["rows"] == 800
    assert evaluator.result()["gap"] == pytest.approx(((table["y"] - table["s"]) ** 2).mean())


def test_a_term_that_is_nan_leaves_the_value_undefined():
    metric = Metric("m", lambda rows: {"x": rows["label"] / rows["label"]}, mean)
    assert evaluate(tables.binary(), **BINARY, metric=metric)["m"] is None


@pytest.mark.parametrize(
    "terms, finish, message",
    [
        (lambda rows: {"x": rows["score"] - rows["score"].mean()}, mean, "depends on other rows"),
        (lambda rows: {"x": rows["score"].sum()}, mean, "one number for each row"),
        (lambda rows: rows["score"], mean, "must return a dict"),
        (lambda rows: {"z": rows["score"]}, mean, "has no such term"),
        (lambda rows: {"x": rows["w"]}, mean, "Name any other in the metric's columns"),
        (lambda rows: {"x": rows["score"]}, lambda sums: float(sums["x"]), "finish function of the metric 'm' failed"),
        (lambda rows: {"x": rows["score"]}, lambda sums: sum(sums.values()), "must read its sums by name"),
    ],
)
def test_refusals(terms, finish, message):
    with pytest.raises(InputError, match=message):
        evaluate(tables.binary(), **BINARY, metric=Metric("m", terms, finish))
