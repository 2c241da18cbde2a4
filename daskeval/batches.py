"""Batches of typed columns: what sources hand out, and all that the core ever sees of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

NO_TIME = NO_ID = -(2**63)
NO_LIST = -1  # the size of a list that is null


class Kind(StrEnum):
    """The form in which a column is wanted."""

    NUMBER = "number"  # read-only floats, (rows,); null is NaN
    VECTOR = "vector"  # read-only floats, (rows, k); a null row is all NaN
    CATEGORY = "category"  # Categories
    TAGS = "tags"  # TagLists
    TIME = "time"  # int64 microseconds since 1970 UTC, or NO_TIME
    ID = "id"  # an int64 hash of the value, or NO_ID
    KEY = "key"  # Keys
    TEXT = "text"  # a pyarrow.Array of text as SQL reads it, perhaps a dictionary
    CELL = "cell"  # a pyarrow.Array of text that is yet to be read, with a point as its decimal mark
    RAW = "raw"  # a pyarrow.Array
    OPERAND = "operand"  # a polars.Series, as SQL reads the column


class Column(NamedTuple):
    """A column's name, and the form in which it is wanted."""

    name: str
    kind: Kind
    are_ids: bool = False  # its categories tell slices or groups apart, so they must not have been rounded
    type: Any = None  # an operand's `ValueType`
    may_be_null: bool = False  # an operand's nulls are no missing values


IS_REFERENCE = Column("meets --reference", Kind.NUMBER)  # 1 or 0


class Categories(NamedTuple):
    """Row i holds `values[codes[i]]`. The list grows from batch to batch, and codes keep their meaning."""

    codes: np.ndarray
    values: list[str | None]


class TagLists(NamedTuple):
    """Row i holds the next `sizes[i]` of the items, or has NO_LIST."""

    sizes: np.ndarray
    items: Categories

    def rows_of_items(self) -> np.ndarray:
        return np.arange(len(self.sizes)).repeat(self.sizes.clip(0))

    def of_rows(self, positions: np.ndarray) -> "TagLists":
        """The lists at these positions, which are in rising order."""
        is_kept = np.isin(self.rows_of_items(), positions)
        return TagLists(self.sizes[positions], self.items._replace(codes=self.items.codes[is_kept]))


class Keys(NamedTuple):
    """The keys of a join. Two are equal if their codes are, and their texts too."""

    codes: np.ndarray  # int64: an integer itself, or else a hash of the text
    texts: Any = None  # a pyarrow.Array that is null for integers, or None if all are integers
    is_null: np.ndarray | None = None  # None stands for no such rows


@dataclass
class Batch:
    """Consecutive rows, with each column in the form that its `Kind` says."""

    rows: int
    columns: dict[Column, Any]
    origin: str  # for messages
    position: int  # position + i identifies row i, alike in every run


class Preview(Protocol):
    """What a run is planned from: an input's column names and its first rows."""

    columns: list[str]

    def sample(self, columns: Sequence[Column]) -> Batch | None:
        """The first few thousand rows, or None if there are no rows."""

    def spelling(self, name: str) -> str | None:
        """The column or folder key of this name, in any letter case."""

    def apparent_type(self, name: str) -> Any:
        """A column's `ValueType`, or None if its first rows do not show it."""

    def is_vector(self, name: str) -> bool:
        """Whether a column has a list of numbers in each row."""
