"""The steps that test rows for `--where` and `--reference`, and look out for the texts that those name."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskeval.batches import IS_REFERENCE, Column
from daskeval.errors import InputError
from daskeval.sources.blocks import FEW_ROWS, Block, Notation
from daskeval.sources.comparisons import ColumnComparison
from daskeval.sources.conditions import Condition
from daskeval.sources.formats.request import ValueRanges
from daskeval.sources.source import Partition
from daskeval.sources.steps import Kinds, Step, Transform
from daskeval.sources.values.buffers import flags, from_numpy, from_texts, plain
from daskeval.sources.values.operands import to_texts
from daskeval.tallies import Tally

# A tally counts the blocks that hold a text under one of these, followed by what to say if there are none.
_NOTE = "unless held, note: "
_ERROR = "unless held, stop: "


class Filter(Step):
    """A filter keeps the rows that meet all of its conditions."""

    conditions: tuple[Condition, ...]
    held: frozenset[tuple[str, str]] = frozenset()  # named texts that folders have, which may not be read

    @property
    def reads(self) -> Sequence[Column]:
        return [column for condition in self.conditions for column in condition.reads]

    @property
    def removes_rows(self) -> bool:
        return True

    @property
    def definition(self) -> object:
        return sorted(condition.definition for condition in self.conditions)

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        meets = self.start_test(tally)

        def apply(block: Block) -> Block:
            kept = meets(block)
            return block if kept.all() else block.only(wanted).taken(np.flatnonzero(kept))

        return apply

    def start_test(self, tally: Tally) -> Callable[[Block], np.ndarray]:
        """Return the function that tells which rows of a partition's blocks meet the conditions."""
        tests = [condition.start() for condition in self.conditions]
        lookout = _Lookout(self, tally)

        def meets(block: Block) -> np.ndarray:
            lookout.search(block)
            kept = tests[0](block)
            for test in tests[1:]:
                kept = kept & _tested(test, block, kept)
            return kept

        return meets

    def may_keep(self, ranges: Callable[[str], ValueRanges | None], groups: int) -> np.ndarray:
        """Tell which row groups may hold a row that is kept, from each column's least and greatest values in them."""

        def within(bounds: Sequence[ColumnComparison]) -> np.ndarray:
            verdicts = np.ones(groups, bool)
            for bound in bounds:
                known = ranges(bound.column)
                if known:
                    verdicts &= bound.may_hold_within(known)
            return verdicts

        return np.all([np.any(list(map(within, each.bounds)), axis=0) for each in self.conditions], axis=0)


class ReferenceFlag(Step):
    """Adds the column that tells the reference's rows from the others."""

    selection: Filter

    @property
    def reads(self) -> Sequence[Column]:
        return self.selection.reads

    @property
    def makes(self) -> Sequence[str]:
        return (IS_REFERENCE.name,)

    @property
    def definition(self) -> object:
        return IS_REFERENCE.name, self.selection.definition

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        meets = self.selection.start_test(tally)
        return lambda block: block.with_columns({IS_REFERENCE.name: from_numpy(meets(block).astype(np.float32))})


def _tested(test: Callable[[Block], np.ndarray], block: Block, kept: np.ndarray) -> np.ndarray:
    """Test all rows, which is quickest. If that fails, test only those that the earlier conditions kept."""
    try:
        return test(block)
    except InputError:
        verdicts = np.zeros(block.rows, bool)
        if kept.any():
            verdicts[kept] = test(block.taken(np.flatnonzero(kept)))
        return verdicts


class _Lookout:
    """Searches one partition for the texts that conditions name, until it has found them."""

    def __init__(self, step: Filter, tally: Tally) -> None:
        self._tally = tally
        self._sought: dict[str, dict[str, str]] = {}  # for each column and text, its name in the tally
        for condition in step.conditions:
            for column, text in condition.named_texts:
                entry = _entry(condition, column, text)
                tally.count(entry, (column, text) in step.held)
                if not tally.counts[entry]:
                    self._sought.setdefault(column, {})[text] = entry

    def search(self, block: Block) -> None:
        for column, entries in self._sought.items():
            for rows in (FEW_ROWS, block.rows):  # most texts are among the first few rows
                if entries:
                    self._tick_off(entries, block.read(column, partial(_distinct_texts, rows)))

    def _tick_off(self, entries: dict[str, str], values: pa.Array) -> None:
        texts = list(entries)
        are_held = flags(pc.is_in(to_texts(from_texts(texts)), values.cast(pa.string())))
        for place in np.flatnonzero(are_held):
            self._tally.count(entries.pop(texts[place]), 1)


def _distinct_texts(rows: int, array: pa.Array, _notation: Notation | None) -> pa.Array:
    array = array[:rows]
    if isinstance(array, pa.DictionaryArray):
        return to_texts(plain(array.dictionary).take(array.indices.unique()))
    return to_texts(plain(array).unique())


def _entry(condition: Condition, column: str, text: str) -> str:
    absence = f"No row that was read has {text!r} in column {column!r}"
    if isinstance(condition, ColumnComparison) and condition.is_doubtful:
        return f"{_ERROR}{absence}, and --where cannot read it as SQL. Put each text in 'single quotes'."
    return f"{_NOTE}{absence}, which a condition names. Check its spelling and letter case."


def search_for_texts(partitions: Sequence[Partition]) -> Tally:
    """Read until each text that a condition names has been found, which the first block usually settles."""
    tally = Tally()
    for partition in partitions:
        filters = [step for step in partition.steps if isinstance(step, Filter)]
        if not any(condition.named_texts for step in filters for condition in step.conditions):
            break
        for _ in partition.read([], coalesce=True, tally=tally):
            if not _unheld(tally):
                return tally
    return tally


def _unheld(tally: Tally) -> list[str]:
    return [entry for entry, count in tally.counts.items() if not count and entry.startswith((_NOTE, _ERROR))]


def notes_on_texts(tally: Tally) -> list[str]:
    """Return a note for each named text that no row held. One that may have been meant as SQL is refused."""
    unheld = _unheld(tally)
    for entry in unheld:
        if entry.startswith(_ERROR):
            raise InputError(entry.removeprefix(_ERROR))
    return [entry.removeprefix(_NOTE) for entry in unheld]
