"""What a single comparison and a condition in SQL have in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from daskeval.batches import Column
from daskeval.record import Record
from daskeval.sources.blocks import Block

if TYPE_CHECKING:
    from daskeval.sources.comparisons import ColumnComparison

FolderKeys = Mapping[str, str | None]  # some folder keys, with their values


class Condition(Record):
    """A condition is true of some rows."""

    @property
    @abstractmethod
    def reads(self) -> Sequence[Column]: ...

    @property
    @abstractmethod
    def definition(self) -> str:
        """All that decides which rows meet it."""

    @property
    @abstractmethod
    def named_texts(self) -> Sequence[tuple[str, str]]:
        """Each column that it matches against a text, with that text."""

    @property
    @abstractmethod
    def bounds(self) -> "Sequence[Sequence[ColumnComparison]]":
        """A row that meets the condition meets all the comparisons in one of these lists."""

    @abstractmethod
    def start(self) -> Callable[[Block], np.ndarray]:
        """Return a function that tells which rows of a block meet the condition."""
