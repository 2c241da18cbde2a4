"""The rows of a shuffle: as tasks hand them in, and as each shard gets them back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from daskeval.execution.tasks import check_cancelled

PIECE_ROWS = 1 << 20


class Chunk(NamedTuple):
    """Rows in shard order: shard i has those from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    columns: dict[str, np.ndarray]

    @property
    def rows(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + sum(column.nbytes for column in self.columns.values())

    @property
    def dtypes(self) -> dict[str, np.dtype]:
        return {name: column.dtype for name, column in self.columns.items()}

    def read_into(self, out: np.ndarray, name: str, start: int) -> None:
        out[:] = self.columns[name][start : start + len(out)]


class Block(Protocol):
    """Rows in shard order, in memory or on disk."""

    @property
    def offsets(self) -> np.ndarray: ...

    @property
    def dtypes(self) -> dict[str, np.dtype]: ...

    def read_into(self, out: np.ndarray, name: str, start: int) -> None: ...


class Shard:
    """One shard's rows, in the order of the items and then of their chunks. Each column has its widest type."""

    def __init__(self, blocks: Sequence[Block], index: int) -> None:
        spans = ((block, int(block.offsets[index]), int(block.offsets[index + 1])) for block in blocks)
        self._spans = [(block, start, stop) for block, start, stop in spans if stop > start]
        self.rows: int = sum(stop - start for _, start, stop in self._spans)

    def load(self) -> dict[str, np.ndarray]:
        """All rows, in new arrays; {} if there are none."""
        return next(self._pieces(self.rows), {})

    def pieces(self) -> Iterator[dict[str, np.ndarray]]:
        """The same rows, cut at fixed counts, so that sums over them do not depend on where the run happens."""
        return self._pieces(PIECE_ROWS)

    def _pieces(self, most: int) -> Iterator[dict[str, np.ndarray]]:
        dtypes = self._widest()
        left, filled, size = self.rows, 0, 0
        for block, start, stop in self._spans:
            while start < stop:
                if not filled:
                    check_cancelled()
                    size = min(left, most)
                    piece = {name: np.empty(size, dtype) for name, dtype in dtypes.items()}
                count = min(stop - start, size - filled)
                for name, column in piece.items():
                    block.read_into(column[filled : filled + count], name, start)
                start, filled, left = start + count, filled + count, left - count
                if filled == size:
                    filled = 0
                    yield piece

    def _widest(self) -> dict[str, np.dtype]:
        found = [block.dtypes for block, _, _ in self._spans]
        return {name: np.result_type(*{dtypes[name] for dtypes in found}) for name in (found[0] if found else ())}
