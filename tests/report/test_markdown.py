"""Markdown is checked as a parser of GitHub's dialect reads it."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from daskeval.report.markdown import as_markdown
from daskeval.report.text import printable
from tests.report import documents
from tests.report.documents import evaluation, gate, opened, row

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LIVE = re.compile(r"[@#$<>_*\[]|www\.|://|:\w+:|GH-\d")  # what GitHub may act on, outside code
NAMES = [
    "@octocat",
    "#12 GH-12",
    "www.example.com",
    ":tada:",
    "a|b \\| c",
    "`` x `",
    "[a](b)",
    "1. x",
    "- [ ] x",
    "~~a~~",
]


def inlines(markdown):
    return [token.children for token in PARSER.parse(markdown) if token.type == "inline"]


def texts(markdown):
    return ["".join(child.content for child in children) for children in inlines(markdown)]


def assert_inert(markdown):
    children = [child for children in inlines(markdown) for child in children]
    assert {child.type for child in children} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [child.content for child in children if child.type == "text" and LIVE.search(child.content)] == []
    html = [token.content.strip() for token in PARSER.parse(markdown) if token.type == "html_block"]
    assert html in ([], ["<details><summary>More tables</summary>", "</details>"])


@pytest.mark.parametrize("names", [documents.HOSTILE, NAMES])
def test_names_take_no_effect(names):
    assert_inert(as_markdown(opened(documents.hostile(names))))
    assert_inert(as_markdown(documents.search(names, names[0])))


@settings(max_examples=60, deadline=None)
@given(st.text("a1. |\\`*_<>=-+#@:()&;\n", min_size=1, max_size=12).filter(lambda name: name == name.strip()))
@example("1. a")
@example("a\\|b")
def test_a_name_reads_as_it_was_written(name):
    markdown = as_markdown(opened(documents.sliced([name]) | {"notes": [f"{name} it."]}))
    assert_inert(markdown)
    assert {printable(name), f"{printable(name)} it."} <= set(texts(markdown))


def test_the_verdict_comes_first(binary):
    title, verdict, *rest = texts(as_markdown(binary))
    assert (title, verdict) == (
        "Binary classification of y",
        "FAIL: The gate failed: roc_auc >= 0.7 by country (country=FR).",
    )
    assert rest.index("Gates") < rest.index("Against the baseline") < rest.index("By country")


def test_a_search_opens_with_its_choice(search):
    assert texts(as_markdown(search))[1] == f"Chosen: alpha={search['candidates'][search['best']]['params']['alpha']}"


def test_it_fits_a_comment_and_says_what_it_left_out():
    names = [f"{place}" + "猫|" * 60 for place in range(30)]
    rows = [row("roc_auc", 0.5), *(row("roc_auc", 0.5, {f"g{cut}": name}) for cut in range(60) for name in names)]
    gates = [gate(f"roc_auc > {limit} by g0", "fail", 0, {"g0": name}) for limit in range(60) for name in names]
    markdown = as_markdown(opened(evaluation(rows, gates=gates, notes=names)))
    assert len(markdown.encode()) < 65_536 and markdown.endswith("</details>\n")
    assert "FAIL:** 60 of 60 gates failed" in markdown and "There is no room for" in markdown
