"""How a shuffle's tasks and its work in Python grow. The large ones are planned only, without rows."""

import math
from functools import partial

import numpy as np
import pytest

from daskeval.chunks import Chunk
from daskeval.core.passes.shuffling import rows_per_shard
from daskeval.execution import Shard, local, open_executor, regrouping, routing, spill
from daskeval.execution.executor import Shuffle
from daskeval.execution.graph import Graph
from daskeval.joins import joining
from daskeval.options.running import RunSpec

PARTITION_ROWS = 24_000_000
GB = 1e9


class WeighedGraph(Graph):
    """Keeps no task. One's result stands for its bytes and its shards, given rows that are spread evenly."""

    def __init__(self, item_bytes, shards):
        super().__init__(None)
        self.item_bytes, self.shards = item_bytes, shards
        self.count = self.most_bytes = self.most_inputs = 0

    def inputs(self, items):
        return [len(items)]

    def add_cut(self, function, whole, start, stop):
        self.count += 1
        nbytes, shards = whole
        return nbytes * (stop - start) / shards, stop - start

    def add(self, stage, function, *arguments):
        self.count += 1
        if stage == "send":
            blocks = [(arguments[1] * self.item_bytes, self.shards)]
        elif stage in ("join", "finish"):
            blocks = [each for each in arguments if isinstance(each, tuple)]
        else:
            return None
        nbytes = sum(nbytes for nbytes, _ in blocks)
        self.most_bytes = max(self.most_bytes, nbytes)
        self.most_inputs = max(self.most_inputs, len(blocks))
        return nbytes, blocks[0][1]


@pytest.mark.parametrize(
    ("rows", "row_bytes", "most_tasks", "most_bytes"),
    [
        (10**10, 20, 60_000, 0.6 * GB),
        (10**11, 20, 180_000, 1.5 * GB),
        (10**12, 20, 450_000, 3 * GB),
        (10**12, 9, 300_000, 2.5 * GB),
    ],
    ids=["10B queries", "100B queries", "1T queries", "1T sort"],
)
def test_a_large_shuffle_has_few_and_small_tasks(rows, row_bytes, most_tasks, most_bytes):
    partitions, shards = range(rows // PARTITION_ROWS), math.ceil(rows / rows_per_shard(rows))
    graph = WeighedGraph(PARTITION_ROWS * row_bytes, shards)
    routing.add_shuffle(graph, Shuffle(abs, partitions, abs, sum, shards, rows * row_bytes), cores=1000)
    assert graph.count < most_tasks and graph.most_bytes < most_bytes and graph.most_inputs <= 48


@pytest.mark.parametrize("table_rows", [10**8, 10**12])
def test_the_keys_of_a_trillion_rows_meet_a_table_in_few_and_small_tasks(table_rows):
    rows, key_bytes, indexed_bytes = 10**12, 12, 29
    shards = joining._least_shards(table_rows * indexed_bytes, input_bytes=rows * key_bytes)
    assert (table_rows * indexed_bytes + rows * key_bytes) / shards < 3 * GB
    partitions = range(rows // PARTITION_ROWS)
    graph = WeighedGraph(PARTITION_ROWS * key_bytes, shards)
    blocks = routing.add_senders(graph, abs, partitions, len(partitions))
    assert len(routing.add_shards(graph, blocks, shards, rows * key_bytes, cores=1000)) == shards
    assert graph.count < 350_000 and graph.most_bytes < 3 * GB and graph.most_inputs <= 48


def one_row_a_shard(shards, item):
    yield Chunk(np.arange(shards + 1), {"item": np.full(shards, item)})


def test_a_cut_has_one_chunk_however_many_were_sent():
    block = routing.ShuffleBlock(0, [chunk for item in range(50) for chunk in one_row_a_shard(8, item)])
    [chunk] = routing._cut(block, 2, 5).chunks
    assert chunk.offsets.tolist() == [0, 50, 100, 150]
    assert Shard([chunk], 1).load()["item"].tolist() == list(range(50))


def test_very_many_local_shards_do_not_each_read_every_chunk(monkeypatch):
    reads = []
    read_into = spill._SpilledChunk.read_into
    monkeypatch.setattr(spill._SpilledChunk, "read_into", lambda *arguments: reads.append(read_into(*arguments)))
    monkeypatch.setattr(spill, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(regrouping, "_MOST_GROUPS", 16)
    shards, chunks = local._MOST_SHARDS_IN_ONE_ROUND + 1, 30

    def is_whole(_, shard):
        return shard.load()["item"].tolist() == list(range(chunks))

    with open_executor(RunSpec(workers=1)) as executor:
        split = partial(one_row_a_shard, shards)
        assert executor.shuffle(split, range(chunks), is_whole, all, shards=shards, nbytes=1, title="x")
    assert shards < len(reads) <= shards + 16 * chunks
