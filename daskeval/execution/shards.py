"""The rows of a shuffle: as tasks hand them in, and as each shard gets them back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from daskeval.chunks import Chunk, Columns
from daskeval.execution.tasks import check_cancelled

PIECE_ROWS = 1 << 20


class Block(Protocol):
    """Rows in shard order, in memory or on disk."""

    @property
    def offsets(self) -> np.ndarray: ...

    @property
    def dtypes(self) -> dict[str, np.dtype]: ...

    def read_into(self, out: Columns, start: int) -> None:
        """All the rows of the shard that starts there."""


class _Run(NamedTuple):
    """A shard's rows in one block."""

    block: Block
    start: int
    rows: int


class Shard:
    """One shard's rows, in the order of the items and then of their chunks. Each column has its widest type."""

    def __init__(self, blocks: Sequence[Block], index: int) -> None:
        spans = ((block, int(block.offsets[index]), int(block.offsets[index + 1])) for block in blocks)
        self._runs = [_Run(block, start, stop - start) for block, start, stop in spans if stop > start]
        self.rows: int = sum(run.rows for run in self._runs)
        found = [run.block.dtypes for run in self._runs]
        self._dtypes = {name: np.result_type(*{own[name] for own in found}) for name in (found[0] if found else ())}

    def load(self) -> Columns:
        """All rows, in new arrays; {} if there are none."""
        return self._read(self._runs)

    def pieces(self) -> Iterator[Columns]:
        """The same rows, cut at fixed counts, so that sums over them do not depend on where the run happens."""
        waiting: list[_Run] = []
        for run in self._runs:
            waiting.append(run)
            if run is self._runs[-1] or sum(own.rows for own in waiting) >= PIECE_ROWS:
                columns, rows = self._read(waiting), sum(own.rows for own in waiting)
                given = rows if run is self._runs[-1] else rows - rows % PIECE_ROWS
                for start in range(0, given, PIECE_ROWS):
                    yield {name: column[start : start + PIECE_ROWS] for name, column in columns.items()}
                waiting = [_Run(Chunk(np.array([given, rows]), columns), given, rows - given)]

    def _read(self, runs: Sequence[_Run]) -> Columns:
        check_cancelled()
        columns = {name: np.empty(sum(run.rows for run in runs), dtype) for name, dtype in self._dtypes.items()}
        filled = 0
        for block, start, rows in runs:
            block.read_into({name: column[filled : filled + rows] for name, column in columns.items()}, start)
            filled += rows
        return columns
