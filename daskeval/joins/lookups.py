"""The two ways in which a task learns its rows' matches: by probing a small table, or from what a shuffle found."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from daskeval.batches import Column, Keys
from daskeval.chunks import Chunk
from daskeval.compiled import kernel, pooled
from daskeval.errors import RunError
from daskeval.execution import SENT_ROWS, Shard
from daskeval.joins import exchange
from daskeval.joins.index import NO_ROW
from daskeval.joins.join import Join
from daskeval.joins.keys import CODE, as_columns, keys_in, without_nulls
from daskeval.joins.table import TIME, JoinedTable, Matches, value_column
from daskeval.record import Record
from daskeval.sources import Partition
from daskeval.sources.values.buffers import from_numpy, stored
from daskeval.tallies import Tally

# Finds the matches of a block, given its number of rows and the columns that the look-up reads.
Find = Callable[[int, dict[Column, Any]], Matches]

_PLACE = "place"  # of a row among those of its partition that reach the join
_PARTITION = b"partition"
_MATCHED_BYTES = 16 << 20  # of keys, at a time
_OTHER_ORDER = (
    "The input's rows came in another order when they were read again, so the join cannot pair them. "
    "Persist the Dask DataFrame, or save it as files."
)


class Lookup(Record):
    """A look-up serves one partition of the input."""

    join: Join

    @property
    @abstractmethod
    def reads_keys(self) -> bool: ...

    @abstractmethod
    def start(self, tally: Tally) -> tuple[pa.RecordBatch | None, Find]:
        """Return the joined rows, if there are any, and the function that matches each block in turn with them."""


class Probe(Lookup):
    """Looks each row's key up in the whole table."""

    table: JoinedTable

    @property
    def reads_keys(self) -> bool:
        return True

    def start(self, tally: Tally) -> tuple[pa.RecordBatch, Find]:
        join = self.join
        used = tally.sets.setdefault(join.fact("used"), self.table.no_keys())

        def find(_count: int, columns: dict[Column, Any]) -> Matches:
            keys = join.keys.keys(columns)
            matches = self.table.match(keys, columns[join.window.time] if join.window else None, used)
            _note_unmatched(join, keys, matches, tally)
            return matches

        return self.table.rows, find


class KeptMatches(Lookup):
    """Has the joined values of a partition's rows, by their places, so that no pass joins them again."""

    shard: Shard
    is_checked: bool  # the rows may not come in the same order each time, so their keys are compared

    @property
    def reads_keys(self) -> bool:
        return self.is_checked

    def start(self, tally: Tally) -> tuple[pa.RecordBatch | None, Find]:
        batches = list(exchange.received(self.shard))
        joined = exchange.concatenated(batches, self.join.origin) if batches else None
        row_at = _rows_by_place(np.zeros(0, np.uint32) if joined is None else stored(joined[_PLACE]))
        done = 0

        def find(count: int, columns: dict[Column, Any]) -> Matches:
            nonlocal done
            own = row_at[done : done + count]
            done += count
            places = np.flatnonzero(own != NO_ROW)
            matches = Matches(places, own if len(places) == len(own) else own[places])
            if self.is_checked and joined is not None:
                codes = self.join.keys.keys(columns).codes
                if not np.array_equal(codes[places], stored(joined[CODE])[matches.rows]):
                    raise RunError(_OTHER_ORDER)
            return matches

        return joined, find


def _rows_by_place(places: np.ndarray) -> np.ndarray:
    rows = pooled(int(places.max(initial=0)) + 1, np.int32)
    rows.fill(NO_ROW)
    _invert(places, rows)
    return rows


@kernel
def _invert(places: np.ndarray, rows: np.ndarray) -> None:
    for row in range(len(places)):
        rows[places[row]] = row


def input_keys(join: Join, latest: int, number: int, partition: Partition, tally: Tally) -> Iterator[pa.RecordBatch]:
    """Read the keys of a partition of the input, each with the address to which its match must be sent."""
    window = join.window
    done = 0
    for batch in partition.read([*join.keys.columns, *([window.time] if window else [])], coalesce=True):
        keys = join.keys.keys(batch.columns)
        rows = pa.record_batch(as_columns(keys), metadata={_PARTITION: str(number)})
        is_null = keys.is_null
        if window:
            times = batch.columns[window.time]
            mature = window.mature_rows(times, latest, batch.origin)
            rows = rows.append_column(TIME, from_numpy(times)).take(from_numpy(mature))
            is_null = None if is_null is None else is_null[mature]
        rows = rows.append_column(_PLACE, from_numpy(np.arange(done, done + len(rows), dtype=np.uint32)))
        done += len(rows)
        if is_null is not None and is_null.any():
            tally.examples.setdefault(join.fact("unmatched"), join.keys.null_spelling)
        yield without_nulls(rows, is_null)


def match_shard(
    join: Join, table: JoinedTable | None, keys: Shard, partitions: int, is_checked: bool, tally: Tally
) -> Iterator[Chunk]:
    """Match one shard of the input's keys, and send the joined values back to the partitions that they are for."""
    if table is None:
        for rows in islice(exchange.received(keys), 1):
            tally.examples.setdefault(join.fact("unmatched"), join.keys.spelt(keys_in(rows), 0))
        return
    used = table.no_keys()
    names = [value_column(column.name) for column in join.stored_columns]
    values = table.rows.select([*names, CODE] if is_checked else names)
    for batches in exchange.groups(exchange.received(keys), _MATCHED_BYTES):
        rows = pa.concat_batches(batches)
        own_keys = keys_in(rows)
        matches = table.match(own_keys, stored(rows[TIME]) if join.window else None, used)
        _note_unmatched(join, own_keys, matches, tally)
        tally.count(SENT_ROWS, len(rows))
        places = rows[_PLACE] if len(matches.places) == len(rows) else rows[_PLACE].take(from_numpy(matches.places))
        columns = [column.take(from_numpy(matches.rows)) for column in values.columns]
        matched = pa.record_batch([places, *columns], [_PLACE, *values.schema.names])
        yield exchange.to_chunk(_by_partition(batches, matches.places, matched), partitions)
    tally.count(join.fact("used"), np.bitwise_count(used).sum())


def _by_partition(
    batches: Sequence[pa.RecordBatch], places: np.ndarray, matched: pa.RecordBatch
) -> dict[int, pa.RecordBatch]:
    """Cut the matches of some batches, which come in the order of their partitions, into each partition's."""
    numbers = [int(batch.schema.metadata[_PARTITION]) for batch in batches]
    stops = np.searchsorted(places, np.cumsum([len(batch) for batch in batches]))
    last_stops = dict(zip(numbers, stops.tolist(), strict=True))
    spans = zip(last_stops, pairwise([0, *last_stops.values()]), strict=True)
    return {number: matched[start:stop] for number, (start, stop) in spans if stop > start}


def _note_unmatched(join: Join, keys: Keys, matches: Matches, tally: Tally) -> None:
    if len(matches.places) < len(keys.codes) and join.fact("unmatched") not in tally.examples:
        in_place = np.count_nonzero(matches.places == np.arange(len(matches.places)))  # those before the first gap
        tally.examples[join.fact("unmatched")] = join.keys.spelt(keys, int(in_place))
