"""One join, with its options resolved against the columns of both sides."""

import numpy as np

from daskeval.batches import NO_TIME, Column, Kind
from daskeval.errors import InputError
from daskeval.joins.keys import KeyColumns
from daskeval.record import Record
from daskeval.sources.blocks import Notation


class Window(Record):
    """The span after a row's time within which a match counts."""

    time: Column
    joined_time: Column
    microseconds: int

    def mature_rows(self, times: np.ndarray, latest: int, origin: str) -> np.ndarray:
        """Return the places of the rows whose span has ended by the joined table's latest time."""
        check_times(times, self.time, origin, "--where")
        return np.flatnonzero(times <= latest - self.microseconds)


class Preference(Record):
    """Which of a key's rows counts when they disagree."""

    column: Column
    is_latest: bool


class Join(Record, kw_only=True):
    """All that a task needs to know of a join."""

    name: str  # `join`, `join2`...
    origin: str  # the joined table, as messages name it
    fingerprint: str | None  # of the table's rows; None if they cannot be cached
    keys: KeyColumns
    joined_keys: KeyColumns
    columns: dict[str, str]  # the table's name for each column that is added
    notations: dict[str, Notation]  # of those among them that are a delimited file's cells
    flags: tuple[str, ...]  # the names of `join.matched`, if it is used
    unmatched: str  # error, drop or keep
    window: Window | None = None
    preference: Preference | None = None
    query: Column | None = None  # the table's column of queries, if its rows are judgements

    @property
    def stored_columns(self) -> list[Column]:
        """The table's columns that are added. Cells stay text, so that they are read as the input's own would be."""
        kinds = {own: Kind.CELL if name in self.notations else Kind.RAW for name, own in self.columns.items()}
        return [Column(*each) for each in kinds.items()]

    def fact(self, name: str) -> str:
        """Name one of this join's facts in a tally."""
        return f"{self.name}.{name}"


def check_times(times: np.ndarray, column: Column, origin: str, option: str) -> None:
    if times.min() == NO_TIME:
        raise InputError(
            f"{origin}: column {column.name!r} has a missing time, so --within cannot tell what its row matches. "
            f'Mend it, or leave such rows out with {option} "{column.name} IS NOT NULL".'
        )
