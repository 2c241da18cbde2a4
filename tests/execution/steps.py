"""Tasks for the tests, in a module that workers can import."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from daskeval.errors import InputError
from daskeval.execution import Chunk, check_cancelled


def bracket(parts):
    """A merge that spells out the tree."""
    return f"({' '.join(parts)})"


def concatenate(parts):
    return [each for part in parts for each in part]


def process_id(_):
    return [os.getpid()]


@dataclass(frozen=True)
class Counted:
    rows: int


def add_counts(parts):
    return Counted(sum(part.rows for part in parts))


def count_slowly(rows):
    time.sleep(0.1)
    return Counted(rows)


def spin_or_fail(folder, item):
    """Item 0 fails once another has started. The others run until they are cancelled, and leave a mark if so."""
    if item == 0:
        until(lambda: any(Path(folder).glob("started-*")))
        raise InputError("part-0.csv has no column 'y'.")
    Path(folder, f"started-{item}").touch()
    try:
        until(lambda: check_cancelled())
    except BaseException as error:
        Path(folder, f"{type(error).__name__}-{item}").touch()
        raise


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


@dataclass(frozen=True)
class Partition:
    """An item that stands for a partition of a Dask collection."""

    upstream: object
    offset: int

    def resolved(self, partition):
        assert self.upstream is None
        return partition + self.offset


def random_chunks(shards, item):
    """Some chunks are empty, shard 1 always is, and every third item has wider scores."""
    random = np.random.default_rng(item)
    for number in range(item % 4):
        counts = random.integers(0, 40, shards) * (np.arange(shards) != 1) * (number != 1)
        rows = counts.sum()
        scores = random.random(rows).astype("f8" if (item + number) % 3 == 0 else "f4")
        columns = {"score": scores, "label": scores > 0.5, "item": np.full(2 * rows, item)[::2]}
        yield Chunk(np.concatenate([[0], counts.cumsum()]), columns)


def describe(index, shard):
    columns = shard.load()
    assert all(column.flags.writeable for column in columns.values())
    return [(index, shard.rows, {name: (column.dtype.str, column.tobytes()) for name, column in columns.items()})]


def described_shards(shards, items):
    """What `describe` should give for `random_chunks`, worked out directly."""
    chunks = [chunk for item in items for chunk in random_chunks(shards, item)]
    described = []
    for index in range(shards):
        spans = [(chunk.columns, slice(*chunk.offsets[index : index + 2])) for chunk in chunks]
        spans = [(columns, span) for columns, span in spans if span.stop > span.start]
        names = spans[0][0] if spans else ()
        joined = {name: np.concatenate([columns[name][span] for columns, span in spans]) for name in names}
        columns = {name: (column.dtype.str, column.tobytes()) for name, column in joined.items()}
        described.append((index, len(joined.get("score", ())), columns))
    return described


def length_of(data, _):
    return len(data)


def deal_numbers(item, tally):
    """Send shard i the number 10 * item + i."""
    tally.count("items", 1)
    yield Chunk(np.arange(4), {"number": 10 * item + np.arange(3)})


class Dependent:
    """An item that is whatever its upstream gives."""

    def __init__(self, upstream):
        self.upstream = upstream

    def resolved(self, computed):
        return computed


def numbers_in(shards, tally):
    tally.count("shards", len(shards))
    return [[number for piece in shard.by_chunk() for number in piece["number"].tolist()] for shard in shards]
