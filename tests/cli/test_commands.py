import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from daskeval.cli import cli
from daskeval.metrics import CATALOGUE
from tests import tables


@pytest.fixture
def command(tmp_path):
    return ["evaluate", str(tables.partition(tmp_path / "rows", tables.binary())), "--label", "y", "--score", "s"]


@pytest.mark.parametrize("gate, status", [("roc_auc >= 0.5", 0), ("roc_auc >= 0.99", 3), ("roc_auc >= 0.5 by y", 4)])
def test_outputs_are_written_whatever_the_verdict(tmp_path, command, gate, status):
    done = CliRunner().invoke(cli, [*command, "--gate", gate, "--format", "json", "--output", str(tmp_path / "out")])
    assert done.exit_code == status and json.loads(done.stdout) == json.loads(
        (tmp_path / "out/result.json").read_text()
    )
    assert {"metrics.csv", "thresholds.csv", "report.html"} < {file.name for file in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize("output_format", ["table", "json"])
def test_a_closed_pipe_keeps_the_verdict_and_a_full_disk_is_named(command, output_format):
    line = [sys.executable, "-m", "daskeval", *command, "--gate", "roc_auc >= 0.99", "--format", output_format]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as disk:
        unread, full = (subprocess.run(line, stdout=out, stderr=subprocess.PIPE, check=False) for out in (pipe, disk))
    assert unread.returncode == 3 and b"Error" not in unread.stderr
    assert full.returncode == 1 and full.stderr.endswith(b"Cannot write to stdout: No space left on device.\n")


def run_without(stream, how, arguments):
    """Run the command with a stream that was closed before it started, or whose reader has gone."""
    line = [sys.executable, "-m", "daskeval", *map(str, arguments)]
    if how == "closed":
        closing = {"stdout": ">&-", "stderr": "2>&-"}[stream]
        return subprocess.run(["sh", "-c", f'exec "$@" {closing}', "sh", *line], capture_output=True, check=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: pipe}
        return subprocess.run(line, **streams, check=False)


@pytest.mark.parametrize(("stream", "how"), [("stdout", "closed"), ("stderr", "closed"), ("stderr", "unread")])
def test_a_job_outlives_a_closed_stream(tmp_path, command, stream, how):
    job = tmp_path / "job.toml"
    job.write_text('[evaluate]\npaths = ["rows"]\nlabel = "y"\nscore = "s"\ngate = ["roc_auc >= 0.99"]\noutput = "out"')
    done = run_without(stream, how, ["run", job, "--format", "json"])
    assert done.returncode == 3 and json.loads((tmp_path / "out/result.json").read_text())["verdict"] == "fail"
    if stream == "stderr":
        assert json.loads(done.stdout)["verdict"] == "fail"
    assert run_without(stream, how, ["run", tmp_path / "absent.toml"]).returncode == 2
    assert run_without(stream, how, ["run", "--no-such-option"]).returncode == 2


def test_bad_input_is_a_short_message_and_no_output(tmp_path, command):
    done = CliRunner().invoke(cli, [*command, "--by", "G\x1b[2Jx", "--output", str(tmp_path / "out")])
    assert (done.exit_code, done.stdout) == (2, "") and "part.parquet" in done.stderr and "\x1b" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_catalogue_lists_every_metric():
    entries = json.loads(CliRunner().invoke(cli, ["metrics", "--format", "json"]).stdout)
    assert [entry["name"] for entry in entries] == list(CATALOGUE) and all(entry["definition"] for entry in entries)
    assert "recall_at_fpr@x" in CliRunner().invoke(cli, ["metrics"]).stdout


def imported_by(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "daskeval", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_start_up_imports_only_what_it_uses(command):
    assert not {"numpy", "rich"} & imported_by(["evaluate", "--help"])
    imported_by(command)  # compiles, if nothing has yet
    modules = imported_by(command)
    unused = {"pandas", "sklearn", "distributed", "matplotlib", "scipy.special"}  # numba loads other parts of SciPy
    assert "pyarrow" in modules and not unused & modules


@pytest.mark.parametrize("command", ["evaluate", "cv"])
def test_the_help_has_each_option_under_a_topic(command):
    *_, other = CliRunner().invoke(cli, [command, "--help"]).stdout.partition("\nOther:\n")
    assert re.findall(r"--[a-z-]+", other) == ["--help"]
