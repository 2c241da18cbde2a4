"""The manual's examples run, and its links lead somewhere."""

import re

import matplotlib
import pytest
from click.testing import CliRunner

from daskeval.cli import cli
from tests.docs import api, reference
from tests.docs.examples import ROOT, commands, examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    matplotlib.use("agg")
    names = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
            continue
        for arguments, status in commands(code):
            done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            assert done.exit_code == status and done.stdout, f"{arguments}\n{done.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text("utf-8"))
    ):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_metric_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run: python -m tests.docs.reference"


def test_the_api_reference_is_current():
    assert api.PAGE.read_text("utf-8") == api.page(), "run: python -m tests.docs.api"
