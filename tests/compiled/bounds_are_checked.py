"""Only `make test-bounds` collects this file, which fails unless numba does check indices there."""

import numpy as np
import pytest

from daskeval.compiled import inline, kernel


@inline
def _read(values, index):
    return values[index]


@pytest.mark.parametrize("read", [lambda values, index: values[index], lambda values, index: _read(values, index)])
def test_an_index_past_the_end_raises_in_a_kernel_and_in_its_helper(read):
    with pytest.raises(IndexError):
        kernel(read)(np.arange(4)[:2], 3)
