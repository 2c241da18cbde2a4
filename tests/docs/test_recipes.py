"""The recipes give what pandas does."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from daskeval.cli import cli
from tests.docs.examples import ROOT, commands, examples


@pytest.fixture
def recipe(checkout, monkeypatch):
    """Runs the recipe that reads a table, and gives that table with the result."""
    monkeypatch.chdir(checkout)

    def run(name):
        (code,) = (code for _, code in examples(ROOT / "docs" / "recipes.md") if f"evaluate demo/{name}" in code)
        ((arguments, _),) = commands(code)
        result = json.loads(CliRunner().invoke(cli, [*arguments, "--format", "json"]).stdout)
        return pd.read_parquet(f"demo/{name}"), result

    return run


def overall(result):
    return {row["metric"]: row["value"] for row in result["metrics"] if not row["slice"]}


def test_money_saved(recipe):
    rows, result = recipe("payments")
    chosen = next(entry for entry in result["leaderboard"] if entry["verdict"] == "pass")
    flagged = [rows[rows.p_fraud >= threshold] for threshold in (0.05, 0.1, 0.2, 0.4)]
    affordable = [(own.amount * own.fraud - 5).sum() for own in flagged if len(own) <= 0.04 * len(rows)]
    assert chosen["value"] == pytest.approx(max(affordable)) and result["leaderboard"][0]["verdict"] == "fail"


def test_forecasts(recipe):
    rows, result = recipe("forecasts")
    rows = rows.merge(pd.read_parquet("demo/series"))
    error = rows.forecast - rows.units
    want = {"relative_bias": error.sum() / rows.units.sum(), "mase": (error.abs() / rows.naive_mae).mean()}
    assert overall(result) == pytest.approx(want | {"covered": rows.units.between(rows.q10, rows.q90).mean()})


def test_pass_rates(recipe):
    rows, result = recipe("answers")
    assert overall(result) == pytest.approx({"pass_rate": rows.passed.mean()})
    assert [entry["slice"] for entry in result["worse"]] == [{"task": "translation"}]


def test_selection_rates(recipe):
    rows, result = recipe("applicants")
    rates = (rows.p_repay >= 0.7).groupby(rows.age_group).mean()
    found = {gate["slice"]["age_group"]: (gate["value"] + 1, gate["verdict"]) for gate in result["gates"]}
    ratios = rates / rates["30-59"]
    assert found == {"18-29": (pytest.approx(ratios["18-29"]), "fail"), "60+": (pytest.approx(ratios["60+"]), "pass")}
