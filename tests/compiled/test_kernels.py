import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest

from daskeval.compiled import difference, inline, kernel, summing_kernel
from daskeval.errors import InputError


@inline
def _squared(x):
    return x * x


@kernel
def _describe(values, scale, offsets):
    total = 0.0
    for i in range(values.shape[0]):
        total += _squared(values[i, 1]) * scale + (0 if offsets is None else offsets[i])
    return total, values.shape[1], total > 0


def test_a_kernel_takes_any_layout_and_scalar():
    values = np.arange(12, dtype=np.int16).reshape(4, 3)
    assert _describe(values, np.int8(2), None) == (2 * (1 + 16 + 49 + 100), 3, True)
    assert _describe(values.T[::-1], -0.5, np.ones(3)) == (3 - (25 + 16 + 9) / 2, 4, False)


def test_an_exception_in_a_kernel_is_not_lost():
    count_steps = kernel(lambda stop, step: len(range(0, stop, step)))
    assert count_steps(10, 3) == 4
    with pytest.raises(ValueError, match="must not be zero"):
        count_steps(10, 0)


def test_a_helper_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(_squared)) is _squared


@inline
def _rounded_off(x):
    return (x + 1e16) - 1e16


def test_a_summing_kernel_reorders_its_own_arithmetic_only():
    assert summing_kernel(lambda x: (x + 1e16) - 1e16)(0.25) == 0.25
    assert summing_kernel(lambda x: _rounded_off(x))(0.25) == 0
    assert summing_kernel(lambda x: difference(x + 1e16, 1e16))(0.25) == 0


def test_kernels_refuse_to_run_as_python(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="Unset NUMBA_DISABLE_JIT"):
        kernel(lambda: 1)()


def run(script, cache, **settings):
    """Return what a new process printed last, and how many kernels it saved and loaded."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DEBUG_CACHE": "1"} | settings
    output = subprocess.check_output([sys.executable, "-B", script], env=environment, text=True)
    return output.split()[-1], output.count("data saved"), output.count("data loaded")


def write_helper(folder, helper="FACTOR * x", factor=2):
    (folder / "helpers.py").write_text(
        f"from daskeval.compiled import inline\nFACTOR = {factor}\nscaled = inline(lambda x: {helper})"
    )


def write_program(folder):
    write_helper(folder)
    (folder / "main.py").write_text(
        "from daskeval.compiled import kernel\nfrom helpers import scaled\nprint(kernel(lambda x: scaled(x) + 1)(10))"
    )
    return folder / "main.py"


def test_machine_code_is_reused_until_a_helper_or_a_constant_in_another_file_changes(tmp_path):
    cache = tmp_path / "cache"
    program = write_program(tmp_path)
    assert run(program, cache) == ("21", 1, 0)
    assert run(program, cache) == ("21", 0, 1)
    write_helper(tmp_path, factor=3)
    assert run(program, cache) == ("31", 1, 0)
    write_helper(tmp_path, helper="FACTOR + x")
    assert run(program, cache) == ("13", 1, 0)


def test_code_with_checked_indices_is_cached_apart(tmp_path):
    program = write_program(tmp_path)
    assert run(program, tmp_path / "cache", NUMBA_BOUNDSCHECK="1") == ("21", 1, 0)
    assert run(program, tmp_path / "cache", NUMBA_BOUNDSCHECK="0") == ("21", 1, 0)


def test_a_damaged_cache_is_not_used(tmp_path):
    program = write_program(tmp_path)
    run(program, tmp_path / "cache")
    [stored] = tmp_path.rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(program, tmp_path / "cache") == ("21", 0, 0)


def test_kernels_run_where_no_folder_is_writable(tmp_path):
    blocked = tmp_path / "__pycache__"  # a file in the folder's place stops even root
    blocked.touch()
    assert run(write_program(tmp_path), blocked, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("21", 0, 0)


CHOSEN_HELPERS = """
import numpy as np
from daskeval.metrics.shares import PRECISION_AREA, ROC_AREA
from daskeval.statistics.ranking import Ranking
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import add_up

score, table = np.array([0.9, 0.1]), np.zeros((1, 1, 2))
add_up(score, None, None, table)
bins = Bins(np.array([0, 2]), score, score, np.array([1.0, 0.0]), np.array([0.0, 1.0]))
ranking = Ranking(lambda: bins, [ROC_AREA, PRECISION_AREA])
print(table[0, 0, 0], ranking.read(ROC_AREA).value[0], ranking.read(PRECISION_AREA).value[0], sep=",")
"""


def test_a_second_process_compiles_nothing_though_helpers_are_chosen_at_run_time(tmp_path):
    program = tmp_path / "main.py"
    program.write_text(CHOSEN_HELPERS)
    answer, saved, _ = run(program, tmp_path / "cache")
    assert answer == "1.0,0.0,0.5"
    assert saved >= 3
    assert run(program, tmp_path / "cache") == (answer, 0, saved)
