"""What files and tables have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from daskeval.batches import Batch, Column
from daskeval.sources.blocks import Block
from daskeval.sources.values.vectors import holds_vectors

SAMPLE_ROWS = 4096


class Partition(ABC):
    """A partition is the rows of one map task. It can be pickled, and read any number of times."""

    key: str | None = None  # changes whenever its rows might; None if they cannot be cached
    files: tuple[str, ...] = ()
    folder: str = ""  # equal for the partitions of one folder
    bytes: int = 0
    upstream: Any = None  # a `dask.delayed` whose result must be passed to `resolved` before reading

    @abstractmethod
    def read(self, columns: Sequence[Column], joined: bool = False) -> Iterator[Batch]:
        """Yield the rows that meet `--where`, in order. No batch is empty.

        With `joined`, small files share a batch, which is much faster but blurs its `origin`. To word an error, read
        again without.
        """

    def resolved(self, computed: Any) -> "Partition":
        """Return the partition that reads the result of `upstream`."""
        return self


class Preview(ABC):
    """A preview is what a run is planned from: an input's column names and its first rows."""

    columns: list[str]  # without folder keys, and spelt as the user named them
    folder_keys: Sequence[str] = ()

    @abstractmethod
    def sample(self, columns: Sequence[Column]) -> Batch | None:
        """Return the first few thousand rows, before `--where`, or None if there are no rows."""

    @abstractmethod
    def _first_block(self, names: Sequence[str]) -> Block | None:
        """Return those rows as they are stored."""

    def is_vector(self, name: str) -> bool:
        """Tell whether a column has a list of numbers in each row."""
        block = self._first_block([name])
        return block is not None and holds_vectors(block.arrays[name])


class Source(Preview):
    """A source is an opened input. Its partitions can be read until it is closed, which `with` does."""

    files: int = 0
    bytes: int
    fingerprint: str
    locations: Sequence[str] = ()  # a few files that workers must be able to see
    index: Sequence[str] = ()  # the columns in which pandas stored a table's index
    suits_cluster: bool = True  # False if this process holds the rows, and would have to send them

    @abstractmethod
    def partitions(self, scale: int = 1, named_only: bool = False) -> list[Partition]:
        """Cut the rows, in order, into partitions of `scale` times the usual size.

        That size is greater if only the named columns will be read. The inputs alone decide the partitions, never the
        number of workers.
        """

    def close(self) -> None:
        """Free any temporary files."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def shortened(block: Block, rows: int = SAMPLE_ROWS) -> Block:
    """Return the first rows of a block."""
    arrays = {name: array[:rows] for name, array in block.arrays.items()}
    return replace(block, rows=min(block.rows, rows), arrays=arrays)
