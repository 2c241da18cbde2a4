"""Batches of typed columns: what sources hand out, and all that the core ever sees of the data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

NO_TIME = NO_ID = -(2**63)


class Kind(StrEnum):
    NUMBER = "number"  # read-only floats, (rows,); null is NaN
    VECTOR = "vector"  # read-only floats, (rows, k); a null row is all NaN
    CATEGORY = "category"  # Categories
    TIME = "time"  # int64 microseconds since 1970 UTC, or NO_TIME
    ID = "id"  # an int64 hash of the value, or NO_ID
    RAW = "raw"  # a pyarrow.Array


class Column(NamedTuple):
    name: str
    kind: Kind


class Categories(NamedTuple):
    """Row i holds `values[codes[i]]`. The list grows from batch to batch, and codes keep their meaning."""

    codes: np.ndarray
    values: list[str | None]


@dataclass
class Batch:
    rows: int
    columns: dict[Column, Any]
    origin: str  # for messages
    position: int  # position + i identifies row i, alike in every run
