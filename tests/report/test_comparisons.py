"""Several models, the reference and weak slices, in every form of output."""

import csv
import io
import json
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import brier_score_loss, roc_auc_score

import daskeval
from daskeval import Result
from daskeval.report.conclusions import conclusions
from daskeval.report.outline import EvaluationOutline
from daskeval.report.page import report_page
from daskeval.results import FoundSlice
from tests import tables
from tests.report.test_terminal import line_of, prose


def said(result):
    return " ".join(conclusions(EvaluationOutline(result.content)))


def every_form(result):
    page = re.sub("<[^>]*>", " ", report_page(result.content)).replace("&lt;", "<").replace("&gt;", ">")
    return [prose(repr(result)), prose(result.to_markdown().replace("`", "")), prose(page)]


def drawn(result, kind):
    ax = result.plot(kind, Figure().subplots())
    return {line.get_label(): line.get_data() for line in ax.lines}


def test_the_leaderboard_names_the_best_its_ties_and_each_verdict(contest):
    best, *_, last = contest.to_dict()["leaderboard"]
    for text in every_form(contest):
        assert f"has the best roc_auc, {best['value']:.4f}, but" in text and "are tied with it" in text
        assert "The gate failed: brier <= 0.22 by country (new in country=FR)" in text
    board = repr(contest).split("Leaderboard\n")[1]
    assert line_of(board, best["model"]).count("best") == 1 and "tied" in line_of(board, "twin_") + line_of(
        board, "old"
    )
    assert line_of(board, "new")[:4] == ["new", "behind", "fail", f"{last['value']:.4f}"]


def test_each_model_has_its_own_values_in_the_slices(contest, clicks):
    rows = clicks["country"] == "FR"
    own = brier_score_loss(clicks["y"][rows], clicks["new"][rows])
    twin = contest.get("brier", {"country": "FR"}, model="twin_a")
    line = line_of(repr(contest).split("By country\n")[1], "FR")
    assert line[:6] == ["FR", "fail:", "new", f"{rows.sum():,}", f"{own:.4f}", f"{twin:.4f}"]
    assert drawn(contest, "slices")["twin_a"][0][1] == twin and drawn(contest, "slices")["Limit"][0][0] == 0.22


def test_all_models_curves_share_a_figure(contest, clicks):
    curves = drawn(contest, "roc")
    names = [label.partition(",")[0] for label in curves if "AUC" in label]
    assert names == ["new", "twin_a", "twin_b", "old (baseline)"]
    assert f"old (baseline), AUC {roc_auc_score(clicks['y'], clicks['old']):.4f}" in curves
    assert set(names) < set(drawn(contest, "calibration"))


def test_several_multiclass_models_share_a_figure_for_each_class():
    table = tables.multiclass()
    table |= {f"q_{name}": table[f"p_{name}"][::-1] for name in tables.CLASSES}
    curves = drawn(daskeval.evaluate(table, **tables.MULTICLASS, model="q_*"), "roc:cat")
    for model in "pq":
        assert f"{model}_*, AUC {roc_auc_score(table['y'] == 'cat', table[f'{model}_cat']):.4f}" in curves


def test_of_many_models_the_first_and_the_best_are_shown(weeks):
    table = weeks | {f"m{place}": weeks["y"] + 0.1 * (30 - place) for place in range(30)}
    text = repr(daskeval.evaluate(table, label="y", prediction="new", model="m*", metric="mae"))
    assert "have 10 of 31 models" in prose(text) and "The best 24 of 31 models" in prose(text)
    assert line_of(text, "metric")[1:3] == ["new", "m21"]


def test_a_change_is_explained_in_a_sentence_whose_parts_add_up(changed):
    row = changed.row("mae")
    parts = {tuple(each["slice"].values()): each for each in changed.to_dict()["explanation"]}
    low, high = row["change_interval"]
    for text in every_form(changed):
        assert f"mae rose {row['change']:.4f} (95% interval {low:+.4f} to {high:+.4f})" in text
        assert f"{parts['BR',]['within']:.4f} within country=BR" in text
        assert f"{parts['android',]['mix']:.4f} because traffic moved to device=android" in text
    for account in said(changed).split(": ")[1:]:
        amounts = map(float, re.findall(r"(-?\d\.\d+) (?:within|because|elsewhere)", account))
        assert sum(amounts) == pytest.approx(row["change"], rel=0.011)
    assert line_of(repr(changed), "country=")[:2] == ["country=BR", f"{parts['BR',]['within']:+.4f}"]
    assert drawn(changed, "explanation:device")["From its share"][0][0] == parts["android",]["mix"]
    assert drawn(changed, "changes")["Worse"][0][0] == changed.row("mae", {"country": "BR"})["change"]


def test_noise_is_not_explained(weeks):
    options = {"reference": "week = 1", "by": "country", "metric": "mae", "where": "device = desktop"}
    text = said(daskeval.evaluate(weeks, label="y", prediction="twin_a", **options))
    assert text.endswith("which noise could explain.") and "within" not in text


def test_a_relative_limit_is_shown_as_a_percentage(changed):
    row = changed.row("mae")
    assert line_of(repr(changed), "change.mae")[3:5] == ["fail", f"{row['change'] / row['reference']:+.1%}"]


def test_the_sheet_has_the_change(changed):
    first = next(csv.DictReader(io.StringIO(changed.files()["metrics.csv"].decode())))
    row = changed.row("mae")
    names = "reference", "change", "change_interval_low", "change_interval_high"
    assert [float(first[name]) for name in names] == [row["reference"], row["change"], *row["change_interval"]]


def test_weak_slices_and_their_absence(binary):
    where = "country = 'FR' AND age >= 60"
    weak = FoundSlice(
        where=where,
        rows=1234,
        metric="log_loss",
        value=0.9,
        expected=0.5,
        compared_with="baseline",
        interval=(0.3, 0.5),
    )
    result = Result(binary.replace(found=[weak]))
    for text in every_form(result):
        assert (
            f"weak where {where}: log_loss is 0.9000 in 1,234 rows, against 0.5000 expected from the baseline" in text
        )
    assert "+0.4000" in line_of(repr(result).split("Weak slices\n")[1], "country")
    assert drawn(result, "found")["Expected"][0].tolist() == [0.5]
    assert "no weak slice" in said(Result(binary.replace(found=[]))) and "weak" not in said(Result(binary))


def test_bias_is_put_in_words_for_each_output(regression, weeks):
    assert re.fullmatch(
        r".* over-predicts a by [45]\.\d+ .* under-predicts b by [45]\.\d+ .*", said(Result(regression))
    )
    centred = weeks["new"] - np.mean(weeks["new"] - weeks["y"])
    assert said(daskeval.evaluate(weeks | {"p": centred}, label="y", prediction="p")) == ""


@pytest.mark.parametrize("name", ["contest", "changed"])
def test_a_stored_result_shows_the_same(request, name):
    result = request.getfixturevalue(name)
    assert every_form(Result(json.loads(json.dumps(result.to_dict())))) == every_form(result)


@pytest.mark.parametrize("models", [{}, {"prediction": "new", "model": "twin_*", "baseline": "old"}])
def test_a_formula_has_its_definition_and_direction_without_a_label(weeks, models):
    metric = ["size = avg(abs(y))", *(["miss = avg(abs(model.prediction - y))"] if models else [])][::-1]
    table = weeks | {"g": np.arange(6000) % 30}
    better = {text.split()[0]: "lower" for text in metric}
    result = daskeval.evaluate(table, metric=metric, better=better, by="g", reference="week = 1", **models)
    for text in every_form(result):
        assert "size = avg(abs(y))" in text and "(none)" not in text
    name = metric[0].split()[0]
    rows = [row for row in result.to_dict()["metrics"] if row["metric"] == name and row["slice"]]
    worst = max(rows, key=lambda row: row["value"])["slice"]["g"]
    assert repr(result).split("By g\n")[1].splitlines()[2].split()[0] == worst
