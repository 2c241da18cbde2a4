"""Results that a release wrote must open in every later one. Never rewrite these files: a new schema gets a folder."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from daskeval import InputError, Result
from daskeval.cli import cli

FOLDER = Path(__file__).with_name("schema-1")
FIGURES = {
    "evaluate": ["roc", "pr", "scores", "calibration", "confusion", "slices", "deltas"],
    "cv": ["candidates", "validation", "learning"],
}
WORDS = {
    "evaluate": ["0.6969", "0.6454 to 0.7439", "-0.0502", "country=日本", "29.3%", "1 of 2 gates failed"],
    "cv": ["max_depth=3", "0.7936", "0.7430", "underfit", "overfit", "no other is within one"],
}


def stored(command):
    return json.loads((FOLDER / command / "result.json").read_bytes())


def test_an_evaluation_gives_its_values_and_verdict():
    result = Result(stored("evaluate"))
    assert result["roc_auc"] == pytest.approx(0.6969, abs=5e-5)
    assert result.row("roc_auc", {"country": "日本"})["delta_interval"] == pytest.approx([-0.2578, -0.1529], abs=5e-5)
    assert (result.row("best_f1")["threshold"], result.verdict, result.exit_status) == (0.3, "fail", 3)
    rows = stored("evaluate")["metrics"]
    assert result.to_arrow().select(list(rows[0])).to_pylist(maps_as_pydicts="strict") == rows


def test_slices_are_said_to_choose_their_own_thresholds():
    assert "best_f1: each line is at a threshold of its own" in repr(Result(stored("evaluate")))


def test_a_search_has_no_verdict_and_says_where_its_scores_are():
    result = Result(stored("cv"))
    assert (result.verdict, result.exit_status) == (None, 0)
    with pytest.raises(InputError, match="candidates"):
        result["roc_auc"]


@pytest.mark.parametrize(("command", "lines"), [("evaluate", 9), ("cv", 6)])
def test_a_result_is_shown_and_saved_whole(tmp_path, command, lines):
    result = Result(stored(command))
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for shown in (" ".join(repr(result).split()), page):
        assert [words for words in WORDS[command] if words not in shown] == []
    assert page.count("<svg") >= len(FIGURES[command]) and WORDS[command][0] in result._repr_html_()
    assert len(list(csv.DictReader(io.StringIO((tmp_path / "metrics.csv").read_text("utf-8-sig"))))) == lines
    assert json.loads((tmp_path / "result.json").read_bytes()) == stored(command)


@pytest.mark.filterwarnings("ignore:Glyph")  # no Japanese font need be installed
@pytest.mark.parametrize(("command", "kind"), [(command, kind) for command in FIGURES for kind in FIGURES[command]])
def test_every_figure_is_drawn(command, kind):
    assert Result(stored(command)).plot(kind, Figure().subplots()).has_data()


def test_history_lists_both_and_tells_them_apart(tmp_path):
    table = CliRunner().invoke(cli, ["history", str(FOLDER), "--page", str(tmp_path / "history.html")]).stdout
    assert [line.split()[:5] for line in table.splitlines()[3:5]] == [
        ["2027-01-02", "cv", "done", "600", "0.7936"],
        ["2027-01-02", "evaluate", "fail", "600", "0.6969"],
    ]
    page = (tmp_path / "history.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("0.7936", "0.6454 to 0.7439", "-0.0502"))


def test_a_failed_run_stays_in_the_history(tmp_path):
    shutil.copytree(FOLDER / "journal", tmp_path / "2027-01-02" / "_daskeval")
    shown = CliRunner().invoke(cli, ["history", str(tmp_path)]).stdout
    assert "run failed" in shown and "There are no files for 2027-01-02" in shown


@pytest.mark.parametrize(("given", "words"), [({"schema": 2}, "Upgrade"), ({}, "json.load"), ("out/", "json.load")])
def test_anything_else_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        Result(given)
