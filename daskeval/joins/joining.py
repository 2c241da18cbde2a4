"""Reads the joined tables, and gives each partition of the input what it needs to find its matches."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from daskeval.batches import Batch, Column
from daskeval.chunks import Chunk
from daskeval.errors import InputError
from daskeval.execution import Executor, Kept, Shard, check_cancelled
from daskeval.joins import exchange
from daskeval.joins.inputs import JoinedInput
from daskeval.joins.join import Join
from daskeval.joins.lookups import KeptMatches, Lookup, Probe, input_keys, match_shard
from daskeval.joins.step import JoinStep
from daskeval.joins.table import QUERY, JoinedTable, table_rows, value_column
from daskeval.record import Record
from daskeval.sources import Partition, Source
from daskeval.sources.blocks import Block
from daskeval.sources.conversion import Converter
from daskeval.sources.steps import Step
from daskeval.sources.values.buffers import from_numpy, stored
from daskeval.tallies import Tally, merge_tallies

SMALL_TABLE_BYTES = 256 << 20  # with its index; every worker holds one
SHARD_BYTES = 8 << 20  # which is indexed and probed within the processor's cache
_INDEX_BYTES = 20  # for each row
_LARGEST_SHARD = 16  # times the usual size
_INPUT_BYTES_PER_SHARD = 1 << 30  # as stored. Their keys meet the table's in one task
_FEW_SHARDS = 16  # a table that would have no more is most likely small, and is not cut at all
_USUAL_MOST_SHARDS = 256
_MOST_SHARDS = 1 << 14


class _Item(Record):
    """An item for the executor, which reaches its task as the tuple that its upstream has become."""

    upstream: tuple[Kept, ...]

    def resolved(self, computed: Sequence[Any]) -> Sequence[Any]:
        return computed


@dataclass(eq=False)
class _JoinedPartition(Partition):
    """A partition whose join steps await their look-ups: a whole table, or its own matches, for each in turn."""

    stored: Partition
    steps: tuple[Step, ...]
    upstream: tuple[Any, ...]  # the stored partition's, and then one for each join

    def read(self, *_: Any, **__: Any) -> Iterator[Batch]:
        raise RuntimeError("A joined partition can be read only by a task of the executor that prepared it.")

    def resolved(self, computed: Sequence[Any]) -> Partition:
        frame, *kept = computed
        partition = self.stored if frame is None else self.stored.resolved(frame)
        steps = []
        for step in self.steps:
            if isinstance(step, JoinStep):
                step = step.replace(lookup=_lookup(step.join, kept.pop(0), is_checked=frame is not None))
            steps.append(step)
        return partition.with_steps(steps)


def _lookup(join: Join, kept: JoinedTable | Shard, is_checked: bool) -> Lookup:
    return Probe(join, kept) if isinstance(kept, JoinedTable) else KeptMatches(join, kept, is_checked)


class _Numbered(Record):
    """A partition of the input, with its place among them."""

    number: int
    partition: Partition
    upstream: Any

    def resolved(self, computed: Any) -> "_Numbered":
        return _Numbered(self.number, self.partition.resolved(computed), None)


class Judgements(Record):
    """The judgements in a whole table or in a shard of one, each once, whether or not a row met them."""

    join: Join
    steps: tuple[Step, ...]  # those that derive the label from the table's columns
    upstream: Any

    def resolved(self, computed: JoinedTable | Shard) -> "Judgements":
        return self.replace(upstream=computed)

    def read(self, query: Column, label: Column) -> Iterator[Batch]:
        join = self.join
        table = self.upstream if isinstance(self.upstream, JoinedTable) else _table(join, [self.upstream])
        if table is None:
            return
        rows = table.one_row_a_key()
        columns = {name: rows[value_column(own)] for name, own in join.columns.items()}
        columns |= dict.fromkeys(join.flags, from_numpy(np.ones(len(rows), bool)))
        batch = Converter([label], self.steps)(
            Block(len(rows), {}, 0).with_columns(columns, join.notations), join.origin, 0
        )
        assert batch is not None
        yield replace(batch, columns={**batch.columns, query: stored(rows[QUERY])})


class Joining:
    """The joins of one run. They are carried out when first needed, and what they keep lasts until `close`."""

    def __init__(self, opened: JoinedInput, partitions: Sequence[Partition], executor: Executor) -> None:
        self.joins = opened.joins
        self._opened = opened
        self._stored = partitions
        self._executor = executor
        self._keeping = ExitStack()
        self._tallies: list[Tally] = []
        self._judgements: list[Judgements] = []

    def close(self) -> None:
        self._keeping.close()

    @cached_property
    def partitions(self) -> Sequence[Partition]:
        """The input's partitions, ready for the executor's tasks."""
        if not self._opened.tables:
            return self._stored
        steps: list[Step] = []
        kept_by_join: list[Sequence[Kept]] = []
        for step in self._opened.source.steps:
            if isinstance(step, JoinStep):
                step, kept = self._join(step, self._awaiting(steps, kept_by_join))
                kept_by_join.append(kept)
            steps.append(step)
        return self._awaiting(steps, kept_by_join)

    def tally(self) -> Tally:
        """Return what was counted in the tables, and in shuffles. The steps count the rest as they run."""
        _ = self.partitions
        return merge_tallies(self._tallies)

    def whole_tally(self) -> Tally:
        """Add what the steps count, in a pass of its own. It is for a caller whose passes keep no tally."""
        of_rows = self._executor.reduce(_tally_of, self.partitions, merge_tallies, title="Joining")
        return merge_tallies([of_rows, self.tally()])

    def judgements(self) -> Sequence[Judgements]:
        """Return the parts of the table that holds judgements, if one does."""
        _ = self.partitions
        return self._judgements

    def _awaiting(self, steps: Sequence[Step], kept_by_join: Sequence[Sequence[Kept]]) -> list[Partition]:
        """Return the partitions with these steps only, and with what has been kept for the joins among them."""
        partitions: list[Partition] = []
        for number, partition in enumerate(self._stored):
            upstream = (partition.upstream, *(kept[number] for kept in kept_by_join))
            partitions.append(_JoinedPartition(partition.with_steps(()), tuple(steps), upstream))
        return partitions

    def _join(self, step: JoinStep, partitions: list[Partition]) -> tuple[JoinStep, Sequence[Kept]]:
        """Return the step as tasks get it, and the upstream that it has in each partition."""
        join = step.join
        holders: Sequence[Kept]  # of the table's rows
        kept: Sequence[Kept]
        with ExitStack() as reading:
            shards, tally = self._read_table(join, self._opened.tables[join.name], reading)
            self._tallies.append(_about_join_where(tally))
            step = step.replace(sample=None, latest=tally.highest.get(join.fact("latest"), 0))
            if _memory_for(join, tally) <= SMALL_TABLE_BYTES:
                table, built = self._keeping.enter_context(self._executor.keep(partial(_build, join), _Item(shards)))
                self._tallies.append(built)
                holders = (table,)
                kept = [table] * len(partitions)
            else:
                kept = self._shuffle(step, shards, partitions)
                holders = shards
                if join.query:
                    self._keeping.push(reading.pop_all())
        if join.query:
            self._judgements = [Judgements(join, self._opened.label_steps, holder) for holder in holders]
        return step, kept

    def _read_table(self, join: Join, table: Source, reading: ExitStack) -> tuple[tuple[Kept, ...], Tally]:
        """Deal a table's rows into shards by their keys. If those prove too few, deal them again."""
        partitions = table.partitions(named_only=True)
        count = _usual_shards(table.bytes)
        count = count if count > _FEW_SHARDS else 1
        while True:
            send = partial(_send_table, join, count)
            shuffle = self._executor.keep_shards(send, partitions, shards=count, title=f"Reading {join.origin}")
            shards, tally = reading.enter_context(shuffle)
            if not tally.counts.get(join.fact("rows")):
                raise InputError(f"{join.origin} has no row with a key to join. Check --on, and any --join-where.")
            nbytes = _memory_for(join, tally)
            needed = _least_shards(nbytes, self._opened.source.bytes)
            if nbytes <= SMALL_TABLE_BYTES or needed <= count:
                return tuple(shards), tally
            reading.close()
            count = max(needed, _usual_shards(nbytes))

    def _shuffle(self, step: JoinStep, table: Sequence[Kept], partitions: list[Partition]) -> Sequence[Kept]:
        """Deal the input's keys into the table's shards, match them there, and send the matches back."""
        join = step.join
        numbered = [_Numbered(number, each, each.upstream) for number, each in enumerate(partitions)]
        send = partial(_send_keys, join, step.latest, len(table))
        with self._executor.keep_shards(send, numbered, shards=len(table), title="Reading keys") as (keys, sent):
            is_checked = any(partition.upstream is not None for partition in self._stored)
            match = partial(_match, join, len(partitions), is_checked)
            pairs = [_Item(pair) for pair in zip(table, keys, strict=True)]
            shuffle = self._executor.keep_shards(match, pairs, shards=len(partitions), title="Joining")
            matches, matched = self._keeping.enter_context(shuffle)
        self._tallies += [matched, sent]
        return matches


def _least_shards(table_bytes: int, input_bytes: int) -> int:
    """Return the number of shards that it takes for one of each side to fit in a task."""
    count = max(table_bytes / (_LARGEST_SHARD * SHARD_BYTES), input_bytes / _INPUT_BYTES_PER_SHARD)
    return min(math.ceil(count), _MOST_SHARDS)


def _usual_shards(table_bytes: int) -> int:
    for_speed = min(math.ceil(table_bytes / SHARD_BYTES), _USUAL_MOST_SHARDS)
    return max(for_speed, _least_shards(table_bytes, 0))


def _about_join_where(tally: Tally) -> Tally:
    """A filter tallies the very words of its notes, and takes its conditions for --where's."""
    return replace(tally, counts={name.replace("--where", "--join-where"): n for name, n in tally.counts.items()})


def _tally_of(partition: Partition) -> Tally:
    tally = Tally()
    for _ in partition.read([], coalesce=True, tally=tally):
        check_cancelled()
    return tally


def _memory_for(join: Join, tally: Tally) -> int:
    return tally.counts[join.fact("bytes")] + _INDEX_BYTES * tally.counts[join.fact("rows")]


def _send_table(join: Join, shards: int, partition: Partition, tally: Tally) -> Iterator[Chunk]:
    return exchange.by_key(table_rows(join, partition, tally), shards, tally)


def _send_keys(join: Join, latest: int, shards: int, item: _Numbered, tally: Tally) -> Iterator[Chunk]:
    return exchange.by_key(input_keys(join, latest, item.number, item.partition, tally), shards, tally)


def _table(join: Join, shards: Sequence[Shard]) -> JoinedTable | None:
    batches = [batch for shard in shards for batch in exchange.received(shard)]
    return JoinedTable(join, exchange.concatenated(batches, join.origin)) if batches else None


def _build(join: Join, shards: Sequence[Shard], tally: Tally) -> JoinedTable | None:
    table = _table(join, shards)
    tally.count(join.fact("keys"), table.keys if table else 0)
    return table


def _match(join: Join, partitions: int, is_checked: bool, pair: Sequence[Shard], tally: Tally) -> Iterator[Chunk]:
    table, keys = pair
    return match_shard(join, _build(join, [table], tally), keys, partitions, is_checked, tally)
