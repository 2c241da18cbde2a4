import io
import subprocess
import sys

import numpy as np
import pytest
from rich.cells import cell_len

import daskeval
from daskeval.report.terminal import as_text, print_catalogue, print_history, print_result
from daskeval.results import MetricInfo
from tests.report import documents
from tests.report.documents import evaluation, gate, opened, row


def printed(write, subject):
    file = io.StringIO()
    write(subject, file)
    return file.getvalue()


def shown(document, columns=80):
    return as_text(opened(document), columns)


def line_of(text, start):
    return next(line for line in text.splitlines() if line.startswith(start)).split()


def prose(text):
    return " ".join(text.split())


@pytest.mark.parametrize("columns", [40, 80, 200])
@pytest.mark.parametrize(
    "document",
    [documents.hostile(), documents.hostile(["猫" * 5000, "x" * 5000]), documents.search(["y" * 900, "猫" * 900])],
)
def test_every_line_fits_and_none_controls_the_terminal(document, columns):
    lines = shown(document, columns).split("\n")
    assert max(map(cell_len, lines)) <= columns
    assert all(line.isprintable() for line in lines)


def test_markup_is_shown_as_written():
    assert "[bold red]rich[/]" in shown(documents.hostile())


def test_wide_characters_line_up():
    lines = shown(documents.sliced(["北京市", "Berlin", "서울"])).split("By g\n")[1].splitlines()
    assert len(lines) == 5 and len(set(map(cell_len, lines))) == 1


def test_a_long_list_shows_the_worst_and_says_where_the_rest_is():
    text = shown(documents.sliced([f"s{place}" for place in range(500)]))
    assert [line.split()[0] for line in text.splitlines() if line[:2] == "s4"] == [f"s{499 - n}" for n in range(10)]
    assert "The worst 10 of 500 slices by roc_auc. --format json" in text


def test_worst_follows_the_direction_and_passes_over_tiny_slices():
    document = documents.sliced([f"s{place}" for place in range(30)], metrics=["log_loss"])
    document["metrics"][1]["rows"] = 3
    text = shown(document)
    assert text.split("By g\n")[1].splitlines()[2].startswith("s1 ")
    assert "under 100 rows come last" in prose(text)


def test_many_classes_show_the_worst_confusions_and_classes():
    text = shown(documents.many_classes([f"c{place}" for place in range(1500)]))
    confusions, classes = text.split("Worst confusions\n")[1].split("By class\n")
    assert confusions.splitlines()[2].split() == ["c1499", "c0", "1,500", "93.8%"]
    assert classes.splitlines()[2].split() == ["c1499", "1,600", "0.0625"]


def test_what_qualifies_a_value_is_shown():
    rows = [
        row("roc_auc", 0.93, error_bound=2.01e-6, interval=[0.9, 0.95]),
        row("recall", None, note="no row is positive"),
        row("best_f1", 0.7, threshold=0.123456789012),
        row("gauc", 0.6, queries=40, skipped=2, note="2 skipped"),
    ]
    text = shown(evaluation(rows, largest_class_share=0.9, dropped=7, files_read=1, notes=["Mind the gap"]))
    assert line_of(text, "roc_auc") == ["roc_auc", "0.9300", "0.9000", "to", "0.9500"]
    assert "best_f1: at threshold 0.123456789012." in text
    for words in (
        "at most 2.1e-06",
        "recall: no row is positive.",
        "90.0%",
        "Mind the gap",
        "gauc: over 40 queries; 2 skipped.",
    ):
        assert words in prose(text)
    assert "(1 from the cache), 7 more dropped" in prose(text)


@pytest.mark.parametrize(
    ("metric", "interval", "bound", "last_word"),
    [
        ("roc_auc", [0.01, 0.03], 0, "better"),
        ("log_loss", [0.01, 0.03], 0, "worse"),
        ("log_loss", [-0.03, -0.01], 0, "better"),
        ("roc_auc", [-0.01, 0.03], 0, "+0.0300"),
        ("roc_auc", [0.01, 0.03], 0.02, "+0.0300"),
    ],
)
def test_a_difference_is_called_only_beyond_noise_and_binning(metric, interval, bound, last_word):
    compared = row(metric, 0.5, baseline=0.48, delta=0.02, delta_interval=interval, delta_error_bound=bound)
    assert line_of(shown(evaluation([compared])).split("Against")[1], metric)[-1] == last_word


def test_failing_slices_come_first_and_the_verdict_last():
    rule = "roc_auc >= 0.7 by g"
    gates = [gate("log_loss <= 1", "pass", 0.3), gate(rule, "inconclusive", 0.7, {"g": "close"})]
    gates += [gate(rule, "pass", 0.9, {"g": "fine"})]
    gates += [gate(rule, "fail", 0.6 - place / 100, {"g": f"bad{place}"}) for place in range(15)]
    text = shown(evaluation([row("roc_auc", 0.8)], gates=gates, verdict="fail"))
    assert line_of(text, "  g=")[:3] == ["g=bad14", "fail", "0.4600"]
    assert "17 tested, 15 fail, 1 inconclusive, 1 pass. The worst 10" in prose(text)
    assert text.splitlines()[-1] == f"FAIL: 1 of 2 gates failed: {rule} (g=bad14; g=bad13; and 13 more)."


def test_a_search_shows_its_choice_its_failures_and_its_warnings():
    text = shown(documents.search(list(range(100))))
    assert line_of(text, "alpha=")[:5] == ["alpha=50", "*", "1.0000", "0.1000", "0.6000"]
    assert line_of(text, "mse")[-1] == "1.2500"
    for words in ("best 10 of 100", "ValueError: bad 0", "Regularise less.", "3 times", "Chosen: ridge__alpha=50"):
        assert words in prose(text)


def test_history_shows_failed_runs():
    text = printed(print_history, documents.history(100))
    assert "The latest 60 of 100 runs" in text and line_of(text, "2027-04-10")[1:] == ["fail", "1,099", "0.7010"]
    assert "run failed" in printed(print_history, documents.history(3))


def test_the_catalogue_wraps_its_definitions():
    entry = {"name": "mse", "task": "regression", "direction": "lower", "default": True, "definition": "word " * 40}
    text = printed(print_catalogue, [entry])
    assert line_of(text, "mse")[:3] == ["mse", "*", "lower"]
    assert text.count("word") == 40 and max(map(len, text.splitlines())) <= 80


def test_a_terminal_that_lacks_a_character_gets_its_code():
    file = io.TextIOWrapper(io.BytesIO(), "ascii")
    print_result(opened(documents.sliced(["猫"])), file)
    file.seek(0)
    assert r"\u732b" in file.read()


def test_colour_is_only_for_terminals(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    for no_colour, expected in (("", True), ("1", False)):
        monkeypatch.setenv("NO_COLOR", no_colour)
        print_result(opened(documents.hostile()), file := Terminal())
        assert ("\x1b[31mFAIL" in file.getvalue()) is expected
    assert "\x1b" not in printed(print_result, opened(documents.hostile()))


def test_nothing_heavy_is_imported():
    code = "import sys, daskeval.report.terminal, daskeval.report.page, daskeval.report.sheets; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "matplotlib", "pyarrow", "numba"} & set(loaded)


def test_periods_of_one_column_have_a_table_each():
    document = documents.sliced(["2027-01-30", "2027-01-31", None, "2027-01", None], column="ts")
    text = shown(document | {"options": {"by": ["ts:day", "ts:month"]}})
    days, months = text.split("By ts:day\n")[1].split("\nBy ts:month\n")
    assert [line.split()[0] for line in days.splitlines()[2:]] == ["2027-01-30", "2027-01-31", "(missing)"]
    assert [line.split()[0] for line in months.splitlines()[2:]] == ["2027-01", "(missing)"]


def test_slices_are_ranked_by_a_metric_that_they_have():
    document = documents.sliced(list(map(str, range(30))))
    for each in document["metrics"][2::2]:
        each["value"] = None
    assert "of 30 slices by log_loss" in shown(document)


def test_a_gate_on_each_class_names_the_class():
    gates = [gate("recall >= 0.5", "fail", 0.2) | {"class": "cat"}]
    text = shown(evaluation([row("accuracy", 0.8)], gates=gates, verdict="fail"))
    assert line_of(text, "  class") == ["class", "cat", "fail", "0.2000", "0.1900", "to", "0.2100", "500"]


def test_ranges_of_one_column_have_a_table_each(clicks):
    table = clicks | {"age": np.arange(3000) % 90}
    text = repr(daskeval.evaluate(table, label="y", score="new", by=["age:18", "age:18:60"]))
    _, two, three = text.split("By age\n")
    assert line_of(two, ">=18")[1] == "2,388" and line_of(three, ">=60")[1] == "990"


def test_a_metric_is_shown_by_what_the_result_says_of_it_and_not_by_its_name():
    result = opened(documents.sliced([f"s{place}" for place in range(30)], metrics=["roc_auc", "caught"]))
    own = [MetricInfo("roc_auc", "higher"), MetricInfo("caught", "lower", is_count=True, prominence=1)]
    text = as_text(result.replace(metrics=own))
    assert "The worst 10 of 30 slices by caught" in text
    assert line_of(text, "s0")[:3] == ["s0", "1,000", "0.90"]


@pytest.mark.parametrize(
    ("shuffled", "words"), [(True, "kfold, shuffled"), (False, "kfold, not shuffled"), (None, "kfold")]
)
def test_a_search_says_whether_its_rows_were_shuffled(shuffled, words):
    assert f"2 folds ({words})" in prose(shown(documents.search([1, 2, 3]) | {"shuffled": shuffled}))


def test_a_metric_with_a_best_value_is_judged_by_its_distance_from_it():
    ratios = [1 + (-1) ** place * place / 100 for place in range(30)]
    rows = [row("ratio", 0.8, baseline=0.95, delta=-0.15, delta_interval=[-0.2, -0.1], distance_interval=[0.1, 0.2])]
    rows += [row("ratio", ratio, {"g": f"s{place}"}) for place, ratio in enumerate(ratios)]
    text = as_text(opened(evaluation(rows)).replace(metrics=[MetricInfo("ratio", best=1.0)]))
    assert line_of(text.split("Against")[1], "ratio")[-1] == "worse"
    assert [line.split()[0] for line in text.split("By g\n")[1].splitlines()[2:5]] == ["s29", "s28", "s27"]


def test_small_slices_that_were_tested_together_have_a_line():
    pooled = gate("roc_auc >= 0.7 by g", "fail", 0.5) | {"pooled": True, "small_slices": 40, "small_slice_rows": 321}
    text = shown(evaluation([row("roc_auc", 0.8)], gates=[pooled]))
    assert " ".join(line_of(text, "  40")) == "40 small slices together fail 0.5000 0.4900 to 0.5100 321"


def test_each_class_has_its_auc(multiclass):
    areas = multiclass.overview.class_auc
    table = as_text(multiclass).split("By class\n")[1]
    column = line_of(table, "class").index("roc_auc")
    assert [line_of(table, name)[column] for name in areas.classes] == [f"{area:.4f}" for area in areas.value]


def test_a_long_result_also_opens_with_its_conclusion(contest):
    lines = repr(contest).splitlines()
    assert lines[3] == lines[-1] and lines[3].startswith("FAIL")


def test_slices_that_missed_a_gate_come_before_worse_ones():
    document = documents.sliced([f"s{place}" for place in range(30)])
    missed = gate("log_loss <= 0.1 by g", "fail", 0.5, {"g": "s20"}) | {"rows": 1000}
    table = shown(document | {"gates": [missed]}).split("By g\n")[1].splitlines()
    assert table[0].split()[:4] == ["g", "gates", "rows", "log_loss"]
    assert [line.split()[:2] for line in table[2:4]] == [["s20", "fail"], ["s0", "1,000"]]
