import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskeval.compiled import Factorizer
from daskeval.statistics.extents import extent, is_finite
from daskeval.statistics.keys import find_edges, keys_of
from daskeval.statistics.ordering import order_by_score

SCORES = st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1), min_size=1, max_size=60)


@given(SCORES, st.integers(0, 3000), st.integers(1, 4))
def test_the_sort_agrees_with_numpy(pool, rows, groups):
    rng = np.random.default_rng(rows)
    score = (
        rng.choice(pool, rows)
        * rng.choice([1, 1, 0.999999], rows)
        * rng.choice([1, *rng.random(rows)], rows) ** (rows % 2)
    )
    group = rng.integers(0, groups, rows, np.int32)
    order = order_by_score(score, group, groups, np.arange(rows, dtype=float)).payload.astype(int)
    assert order.tolist() == np.lexsort((-score, group)).tolist()


@given(SCORES)
def test_histogram_keys_keep_the_order_of_scores(scores):
    keys = keys_of(np.sort([*scores, 0.0, 0.5, 1.0, np.nextafter(1, 0), np.nextafter(1, 2)]), 0)
    assert (np.diff(keys) >= 0).all() and keys[0] >= 0


@given(SCORES, st.integers(0, 63))
def test_a_bin_runs_from_edge_to_edge(scores, shift):
    score = np.array([*scores, 0.0, 0.5, 1.0, -1.0, 1 - 2**-53, 1 - 1e-12, 5e-324, -5e-324, 1.7e308, -1.7e308])
    keys, (low, high) = keys_of(score, shift), np.full((2, len(score)), np.nan)
    find_edges(keys, shift, low, high)
    assert (low <= score).all() and (score <= high).all()
    for edge, outwards in ((low, -np.inf), (high, np.inf)):
        with np.errstate(over="ignore"):
            outside = np.nextafter(edge, outwards)
        assert (keys_of(edge, shift) == keys).all() and ((keys_of(outside, shift) != keys) | np.isinf(outside)).all()


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 20), max_size=200))
def test_keys_are_numbered_as_they_first_appear(keys):
    numbering, expected = Factorizer(2), {key: at for at, key in enumerate(dict.fromkeys(keys))}
    assert numbering(np.array(keys, np.int64)).tolist() == [expected[key] for key in keys]
    assert numbering.keys.tolist() == list(expected)


@pytest.mark.parametrize("width", [16, 32, 64])
@given(st.data())
def test_an_extent_is_the_range_or_shows_a_missing_value(width, data):
    values = np.array(data.draw(st.lists(st.floats(width=width), min_size=1, max_size=70)), f"float{width}")
    if np.isfinite(values).all():
        assert extent(values) == (values.min(), values.max())
    else:
        assert not is_finite(extent(values))
