"""The laws of merging, written once and run on every statistic."""

import copy
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daskeval.batches import Column, Kind
from daskeval.metrics.calibration import _binned_gaps
from daskeval.metrics.multilabel import _precision
from daskeval.metrics.probabilities import _squared_miss
from daskeval.statistics import histogram, predictions
from daskeval.statistics.binarizers import AbsoluteErrors, AllClassesTogether, OneVsOne, OneVsRest, PositiveClass
from daskeval.statistics.classes import ClassCounts, Confusion, ConfusionByGroup, TwoClassCounts
from daskeval.statistics.density import Density
from daskeval.statistics.heads import Heads
from daskeval.statistics.histogram import CoarseHistogram, Histogram
from daskeval.statistics.labels import LabelCounts, LabelPredictions
from daskeval.statistics.log_loss import LogLossSum, log_losses
from daskeval.statistics.moments import Moments, SwappedMoments
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, Statistic
from daskeval.statistics.steps import Bins
from daskeval.statistics.tables import BinnedSums, DefinedSums, RowCount, Sums, WeightSum
from daskeval.statistics.terms import RowTerm, TermExtreme, TermSums
from daskeval.statistics.worst import WorstRows


class ScoreOfPositives(RowTerm):
    columns = ()

    def values(self, rows):
        return np.where(rows.label, rows.score, np.nan)


CARRIED = Column("weight", Kind.RAW)
SHAPE = Shape(groups=3, classes=2)
OF_NUMBERS = [Moments(1), SwappedMoments(1), Histogram(AbsoluteErrors(1), 64), Density(0, True), Density(0, False)]
OF_LABELS = [LabelCounts(True), DefinedSums(_precision), Histogram(AllClassesTogether(), 64)]
STATISTICS = [
    *OF_NUMBERS,
    *OF_LABELS,
    RowCount(),
    Heads(),
    WeightSum(),
    Sums(_squared_miss),
    LogLossSum(),
    TermSums(ScoreOfPositives()),
    TermExtreme(ScoreOfPositives(), 1),
    TermExtreme(ScoreOfPositives(), -1),
    BinnedSums(_binned_gaps, 10),
    ClassCounts(True),
    TwoClassCounts(True),
    Confusion(),
    ConfusionByGroup(),
    WorstRows(log_losses, 7, (CARRIED,)),
    Histogram(PositiveClass(), 64),
    Histogram(PositiveClass(), 64, cells=8),
    CoarseHistogram(PositiveClass(), 64),
    Histogram(OneVsRest(2), 64),
    Histogram(OneVsOne(4), 64),
]


def gathered(statistic, seed, *spans):
    rng = np.random.default_rng(seed)
    label, prediction, group = (rng.integers(0, most, 300, np.int32) for most in (2, 2, 3))
    score, weight = rng.random((300, 2)), rng.random(300) + 0.1
    accumulator = statistic.accumulator()
    for rows in (slice(*span) for span in spans if span[0] < span[1]):
        if statistic in OF_NUMBERS:
            batch = Predictions([score[rows, 0].copy()], [score[rows, 1].copy()], weight=weight[rows])
        elif statistic in OF_LABELS:
            scores = score[rows].T.copy()
            sets = (np.array([label[rows], prediction[rows]], np.uint8), (scores > 0.5).view(np.uint8))
            batch = LabelPredictions(*sets, classes=2, weight=weight[rows], class_scores=scores)
        else:
            scores = {"score": score[rows, 1].copy(), "class_scores": score[rows].T.copy()}
            batch = Predictions(label[rows], prediction[rows], classes=2, weight=weight[rows], **scores)
        batch.columns = {CARRIED: pa.array(weight[rows])}
        accumulator.add(batch, Groups(group[rows], SHAPE.groups))
    return accumulator.state(SHAPE)


def merged(statistic, *states):
    return statistic.merge([PlacedState(state, np.arange(3), np.arange(2)) for state in states], SHAPE)


def assert_same(statistic, left, right):
    if isinstance(statistic, Histogram):  # entries that are kept whole may come in any order
        left, right = (Bins.of_state(state, 3 * statistic.binarizer.segments)._asdict() for state in (left, right))
    if isinstance(statistic, Heads):
        left, right = ({name: np.sort(column) for name, column in state.items()} for state in (left, right))
    assert left.keys() == right.keys()
    for name, value in left.items():
        assert value is right[name] or value == pytest.approx(right[name], rel=1e-11), name


def test_no_statistic_is_left_out():
    def kinds(base):
        return {kind for child in base.__subclasses__() for kind in (child, *kinds(child))}

    assert {kind for kind in kinds(Statistic) if not kind.__abstractmethods__} == set(map(type, STATISTICS))


@pytest.mark.parametrize("statistic", STATISTICS, ids=repr)
@settings(max_examples=10)
@given(
    st.integers(0, 99), st.lists(st.integers(0, 300), min_size=2, max_size=2).map(sorted), st.sampled_from([100, 9999])
)
def test_any_order_of_merging_gives_the_state_of_all_rows(monkeypatch, statistic, seed, cuts, kept_whole):
    monkeypatch.setattr(histogram, "MAX_RAW_ENTRIES", kept_whole)
    spans = [(0, cuts[0]), (cuts[0], cuts[1]), (cuts[1], 300)]
    parts = a, b, c = [gathered(statistic, seed, span) for span in spans]
    untouched, whole = copy.deepcopy(parts), gathered(statistic, seed, (0, 300))
    for state in (
        gathered(statistic, seed, *spans),
        merged(statistic, merged(statistic, a, b), c),
        merged(statistic, a, merged(statistic, b, c)),
        merged(statistic, c, a, b),
        merged(statistic, whole, gathered(statistic, seed)),
    ):
        assert_same(statistic, state, whole)
    np.testing.assert_equal(parts, untouched)


@pytest.mark.parametrize("statistic", [TwoClassCounts(False), Confusion(), Histogram(PositiveClass(), 4)], ids=repr)
def test_counts_pass_2_to_the_32(monkeypatch, statistic):
    monkeypatch.setattr(histogram, "MAX_RAW_ENTRIES", 0)
    one = Predictions(np.ones(1, np.int32), np.ones(1, np.int32), classes=2, score=np.ones(1))
    accumulator = statistic.accumulator()
    accumulator.add(one, Groups(None, 1))
    many = single = accumulator.state(SHAPE)
    for _ in range(40):
        many = merged(statistic, many, many)
    state = merged(statistic, many, single)
    assert next(state[name] for name in ("table", "counts", "weight") if name in state).sum() == 2**40 + 1


@pytest.mark.parametrize("tied", [True, False])
def test_narrow_counters_widen_when_a_bin_fills_or_bins_are_joined(monkeypatch, tied):
    monkeypatch.setattr(histogram, "MAX_RAW_ENTRIES", 0)
    statistic, rows = Histogram(PositiveClass(), 64), 50_000
    close = np.full(rows, 0.3) + (0 if tied else 1e-9 * np.arange(rows))
    accumulator, label = statistic.accumulator(), np.zeros(rows, np.int32)
    for score in (close, close, close, np.geomspace(1e-200, 1e-3, rows)):
        accumulator.add(Predictions(label, label, classes=2, score=score), Groups(label, 3))
    state = accumulator.state(SHAPE)
    assert state["counts"].max() >= 3 * rows and state["counts"].sum() == 4 * rows
    assert Bins.of_state(merged(statistic, state, state), 3).sizes.sum() == 8 * rows


def test_a_multiclass_batch_is_tallied_once(monkeypatch):
    tally = Mock(wraps=predictions._tally)
    monkeypatch.setattr(predictions, "_tally", tally)
    label = np.arange(300, dtype=np.int32) % 3
    batch, shape = Predictions(label, label // 2, classes=3), Shape(1, 3)
    counts, confusion = ClassCounts(False).accumulator(), Confusion().accumulator()
    counts.add(batch, Groups(None, 1))
    confusion.add(batch, Groups(None, 1))
    assert tally.call_count == 1
    assert counts.state(shape)["table"].tolist() == [[[100, 0, 100], [0, 100, 100], [0, 100, 0]]]
    assert confusion.state(shape)["weight"].tolist() == [100, 100, 100]
