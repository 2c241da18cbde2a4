"""What files and in-memory tables have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from daskeval.batches import Batch, Column
from daskeval.sources.blocks import Block
from daskeval.sources.values.vectors import holds_vectors

SAMPLE_ROWS = 4096


class Partition(ABC):
    """The rows of one map task. It is small, and can be pickled."""

    key: str | None = None  # changes whenever its rows might; None if they cannot be cached
    files: tuple[str, ...] = ()
    folder: str = ""  # equal for the packs of one folder
    bytes: int = 0
    upstream: Any = None  # a task whose result must be passed to `resolved` before reading

    @abstractmethod
    def read(self, columns: Sequence[Column], joined: bool = False) -> Iterator[Batch]:
        """The rows that meet `--where`, in order. No batch is empty.

        With `joined`, small files share a batch, which is much faster but blurs its `origin`. To word an error, read
        again without.
        """

    def resolved(self, partition: Any) -> "Partition":
        return self


class Source(ABC):
    files: int = 0
    bytes: int
    fingerprint: str
    locations: list[str]  # a few files that workers must be able to see
    columns: list[str]  # without the keys of folders, and spelt as the user named them
    folder_keys: list[str]
    index: Sequence[str]  # the columns in which pandas stored a table's index

    @abstractmethod
    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        """In row order, `scale` times the usual size, which is greater if only the named columns will be read.

        The inputs alone decide them, never the number of workers.
        """

    @abstractmethod
    def sample(self, columns: Sequence[Column]) -> Batch | None:
        """The first few thousand rows, before `--where`. None if there are no rows."""

    @abstractmethod
    def _first_block(self, names: Sequence[str]) -> Block | None: ...

    def is_vector(self, name: str) -> bool:
        block = self._first_block([name])
        return block is not None and holds_vectors(block.arrays[name])


def shortened(block: Block, rows: int = SAMPLE_ROWS) -> Block:
    arrays = {name: array[:rows] for name, array in block.arrays.items()}
    return replace(block, rows=min(block.rows, rows), arrays=arrays)
