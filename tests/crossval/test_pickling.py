"""The user's own code travels inside a pickle. A library's does not, wherever it is installed."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm
import pytest

from daskeval.usercode.pickling import dumps_with_code

BOOSTER = """
import daskeval, joblib, lightgbm, numpy as np, os
assert lightgbm.__file__.startswith(os.getcwd())
X = np.random.default_rng(0).normal(size=(100, 2))
search = daskeval.cross_validate(lightgbm.LGBMRegressor(n_estimators=2, verbose=-1), X, X[:, 0], output="out")
model = joblib.load("out/model.joblib")
assert type(model) is lightgbm.LGBMRegressor and (model.predict(X) == search.best_estimator.predict(X)).all()
assert b"_make_function" not in open("out/model.joblib", "rb").read()
"""


def test_a_booster_outside_site_packages_is_pickled_by_name(tmp_path):
    shutil.copytree(Path(lightgbm.__file__).parent, tmp_path / "lightgbm")
    done = subprocess.run([sys.executable, "-c", BOOSTER], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "folder, code, is_installed, travels",
    [
        ("own", "", False, True),
        ("my-packages", "", False, True),
        ("target", "", True, False),
        ("compiled", "import ctypes\nLIBRARY = ctypes.CDLL(None)", False, False),
        ("unpicklable", "class Odd:\n def __reduce__(self): raise ValueError\nLIBRARY = Odd()", False, False),
    ],
)
def test_which_modules_travel(tmp_path, monkeypatch, folder, code, is_installed, travels):
    root = tmp_path / folder
    name = f"models_{folder.replace('-', '_')}"
    (root / "models-1.dist-info").mkdir(parents=True)
    (root / f"{name}.py").write_text(f"LIBRARY = None\n{code}\ndef build(): return 'the code itself', LIBRARY")
    if is_installed:
        (root / "models-1.dist-info/RECORD").write_text(f"{name}.py,,\n")
    monkeypatch.syspath_prepend(os.fspath(root))
    try:
        assert (b"the code itself" in dumps_with_code(importlib.import_module(name).build)) == travels
    finally:
        del sys.modules[name]
