"""The step that removes the rows which `--where` rejects."""

from collections.abc import Sequence

import numpy as np

from daskeval.batches import Column
from daskeval.sources.blocks import Block
from daskeval.sources.steps import Kinds, Step, Transform
from daskeval.sources.where import Condition
from daskeval.tallies import Tally


class Filter(Step):
    """A filter keeps the rows that meet all of its conditions."""

    conditions: tuple[Condition, ...]

    @property
    def reads(self) -> Sequence[Column]:
        return [column for condition in self.conditions for column in condition.reads]

    @property
    def removes_rows(self) -> bool:
        return True

    @property
    def definition(self) -> object:
        return sorted(map(str, self.conditions))

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        tests = [condition.start() for condition in self.conditions]

        def apply(block: Block) -> Block:
            kept = np.ones(block.rows, bool)
            for test in tests:
                kept &= test(block)
            return block if kept.all() else block.only(wanted).taken(np.flatnonzero(kept))

        return apply
