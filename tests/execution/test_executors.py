"""What threads and a real cluster must both do."""

import re
from functools import partial

import dask
import pytest

from daskeval.errors import InputError
from daskeval.execution import graph, local, open_executor, progress, regrouping, routing, spill
from daskeval.options.running import RunSpec
from tests.execution import steps


@pytest.fixture(params=["threads", "cluster"])
def where(request):
    return {"workers": 2} if request.param == "threads" else {"client": request.getfixturevalue("servers").client}


@pytest.fixture
def executor(where):
    with open_executor(RunSpec(**where)) as executor:
        yield executor


@pytest.mark.parametrize(
    ("count", "tree"), [(0, "()"), (1, "0"), (3, "((0 1) 2)"), (9, "(((((0 1) 2) 3) (((4 5) 6) 7)) 8)")]
)
def test_the_tree_depends_on_the_number_of_items_alone(executor, count, tree):
    assert executor.reduce(str, range(count), steps.bracket, title="Reading") == tree


def test_runs_of_items_are_merged_first(executor):
    assert executor.reduce(str, range(6), steps.bracket, title="Reading", runs=[1, 3, 0, 2]) == "((0 ((1 2) 3)) (4 5))"


def test_a_run_never_gets_an_earlier_runs_result(executor):
    for offset in range(10):
        assert executor.reduce(abs, range(offset, offset + 3), sum, title="Reading") == 3 * offset + 3


def test_map_gives_every_result_with_its_index(executor):
    assert sorted(executor.map(str, range(5, 25), title="Fitting")) == [(i, str(i + 5)) for i in range(20)]
    assert list(executor.map(str, [], title="Fitting")) == []


def test_a_failure_keeps_its_type_and_cancels_the_other_tasks(executor, tmp_path):
    with pytest.raises(InputError, match=r"^part-0\.csv has no column 'y'\.$"):
        executor.reduce(partial(steps.spin_or_fail, tmp_path), range(2), sum, title="Reading")
    steps.until((tmp_path / "Cancelled-1").exists)
    assert executor.reduce(abs, range(4), sum, title="Reading") == 6


def test_a_failure_in_map_cancels_the_other_tasks(executor, tmp_path):
    with pytest.raises(InputError):
        list(executor.map(partial(steps.spin_or_fail, tmp_path), range(2), title="Fitting"))
    steps.until((tmp_path / "Cancelled-1").exists)


def test_upstream_partitions_are_computed_first(executor):
    shared = dask.delayed(abs)(-2)
    items = [steps.Partition(shared * number, 1) for number in range(6)]
    values = [1, 3, 5, 7, 9, 11]
    assert executor.reduce(abs, items, sum, title="Reading") == sum(values)
    assert executor.reduce(abs, items[2:3], sum, title="Reading") == 5
    assert sorted(executor.map(abs, items, title="Reading")) == list(enumerate(values))
    assert shuffled(executor, items, shards=3, nbytes=1) == steps.described_shards(3, values)


def shuffled(executor, items, *, shards, nbytes):
    split = partial(steps.random_chunks, shards)
    return executor.shuffle(split, items, steps.describe, steps.concatenate, shards=shards, nbytes=nbytes, title="x")


@pytest.mark.parametrize("nbytes", [1000, 200 << 20], ids=["small", "large"])
@pytest.mark.parametrize(("items", "shards"), [(0, 2), (1, 1), (2, 1), (14, 9)])
def test_a_shard_has_its_rows_in_order_and_in_the_widest_type(executor, monkeypatch, items, shards, nbytes):
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 2000)
    assert shuffled(executor, range(items), shards=shards, nbytes=nbytes) == steps.described_shards(
        shards, range(items)
    )


@pytest.fixture
def local_groups(monkeypatch):
    """Threads spill more than 10 shards by groups first."""
    monkeypatch.setattr(local, "_MOST_SHARDS_IN_ONE_ROUND", 10)
    monkeypatch.setattr(regrouping, "_MOST_GROUPS", 5)
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 2000)


@pytest.mark.parametrize("shards", [9, 11, 150])
def test_shards_merge_along_the_tree_of_a_reduction(executor, local_groups, shards):
    split = partial(steps.random_chunks, shards)
    tree = executor.shuffle(split, range(5), lambda i, _: str(i), steps.bracket, shards=shards, nbytes=1, title="x")
    with open_executor(RunSpec()) as threads:
        assert tree == threads.reduce(str, range(shards), steps.bracket, title="Reading")


def test_a_shuffle_in_several_rounds_with_shards_that_share_tasks(executor, local_groups, monkeypatch):
    monkeypatch.setattr(routing, "_MOST_CUTS", 3)
    monkeypatch.setattr(routing, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(graph, "_MOST_LEAVES", 10)
    assert shuffled(executor, range(20), shards=23, nbytes=800) == steps.described_shards(23, range(20))


def test_progress_is_plain_timed_lines_without_a_terminal(where, monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    with open_executor(RunSpec(**where, progress=True)) as executor:
        assert executor.reduce(steps.count_slowly, [1000] * 6, steps.add_counts, title="Reading").rows == 6000
    out, err = capsys.readouterr()
    assert out == ""
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ Reading: [\w ,./]+", line) for line in err.splitlines())
    assert re.search(r"Reading: (\d) of 6 tasks, \1,000 rows, [\d,]+ rows/s", err)
    assert "Reading: done in" in err.splitlines()[-1]


def test_a_short_run_shows_no_progress(capsys):
    with open_executor(RunSpec(progress=True)) as executor:
        executor.reduce(abs, range(3), sum, title="Reading")
    assert capsys.readouterr() == ("", "")


def test_what_is_kept_is_the_upstream_of_later_tasks(executor):
    with (
        executor.keep_shards(steps.deal_numbers, range(2), shards=3, title="Sending") as (shards, sent),
        executor.keep(steps.numbers_in, steps.Dependent((shards[2], shards[0]))) as (numbers, gathered),
    ):
        assert (sent.counts, gathered.counts) == ({"items": 2}, {"shards": 2})
        assert executor.reduce(list, [steps.Dependent(numbers)], list, title="Reading") == [[2, 12], [0, 10]]
