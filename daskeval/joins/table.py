"""A joined table in memory, or one shard of it: which of its rows, if any, goes with each row of the input."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import NO_TIME, Batch, Column, Keys, Kind
from daskeval.compiled import kernel
from daskeval.errors import InputError
from daskeval.joins.index import NO_ROW, KeyIndex
from daskeval.joins.join import Join, check_times
from daskeval.joins.keys import as_columns, keys_in, without_nulls
from daskeval.sources import Partition
from daskeval.sources.blocks import Notation
from daskeval.sources.values.buffers import from_numpy, from_texts, is_text, plain, stored
from daskeval.sources.values.categories import CategoryReader
from daskeval.sources.values.extensions import is_period
from daskeval.sources.values.numbers import to_numbers
from daskeval.spelling import NULL_SPELLINGS
from daskeval.tallies import Tally

# The columns that travel beside the keys. The others are named by `value_column`.
TIME = "time"
QUERY = "query"
_RANK = "rank"


def value_column(name: str) -> str:
    return f"value of {name}"


def table_rows(join: Join, partition: Partition, tally: Tally) -> Iterator[pa.RecordBatch]:
    """Read a partition of a joined table in the form that `JoinedTable` takes, less the rows that have no key."""
    columns = [*join.joined_keys.columns, *join.stored_columns]
    if join.window:
        columns.append(join.window.joined_time)
    if join.preference:
        columns.append(join.preference.column)
    if join.query:
        columns.append(join.query)
    for batch in partition.read(list(dict.fromkeys(columns)), coalesce=True, tally=tally):
        keys = join.joined_keys.keys(batch.columns)
        rows = without_nulls(pa.record_batch(as_columns(keys) | _other_columns(join, batch, tally)), keys.is_null)
        tally.count(join.fact("null_keys"), batch.rows - len(rows))
        tally.count(join.fact("rows"), len(rows))
        tally.count(join.fact("bytes"), rows.nbytes)
        if len(rows):
            tally.examples.setdefault(join.fact("key"), join.joined_keys.spelt(keys_in(rows), 0))
            yield rows


def _other_columns(join: Join, batch: Batch, tally: Tally) -> dict[str, pa.Array]:
    columns = {value_column(column.name): without_dictionary(batch.columns[column]) for column in join.stored_columns}
    if join.window:
        times = batch.columns[join.window.joined_time]
        check_times(times, join.window.joined_time, batch.origin, "--join-where")
        tally.reach(join.fact("latest"), times.max())
        columns[TIME] = from_numpy(times)
    if join.preference:
        ranks = batch.columns[join.preference.column]
        columns[_RANK] = (
            without_dictionary(ranks) if isinstance(ranks, pa.Array) else from_numpy(ranks, ranks > NO_TIME)
        )
    if join.query:
        columns[QUERY] = from_numpy(batch.columns[join.query])
    return columns


def without_dictionary(array: pa.Array) -> pa.Array:
    """Return plain values, since every shard would get the whole of a dictionary."""
    return array if is_period(array.type) else plain(array)


class Matches(NamedTuple):
    """The rows of the input that have a match, in order, and the joined row that each takes its values from."""

    places: np.ndarray
    rows: np.ndarray


class JoinedTable:
    """A joined table holds all rows for some keys. Unless a window decides, it settles at once which of them count."""

    def __init__(self, join: Join, rows: pa.RecordBatch) -> None:
        self.rows = rows
        self._join = join
        self._index = KeyIndex(keys_in(rows))
        self.keys = self._index.distinct
        self._groups = _KeyGroups.of(join, rows, self._index.first_rows) if join.window else None
        self._chosen = None  # the row that counts, for each key's first row; None if that is the first itself
        if not join.window and join.columns and self.keys < len(rows):
            first_rows = self._first_rows()
            always = np.zeros(self.keys, np.int64)
            self._chosen = np.zeros(len(rows), np.int32)
            self._chosen[first_rows] = self._choose(
                _KeyGroups.of(join, rows, self._index.first_rows), first_rows, always
            )

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return self.rows.nbytes + self._index.__sizeof__() + sum(array.nbytes for array in self._groups or ())

    def no_keys(self) -> np.ndarray:
        """Return an empty set of this table's keys, as packed bits."""
        return np.zeros(len(self.rows) // 8 + 1, np.uint8)

    def match(self, keys: Keys, times: np.ndarray | None, used: np.ndarray) -> Matches:
        """Match some rows of the input, and add the keys that they take to the set of `used` ones."""
        places, first_rows = self._index.find(keys)
        if self._groups is None or times is None:
            _add_to_set(first_rows, used)
            return Matches(places, self._settled(first_rows))
        rows = self._choose(self._groups, first_rows, times[places])
        in_window = rows != NO_ROW
        _add_to_set(first_rows[in_window], used)
        return Matches(places[in_window], rows[in_window])

    def one_row_a_key(self) -> pa.RecordBatch:
        return self.rows.take(from_numpy(self._settled(self._first_rows())))

    def _first_rows(self) -> np.ndarray:
        return np.flatnonzero(self._index.first_rows == np.arange(len(self.rows), dtype=np.int32))

    def _settled(self, first_rows: np.ndarray) -> np.ndarray:
        return first_rows if self._chosen is None else self._chosen[first_rows]

    def _choose(self, groups: "_KeyGroups", first_rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        span = self._join.window.microseconds if self._join.window else 0
        chosen = np.empty(len(first_rows), np.int32)
        row, rival = _choose(groups.starts[first_rows], groups.stops[first_rows], times, span, *groups[2:], chosen)
        if rival != NO_ROW:
            raise self._disagreement(row, rival)
        return chosen

    def _disagreement(self, row: int, rival: int) -> InputError:
        join = self._join
        pair = self.rows.take(from_numpy(np.array([row, rival])))
        name = next(column.name for column in join.stored_columns if _variants(pair, [column]).any())
        one, other = (f"{value!r:.40}" for value in pair[value_column(name)].to_pylist())
        found = f"{join.origin} has rows for {join.joined_keys.spelt(keys_in(pair), 0)} that disagree on {name!r}"
        if join.preference:
            return InputError(
                f"{found} ({one} and {other}), and have the same {join.preference.column.name!r}. "
                "Leave one out with --join-where, or add a key to --on."
            )
        return InputError(
            f"{found} ({one} and {other}). Say which counts with --earliest COL or --latest COL, "
            "leave some out with --join-where, or add a key to --on."
        )


class _KeyGroups(NamedTuple):
    """A table's rows in an order that has each key's together, by their time."""

    starts: np.ndarray  # in that order, for each key's first row
    stops: np.ndarray
    rows: np.ndarray
    times: np.ndarray  # all 0 without a window
    ranks: np.ndarray  # the lowest is preferred
    variants: np.ndarray  # equal for rows that agree; empty if no column is added

    @staticmethod
    def of(join: Join, table: pa.RecordBatch, first_rows: np.ndarray) -> "_KeyGroups":
        count = len(table)
        times = stored(table[TIME]) if join.window else np.zeros(count, np.int64)
        sizes = np.bincount(first_rows, minlength=count)
        is_repeated = sizes[first_rows] > 1
        repeated = np.flatnonzero(is_repeated)  # only these need sorting and comparing
        repeated = repeated[np.lexsort((times[repeated], first_rows[repeated]))]
        rows = np.concatenate([repeated, np.flatnonzero(~is_repeated)])

        keys = first_rows[rows]
        heads = np.flatnonzero(np.diff(keys, prepend=NO_ROW))
        starts = np.zeros(count, np.int64)
        starts[keys[heads]] = heads

        rivals = table.take(from_numpy(repeated))
        ranks = np.zeros(count, np.int32)
        if join.preference:
            direction = "descending" if join.preference.is_latest else "ascending"
            ranks[: len(rivals)] = stored(pc.rank(rivals[_RANK], direction, tiebreaker="dense"))
        variants = np.zeros(count if join.columns else 0, np.int32)
        if join.columns:
            variants[: len(rivals)] = _variants(rivals, join.stored_columns)
        return _KeyGroups(starts, starts + sizes, rows, times[rows], ranks, variants)


def _variants(rows: pa.RecordBatch, columns: Iterable[Column]) -> np.ndarray:
    """Number the rows that differ in some columns, from 0."""
    numbers = np.zeros(1, np.int64)
    for column in columns:
        values = _comparable(plain(rows[value_column(column.name)]), is_cells=column.kind is Kind.CELL)
        numbers = _numbered(from_numpy(numbers * len(rows) + _numbered(values)))
    return numbers


def _comparable(array: pa.Array, is_cells: bool) -> pa.Array:
    """Give one form to the values that mean the same, such as null and NaN, or the cells `1` and `1.0`."""
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        return from_texts(list(map(repr, array.to_pylist())))
    if pa.types.is_floating(array.type):
        numbers = to_numbers(array) + np.float64(0)  # -0.0 becomes 0.0
        return from_numpy(numbers, numbers == numbers)
    if is_text(array.type):
        codes, values = CategoryReader()(array, Notation() if is_cells else None)
        is_missing = np.array([is_cells and (value or "") in NULL_SPELLINGS for value in values], bool)
        return from_numpy(codes, ~is_missing[codes])
    return array


def _numbered(array: pa.Array) -> np.ndarray:
    return stored(array.dictionary_encode(null_encoding="encode").indices).astype(np.int64)


@kernel
def _choose(
    starts: np.ndarray,
    stops: np.ndarray,
    earliest: np.ndarray,
    span: int,
    rows: np.ndarray,
    times: np.ndarray,
    ranks: np.ndarray,
    variants: np.ndarray,
    chosen: np.ndarray,
) -> tuple[int, int]:
    """Choose the preferred row of each group, among those in its span. Return two that tie and disagree, if any do."""
    for i in range(len(chosen)):
        first = starts[i]
        stop = stops[i]
        while first < stop:  # a binary search
            middle = (first + stop) >> 1
            if times[middle] < earliest[i]:
                first = middle + 1
            else:
                stop = middle
        best = NO_ROW
        rival = NO_ROW
        for at in range(first, stops[i]):
            if times[at] > earliest[i] + span:
                break
            if best == NO_ROW or ranks[at] < ranks[best]:
                best = at
                rival = NO_ROW
            elif ranks[at] == ranks[best] and variants[at] != variants[best]:
                rival = at
            if not len(variants):
                break
        if rival != NO_ROW:
            return rows[best], rows[rival]
        chosen[i] = NO_ROW if best == NO_ROW else rows[best]
    return NO_ROW, NO_ROW


@kernel
def _add_to_set(members: np.ndarray, bits: np.ndarray) -> None:
    for i in range(len(members)):
        bits[np.uint32(members[i] >> 3)] |= np.uint8(1 << (members[i] & 7))
