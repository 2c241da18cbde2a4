import re
from datetime import date, timedelta
from html.parser import HTMLParser

import pytest

from daskeval.report.figures.chart import Axis, fitted_axis
from daskeval.report.page import history_page, notebook_html, report_page
from daskeval.report.page.ticks import ticks_of
from tests.report import documents
from tests.report.documents import gate, opened, row

LIMIT = 5_000_000


def page_of(document):
    return report_page(opened(document))


def size(page):
    return len(page.encode())


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, dict(attributes)))
    parser.feed(page)
    return found


def test_100_000_slices_show_the_worst_and_say_so():
    page = page_of(documents.sliced([f"s{place}" for place in range(100_000)], metrics=["roc_auc"]))
    assert size(page) < LIMIT
    assert "The worst 5,000 of 100,000 slices" in page and ">s99999<" in page and ">s0<" not in page


def test_20_000_classes_show_the_worst_confusions():
    page = page_of(documents.many_classes([f"c{place}" for place in range(20_000)]))
    assert size(page) < LIMIT
    assert "20 most confused of 20,000 classes" in page and "c19999 predicted as c0: 20,000" in page
    assert "for the 20 largest of 20,000" in page


def test_megabyte_names_are_cut():
    names = [mark * 1_000_000 for mark in ('"', "&", "\x00", "😀", "\u0301")]
    assert size(page_of(documents.hostile(names))) < 500_000
    assert size(page_of(documents.search(names, names[0]))) < 500_000


def test_thousands_of_candidates():
    page = page_of(documents.search([place / 7 for place in range(8000)]))
    assert size(page) < LIMIT and "The best 5,000 of 8,000 candidates" in page


def test_everything_large_at_once():
    names = [f"{place}" + "&" * 200 for place in range(2000)]
    document = documents.many_classes(names)
    compared = {"interval": [0.1, 0.9], "baseline": 0.4, "delta": 0.1, "delta_interval": [0.05, 0.2]}
    metrics = ["roc_auc", *(f"m{place}" for place in range(14))]
    document["metrics"] += [row(metric, 0.5, **compared) for metric in metrics]
    for column in range(20):
        document["metrics"] += [row(m, 0.5, {f"g{column}": name}, **compared) for name in names[:200] for m in metrics]
    document["gates"] = [gate(f"m0 > {n} by {names[n]}", "fail", 0, {"g": g}) for n in range(60) for g in names[:20]]
    zigzag = {"fpr": [place / 1500 for place in range(1500)], "tpr": [place % 7 / 7.1 for place in range(1500)]}
    zigzag |= {"recall": zigzag["fpr"], "precision": zigzag["tpr"], "threshold": zigzag["fpr"]}
    document["curves"] = [
        {"kind": kind, "model": model, "class": name} | zigzag
        for kind in ("roc", "pr")
        for model in ("candidate", "baseline")
        for name in names[:20]
    ]
    page = page_of(document | {"worse": [], "notes": names, "inputs": names})
    assert size(page) < LIMIT
    assert "The first 12 of 20 slicings" in page and "The first 40 of 60 gates" in page


def test_years_of_history():
    page = history_page(documents.history(3000), {})
    assert size(page) < LIMIT and "The latest 1,000 runs are drawn" in page
    assert "No runs." in history_page({"schema": 1, "runs": []}, {})


@pytest.mark.parametrize("document", [documents.hostile(), documents.search(documents.HOSTILE, documents.HOSTILE[0])])
def test_a_notebook_gets_no_script_and_no_markup_from_the_user(document):
    fragment = notebook_html(opened(document))
    found = tags(fragment)
    assert not {"script", "img", "html", "input"} & {name for name, _ in found}
    assert not any({"id", "onerror", "hidden"} & set(attributes) for _, attributes in found)
    assert "&lt;b id=x&gt;猫" in fragment and "mathjax_ignore" in found[0][1]["class"]


def test_a_notebook_s_own_styles_are_left_alone():
    styles = re.search("<style>(.*)</style>", notebook_html(opened(documents.hostile())), re.DOTALL)[1]
    selectors = re.findall(r"^ *(\S.*?) \{", styles, re.MULTILINE)
    assert len(selectors) > 20 and all(selector.startswith((".daskeval", "@media")) for selector in selectors)


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (Axis("", -0.02, 1.02), ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        (Axis("", 0, 2.1e6), ["0", "500k", "1M", "1.5M", "2M"]),
        (Axis("", 0.800005, 0.800045), ["0.80001", "0.80002", "0.80003", "0.80004"]),
        (fitted_axis("", [0.001, 10], log_from=50), ["0.001", "0.01", "0.1", "1", "10"]),
        (fitted_axis("", [0, None]), ["-0.4", "-0.2", "0", "0.2", "0.4"]),
    ],
)
def test_ticks_are_round_and_distinct(axis, labels):
    assert [label for _, label in ticks_of(axis)] == labels


def test_dense_trends_stop_at_their_share_of_the_page():
    days = [str(date(2025, 1, 1) + timedelta(day)) for day in range(990)]
    rows = [row("roc_auc", 0.5, {f"day{column}": day}, interval=[0.4, 0.6]) for column in range(5) for day in days]
    page = page_of(documents.evaluation([row("roc_auc", 0.5), *rows]))
    assert "Only the first 3 are drawn" in page and page.count('class="spot"') == 3 * len(days)
