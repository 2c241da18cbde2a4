"""The job files and launchers in jobs/, on the demo's data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from daskeval.scheduling.history import read_history
from daskeval.scheduling.job import Job
from daskeval.scheduling.run import run_job

ROOT = Path(__file__).parents[2]
STATUSES = {
    "late-clicks": 0,
    "nightly-classifier": 0,
    "regression": 0,
    "what-changed": 0,
    "challenger": 3,
    "weekly-model-selection": 0,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    subprocess.run([sys.executable, ROOT / "examples/demo.py", folder / "demo"], check=True)
    return folder


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("jobs/*.toml")))
def test_a_sample_job_runs_as_its_comments_say(project, name):
    job = str(project / f"jobs/{name}.toml")
    last = sorted(project.glob("demo/clicks/*"))[-1 - Job.read(job).join_days].name.removeprefix("dt=")
    result = run_job(job, last, None, {"workers": 1})
    assert result.exit_status == STATUSES[name]
    if name == "challenger":
        assert [gate["slice"] for gate in result.to_dict()["gates"] if gate["verdict"] == "fail"] == [{"country": "BR"}]
    [run] = read_history(str(project / "demo/runs" / name))["runs"]
    assert run["status"] == "done" and run["metrics"][0]["value"] > 0


def test_cron_is_silent_unless_the_run_fails(project):
    (project / ".venv").mkdir()
    (project / ".venv/bin").symlink_to(Path(sys.executable).parent)
    [line] = [line for line in (project / "jobs/launchers/crontab").read_text().splitlines() if "nightly" in line]

    def mail():
        script, environment = line.split(maxsplit=5)[5], os.environ | {"PROJECT": str(project)}
        return subprocess.run(script, shell=True, env=environment, capture_output=True, text=True, check=False).stdout

    assert mail() == "" and "verdict pass" in (project / "nightly.log").read_text()
    (project / "jobs/nightly-classifier.toml").rename(project / "jobs/moved")
    assert mail().startswith("Exit status 2\n")
    (project / "jobs/moved").rename(project / "jobs/nightly-classifier.toml")


def test_the_job_in_the_kubernetes_launcher_is_valid(tmp_path):
    config, _ = yaml.safe_load_all((ROOT / "jobs/launchers/kubernetes-cronjob.yaml").read_text())
    (tmp_path / "job.toml").write_text(config["data"]["job.toml"])
    assert Job.read(str(tmp_path / "job.toml")).days == 7


@pytest.mark.parametrize(
    ("allocation", "limit"),
    [
        ({"SLURM_MEM_PER_CPU": "2048"}, "8192MiB"),
        ({"SLURM_MEM_PER_NODE": "30000", "SLURM_TASKS_PER_NODE": "2(x3),10,1"}, "3000MiB"),
        ({"SLURM_MEM_PER_NODE": "0"}, "auto"),
        ({}, "auto"),
    ],
)
def test_the_slurm_launcher_shares_out_memory_however_it_was_asked_for(tmp_path, allocation, limit):
    programs = {
        "openssl": "true",
        "dask": "exec sleep 60",
        "srun": 'echo "$@" > asked; mv asked srun.txt; exec sleep 60',
        "daskeval": "until [ -e srun.txt ]; do sleep 0.01; done; exit 3",
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "4"} | allocation
    launcher = ROOT / "jobs/launchers/slurm.sbatch"
    assert subprocess.run(["bash", launcher, "job.toml"], cwd=tmp_path, env=environment, check=False).returncode == 3
    assert f"--memory-limit {limit} " in (tmp_path / "srun.txt").read_text()
    assert "#SBATCH --mem" not in launcher.read_text()  # sbatch refuses two kinds of memory option
