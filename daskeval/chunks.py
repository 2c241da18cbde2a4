"""The rows of a shuffle, as the core hands them to whatever runs it."""

from typing import NamedTuple

import numpy as np

Columns = dict[str, np.ndarray]


class Chunk(NamedTuple):
    """Rows in shard order: shard i has those from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    columns: Columns

    @property
    def rows(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + sum(column.nbytes for column in self.columns.values())

    @property
    def dtypes(self) -> dict[str, np.dtype]:
        return {name: column.dtype for name, column in self.columns.items()}

    def read_into(self, out: Columns, start: int) -> None:
        for name, column in out.items():
            column[:] = self.columns[name][start : start + len(column)]
