"""Counting negatives among the sorted positives gives the steps that sorting everything does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskeval.statistics.binarizers import Entries
from daskeval.statistics.hits import hit_steps
from daskeval.statistics.ranges import RangeFinder, Ranges
from daskeval.statistics.steps import Bins, Steps

SCORES = st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1), min_size=1, max_size=40)


def assert_same_hits(score, segments, positives, weighted):
    rng = np.random.default_rng(len(score))
    tag = (2 * rng.integers(0, segments, len(score)) + (rng.random(len(score)) < positives)).astype(np.int32)
    entries = Entries(score, tag, rng.integers(1, 99, len(score)) / 8 if weighted else None)
    above = rng.integers(0, 9, (segments, 2)).astype(float)
    every, hits = Steps.of(Bins.of_entries(entries, segments), above), hit_steps(entries, above, above)
    expected, found = (np.array([s.segment, s.bins.low, s.bins.neg, s.bins.pos, s.fp, s.tp]) for s in (every, hits))
    assert np.array_equal(found[:, hits.bins.pos > 0], expected[:, every.bins.pos > 0])


@given(SCORES, st.integers(1, 2000), st.sampled_from([1, 3, 300]), st.sampled_from([0, 0.05, 0.3, 1]), st.booleans())
def test_any_scores(pool, rows, segments, positives, weighted):
    rng = np.random.default_rng(rows)
    score = (
        rng.choice(pool, rows)
        * rng.choice([1, -1, 1 - 1e-9 * rng.random()], rows)
        * (1 - rng.integers(0, 9, rows) / 2**50)
    )
    assert_same_hits(score, segments, positives, weighted)


@pytest.mark.parametrize("middle", [0.3, 1.0, -2.0, 0.0, 1e-42])
@pytest.mark.parametrize("weighted", [False, True])
def test_neighbouring_float32_scores(middle, weighted):
    steps = np.random.default_rng(0).integers(-200, 200, 1000)
    assert_same_hits((middle + steps * np.spacing(np.float32(middle))).astype(np.float32), 1, 0.2, weighted)


@given(SCORES, st.integers(0, 99))
def test_each_score_finds_its_range_or_none(pool, seed):
    rng, values = np.random.default_rng(seed), np.unique(np.array(pool) + 0.0)[::-1]
    segment, first = np.nonzero(rng.random((3, (len(values) + 1) // 2)) < 0.6)
    segment, first = (segment, first) if len(segment) else (np.array([1]), np.array([0]))
    high, low = values[2 * first], values[np.minimum(2 * first + rng.integers(0, 2, len(first)), len(values) - 1)]
    finder = RangeFinder(Ranges(np.searchsorted(segment, np.arange(4)), low, high, None, None, None))
    score, tag = rng.choice([*pool, 0.5, -0.0], 200), rng.integers(0, 6, 200, np.int32)
    row, inside = np.nonzero((tag[:, None] >> 1 == segment) & (low <= score[:, None]) & (score[:, None] <= high))
    selected = finder.select(Entries(score, tag, None))
    assert np.array_equal(selected.score, score[row]) and np.array_equal(selected.tag, 2 * inside + (tag[row] & 1))
