"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from daskeval.cli import cli
from tests.docs import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Those on the sample data. The others are about clusters and buckets that only a reader has."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, code) for kind, code in blocks if re.search(r"""[\s"']demo/|\bjobs/\S+\.toml""", code)]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("examples", "jobs"):
        shutil.copytree(ROOT / name, folder / name)
    subprocess.run([sys.executable, "examples/demo.py", "demo"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    matplotlib.use("agg")
    names = {}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True) or [""]
            if os.path.basename(program) == "daskeval":
                done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
                assert done.exit_code == 0 and done.stdout, f"{line}\n{done.output}"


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
