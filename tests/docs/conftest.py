import shutil
import subprocess
import sys

import pytest

from tests.docs.examples import ROOT


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("examples", "jobs"):
        shutil.copytree(ROOT / name, folder / name)
    subprocess.run([sys.executable, "examples/demo.py", "demo"], cwd=folder, check=True)
    return folder
