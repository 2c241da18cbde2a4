import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from daskeval.compiled import inline, kernel


@inline
def _squared(x):
    return x * x


@kernel
def _describe(values, scale, step, offsets):
    total = 0.0
    for i in range(values.shape[0]):
        total += step(values[i, 1]) * scale + (0 if offsets is None else offsets[i])
    return total, values.shape[1], total > 0


@kernel
def _count_steps(stop, step):
    return len(range(0, stop, step))


def test_a_kernel_takes_any_layout_scalar_and_step():
    values = np.arange(12, dtype=np.int16).reshape(4, 3)
    assert _describe(values, np.int8(2), _squared, None) == (2 * (1 + 16 + 49 + 100), 3, True)
    assert _describe(values.T[::-1], -0.5, _squared, np.ones(3)) == (3 - (25 + 16 + 9) / 2, 4, False)


def test_an_exception_in_a_kernel_is_not_lost():
    assert _count_steps(10, 3) == 4
    with pytest.raises(RuntimeError, match="_count_steps"):
        _count_steps(10, 0)


def test_a_step_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(_squared)) is _squared


SCRIPT = """
import sys
from daskeval.compiled import inline, kernel
FACTOR = int(sys.argv[1])
scaled = inline(lambda x: FACTOR * x)
print(kernel(lambda x: scaled(x) + 1)(10), "numba" in sys.modules)
"""


def test_machine_code_is_reused_until_it_is_stale_or_damaged(tmp_path):
    def run(factor, folder=tmp_path, **settings):
        environment = os.environ | settings | {"NUMBA_CACHE_DIR": str(folder)}
        return subprocess.check_output([sys.executable, "-c", SCRIPT, str(factor)], env=environment, text=True).split()

    assert run(2) == ["21", "True"]
    assert run(2) == ["21", "False"]
    [stored] = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(2) == ["21", "True"]
    assert run(3, NUMBA_DISABLE_JIT="1") == ["31", "True"]
    assert run(3, folder=stored / "unwritable") == ["31", "True"]
