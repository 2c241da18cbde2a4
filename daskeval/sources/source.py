"""What files and tables have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from daskeval.batches import IS_REFERENCE, Batch, Column, Kind
from daskeval.expressions import ValueType
from daskeval.sources.blocks import Block, Notation
from daskeval.sources.names import absent_column, folded, matching
from daskeval.sources.steps import Pipeline, Step
from daskeval.sources.values.operands import apparent_type
from daskeval.sources.values.vectors import holds_vectors
from daskeval.tallies import Tally

SAMPLE_ROWS = 4096


class Partition(ABC):
    """A partition is the rows of one map task. It can be pickled, and read any number of times."""

    key: str | None = None  # changes whenever its rows might; None if they cannot be cached
    files: tuple[str, ...] = ()
    folder: str = ""  # equal for the partitions of one folder
    bytes: int = 0
    upstream: Any = None  # what the executor must compute, and pass to `resolved`, before it can be read
    steps: tuple[Step, ...]

    @abstractmethod
    def read(self, columns: Sequence[Column], coalesce: bool = False, tally: Tally | None = None) -> Iterator[Batch]:
        """Yield the rows that the steps leave, in order, while those add to the tally. No batch is empty.

        With `coalesce`, small files share a batch, which is much faster but blurs its `origin`. To word an error, read
        again without.
        """

    def with_steps(self, steps: Sequence[Step]) -> Self:
        """Return the partition of the same stored rows that has these steps instead."""
        return replace(self, steps=tuple(steps))  # type: ignore[type-var]

    def resolved(self, computed: Any) -> "Partition":
        """Return the partition that reads the result of `upstream`."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"upstream": None}  # the executor puts it in the graph, so it need not travel twice


class InputPreview(ABC):
    """A preview is what a run is planned from: an input's column names and its first rows."""

    origin: str  # for messages
    columns: list[str]  # without folder keys, and spelt as the user named them
    stored_columns: Sequence[str] = ()  # as the input spells them
    folder_keys: Sequence[str] = ()
    steps: tuple[Step, ...] = ()

    @abstractmethod
    def sample(self, columns: Sequence[Column]) -> Batch | None:
        """Return the first few thousand rows, before `--where`, or None if there are no rows."""

    @abstractmethod
    def _stored_block(self, names: Sequence[str]) -> Block | None:
        """Return those rows as they are stored."""

    def first_block(self, columns: Sequence[Column]) -> Block | None:
        """Return those rows with the columns that steps make, before they are converted."""
        pipeline = Pipeline([step for step in self.steps if step.makes], columns)
        block = self._stored_block(list(pipeline.kinds))
        return pipeline.preview(replace(block, origin=self.origin)) if block else None

    def is_vector(self, name: str) -> bool:
        """Tell whether a column has a list of numbers in each row."""
        block = self.first_block([Column(name, Kind.RAW)])
        return block is not None and holds_vectors(block.arrays[name])

    def add(self, step: Step) -> None:
        """Put a step after the others. Only opening does this, before there are partitions."""
        self.steps += (step,)
        self.columns = [name for name in dict.fromkeys([*self.columns, *step.makes]) if name != IS_REFERENCE.name]
        self.folder_keys = [key for key in self.folder_keys if not matching(key, step.makes)]

    def has(self, name: str) -> bool:
        """Tell whether a name or a pattern matches a column or a folder key."""
        return bool(matching(name, [*self.columns, *self.folder_keys]))

    def spelling(self, name: str) -> str | None:
        """Return the column or folder key of this name, in any letter case. A `*` in it is no pattern."""
        known = [*self.columns, *self.folder_keys]
        return name if name in known else next((each for each in known if folded(each) == folded(name)), None)

    def apparent_type(self, name: str) -> ValueType | None:
        """Tell a column's type from its first rows, or return None if they do not show it."""
        block = self.first_block([Column(name, Kind.RAW)])
        if block is None:
            return None
        if name in self.folder_keys:  # which has no type, like a cell of a text file
            return apparent_type(block.arrays[name], Notation())
        return block.read(name, apparent_type)

    def inputs_of(self, names: Iterable[str]) -> set[str]:
        """Return these columns, and all those from which steps make them."""
        found = set(names)
        for step in reversed(self.steps):
            if not found.isdisjoint(step.makes):
                found.update(column.name for column in step.reads)
        return found

    def check_names(self, names: Sequence[str]) -> None:
        for name in names:
            if not self.has(name):
                raise absent_column(self.origin, name, [*self.columns, *self.folder_keys])


class Source(InputPreview):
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
