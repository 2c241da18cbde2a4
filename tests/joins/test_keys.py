"""Which keys are one, and which are not."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskeval import InputError, evaluate
from daskeval.batches import Keys
from daskeval.joins.index import KeyIndex
from daskeval.sources.values.keys import to_keys
from tests.joins.logs import counts, save


def matched(own, joined, on="id"):
    """Say of each of the input's keys whether the table has it."""
    own, joined = (keys if isinstance(keys, dict) else {"id": keys} for keys in (own, joined))
    places = range(len(next(iter(own.values()))))
    rows = pa.table({**own, "place": places, "p": [0.5 for _ in places]})
    options = {"label": "join.matched", "score": "p", "by": "place", "metric": "tp"}
    result = evaluate(rows, join=pa.table(joined), on=on, **options)
    return [result.get("tp", slice={"place": str(place)}) for place in places]


@pytest.mark.parametrize(
    ("own", "joined", "expected"),
    [
        ([7, 8, None], ["7", "08", None], [1, 0, 0]),
        ([7.0, 7.5, np.nan], pa.array([7, 8], pa.int8()), [1, 0, 0]),
        (["7.00", "a", "", "-0", "7.5", "b"], ["7", "a", "", "0", "7.50"], [1, 1, 0, 1, 0, 0]),
        ([2**53, 2**53 + 1], [str(2**53 + 1)], [0, 1]),
        ([-1, 5, -(2**63)], pa.array([2**64 - 1, 5, 2**63], pa.uint64()), [0, 1, 0]),
        (pa.array([2**64 - 1, 2**63], pa.uint64()), [str(2**64 - 1), str(-(2**63))], [1, 0]),
        ([Decimal("12.00"), Decimal("1.50")], [12, 1], [1, 0]),
        (pa.array(["a", "b"]).dictionary_encode(), pa.array(["b"], pa.large_string()), [0, 1]),
        ([date(2027, 1, 1), date(2027, 1, 2)], [datetime(2027, 1, 2), datetime(2027, 1, 1, 5)], [0, 1]),
        (["2027-01-01 00:00:00", "2027-01-01T05:00"], [datetime(2027, 1, 1), datetime(2027, 1, 1, 5)], [1, 1]),
        (pa.array([1001, 1002], pa.timestamp("ns")), pa.array([1002], pa.timestamp("ns")), [0, 1]),
    ],
)
def test_keys_are_compared_by_value_and_exactly(either_way, own, joined, expected):
    assert matched(own, joined) == expected


def test_the_columns_of_a_key_never_run_together(either_way):
    own = {"a": [b"x\xff", b"x", b"1", b"1", None], "b": [b"y", b"\xffy", b"23", b"2", b"y"]}
    joined = {"a": [b"x", b"12", b"1.0", None], "c": [b"\xffy", b"3", b"2", b"y"]}
    assert matched(own, joined, on="a, b=c") == [0, 1, 0, 1, 0]


def test_keys_that_share_a_hash_stay_apart():
    def colliding(texts):
        return Keys(np.full(len(texts), 7), pa.array(texts, pa.string()))

    index = KeyIndex(colliding(["a", "b", None, "a", "ab"]))
    assert (index.distinct, index.first_rows.tolist()) == (4, [0, 1, 2, 0, 4])
    assert [found.tolist() for found in index.find(colliding(["c", "ab", "b"]))] == [[1, 2], [4, 1]]
    assert index.find(Keys(np.array([7])))[1].tolist() == [2]


@given(st.lists(st.integers(-(2**65), 2**65) | st.sampled_from([2**63, 2**63 - 1, -(2**63), 10**19]), min_size=1))
def test_a_numeral_is_its_integer_if_that_fits(numbers):
    keys = to_keys(pa.array(map(str, numbers)))
    texts = [None for _ in numbers] if keys.texts is None else keys.texts.to_pylist()
    read = [code if text is None else text for code, text in zip(keys.codes.tolist(), texts, strict=True)]
    assert read == [number if -(2**63) <= number < 2**63 else str(number) for number in numbers]


@pytest.mark.parametrize("keys", [[1.0, 2.0**60], ["1", "1.152921504606847e+18"]])
def test_a_key_that_has_lost_digits_is_refused(keys):
    with pytest.raises(InputError, match=r"column 'id' holds .* too large"):
        matched(keys, [1])


def test_keys_that_never_match_are_shown_from_both_sides(either_way):
    with pytest.raises(InputError, match=r"None of the 2 rows .* such as id = 7, .* such as id = '007'"):
        matched([7, 7], ["007", "008"])


def test_na_among_numbers_is_no_key(tmp_path, either_way):
    rows = save(tmp_path / "a", {"id": ["1", "NA"], "p": 0.5}, parts=1, form="csv")
    clicks = save(tmp_path / "b", {"id": ["NA", "1"]}, parts=1, form="csv")
    result = evaluate(rows, join=clicks, on="id", label="join.matched", score="p")
    assert counts(result) == (1, 1, 0, 0) and result.to_dict()["joins"][0]["null_keys"] == 1
