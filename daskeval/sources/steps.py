"""Steps, which add columns to blocks or remove their rows before the blocks become batches."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence

from daskeval.batches import Column, Kind
from daskeval.record import Record
from daskeval.sources.blocks import Block
from daskeval.tallies import Tally

Kinds = Mapping[str, set[Kind]]  # some columns, and what each is wanted for
Transform = Callable[[Block], Block]


class Step(Record):
    """A step turns each block into another. It travels with the partitions, so it must be small and picklable."""

    @property
    @abstractmethod
    def reads(self) -> Sequence[Column]:
        """The columns that it needs. Their kinds only tell a file's reader which form is quickest."""

    @property
    def makes(self) -> Sequence[str]:
        """The columns that it can add or replace."""
        return ()

    @property
    def removes_rows(self) -> bool:
        return False

    @property
    @abstractmethod
    def definition(self) -> object:
        """All that its output depends on, besides the rows. Its repr goes into cache keys, and None forbids them."""

    @abstractmethod
    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        """Return the function for the blocks of one partition. It may leave out the columns that are not wanted.

        What it adds to the tally is merged over all partitions, and cached with them.
        """

    def preview(self, block: Block, wanted: Kinds) -> Block:
        """Add the wanted columns to an input's first rows, and remove none of those."""
        return self.start(wanted, Tally())(block) if self.makes else block


class Pipeline:
    """A pipeline holds the steps that some columns depend on, and knows which stored columns they need in turn."""

    def __init__(self, steps: Sequence[Step], columns: Iterable[Column]) -> None:
        self.kinds = _with_columns({}, columns)  # the stored columns to read
        self._steps: list[tuple[Step, Kinds]] = []  # each with the columns that are wanted after it
        for step in reversed(steps):
            if step.removes_rows or not self.kinds.keys().isdisjoint(step.makes):
                self._steps.insert(0, (step, self.kinds))
                passed_on = {name: kinds for name, kinds in self.kinds.items() if name not in step.makes}
                self.kinds = _with_columns(passed_on, step.reads)

    def start(self, tally: Tally) -> Transform:
        """Return the function for the blocks of one partition."""
        transforms = [step.start(wanted, tally) for step, wanted in self._steps]

        def apply(block: Block) -> Block:
            for transform in transforms:
                if block.rows:
                    block = transform(block)
            return block

        return apply

    def preview(self, block: Block) -> Block:
        for step, wanted in self._steps:
            block = step.preview(block, wanted)
        return block


def _with_columns(kinds: Kinds, columns: Iterable[Column]) -> dict[str, set[Kind]]:
    extended = dict(kinds)
    for column in columns:
        extended[column.name] = extended.get(column.name, set()) | {column.kind}
    return extended
