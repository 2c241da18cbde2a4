import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from daskeval.evaluation.judging import student

FREEDOM = np.arange(1.0, 32)[:, None]


@pytest.mark.parametrize("alpha", [0.05, 0.001, 0.05 / 250_000])
def test_quantiles_are_scipys(alpha):
    freedom = np.append(FREEDOM, np.inf)[::-1, None]
    assert student.quantiles(alpha, freedom) == pytest.approx(stats.t.isf(alpha / 2, freedom), rel=1e-8)


def test_tails_are_scipys():
    distance = np.array([0, 0.3, 2, 7, 500, np.inf, np.nan])
    assert student.tails(distance, FREEDOM) == pytest.approx(2 * stats.t.sf(distance, FREEDOM), abs=1e-14, nan_ok=True)


def test_an_ordinary_comparison_imports_nothing_slow():
    script = """
import sys, numpy as np, daskeval
old, new, noise = np.random.default_rng(0).random((3, 3000))
table = {"y": noise < new, "new": new, "old": old, "g": np.arange(3000) % 2}
assert daskeval.evaluate(table, label="y", score="new", baseline="old", gate="f1 > 0.5 by g").verdict == "pass"
print([name for name in ("scipy.special", "pandas", "distributed") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
