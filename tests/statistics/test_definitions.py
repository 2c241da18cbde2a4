"""A statistic's or a reduction's repr is its key in caches and stored states."""

import pickle

import pytest

from daskeval.statistics.binarizers import OneVsRest
from daskeval.statistics.histogram import Histogram
from daskeval.statistics.predictions import by_class, softmax
from daskeval.statistics.queries import QueryMeans
from daskeval.statistics.reductions import RankMax, RankSum
from daskeval.statistics.tables import BinnedSums, Sums

DEFINITIONS = [
    Sums(softmax),
    Sums(softmax, 0.5),
    BinnedSums(softmax, 10),
    QueryMeans(softmax),
    QueryMeans(softmax, by_rows=True),
    RankSum(softmax, softmax, softmax),
    RankSum(softmax, by_class, softmax),
    RankMax(softmax),
    RankMax(softmax, bounded=False),
    Histogram(OneVsRest(2), 64),
    Histogram(OneVsRest(3), 64),
]


def test_a_function_is_known_by_its_module_and_name():
    assert repr(Sums(softmax)) == "Sums(term=daskeval.statistics.predictions.softmax, parameter=None, outputs=0)"


def test_every_field_is_part_of_the_key():
    assert len(set(map(repr, DEFINITIONS))) == len(DEFINITIONS)


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_a_key_has_no_address_and_survives_pickling(definition):
    copy = pickle.loads(pickle.dumps(definition))
    assert "0x" not in repr(definition)
    assert (copy, repr(copy)) == (definition, repr(definition))
