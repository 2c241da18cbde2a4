"""Sorts rows into cells, so that every split's training rows, and its held-out rows, are a union of cells.

Under K-fold a cell is a fold. Each repeat has cells of its own.
"""

from enum import IntEnum

import numpy as np

from daskeval.crossval.data.folds import Split
from daskeval.crossval.data.split_config import SplitConfig
from daskeval.crossval.data.splits import SplitId, Splits, make_splits
from daskeval.crossval.data.training import TrainingData
from daskeval.execution import total_size
from daskeval.record import Record

MAX_SPLITS = 200
FINAL = SplitId(repeat=0, fold=-1)  # the split of the refit and the test rows
_MAX_CELLS = 255


class Side(IntEnum):
    """What a row, or a cell, is to a split."""

    UNUSED = 0
    TRAIN = 1
    TEST = 2


class CellSides(Record):
    """The side that each cell is on: `by_repeat[repeat][fold, cell]`. A repeat's last fold is the final split."""

    by_repeat: list[np.ndarray]

    @classmethod
    def of_hash_split(cls, config: SplitConfig) -> "CellSides":
        """Make a cell of each fold, and a last one of the test rows."""
        sides = np.full((config.folds + 1, config.folds + 1), Side.TRAIN)
        sides[:, -1] = Side.UNUSED
        np.fill_diagonal(sides, Side.TEST)
        return cls([sides] * config.repeats)

    @property
    def split_ids(self) -> list[SplitId]:
        return [SplitId(repeat, fold) for repeat, sides in enumerate(self.by_repeat) for fold in range(len(sides) - 1)]

    def cell_count(self, repeat: int) -> int:
        return self.by_repeat[repeat].shape[1]

    def is_on(self, split: SplitId, side: Side) -> np.ndarray:
        """Mark the cells that are on one side of a split."""
        return self.by_repeat[split.repeat][split.fold] == side


class CellAssignment:
    """Each row's cell in each repeat, beside all else but the files' features. A hash split of files needs none."""

    def __init__(self, data: TrainingData, config: SplitConfig) -> None:
        splits = make_splits(data, config)
        self.data = data
        self.split_info = splits.info
        self.cells = np.zeros((splits.info.repeats, len(data)), np.uint8)
        # There are no sides if the splits are too many or too tangled for cells.
        self.sides = self._assign(splits) if len(splits.folds) <= MAX_SPLITS else None

    def __sizeof__(self) -> int:
        return total_size(self.data, self.cells)

    def _assign(self, splits: Splits) -> CellSides | None:
        by_repeat = []
        for repeat, cells in enumerate(self.cells):
            named_folds = zip(splits.info.split_ids, splits.folds, strict=True)
            folds = [split for split_id, split in named_folds if split_id.repeat == repeat]
            sides = _refine(cells, [*folds, splits.final])
            if sides is None:
                return None
            by_repeat.append(sides)
        return CellSides(by_repeat)


def _refine(cells: np.ndarray, splits: list[Split]) -> np.ndarray | None:
    """Divide the rows' `cells` in place by each split in turn, and return each cell's side in each split."""
    sides = np.empty((0, 1), int)
    for split in splits:
        codes = np.full(len(cells), Side.UNUSED, np.uint16)
        codes[split.train] = Side.TRAIN
        codes[split.test] = Side.TEST
        if np.count_nonzero(codes) < len(split.train) + len(split.test):  # some row counts twice
            return None
        codes += cells * np.uint16(len(Side))  # a code for each pair of an old cell and a side
        occurs = np.zeros(len(Side) * _MAX_CELLS, bool)
        occurs[codes] = True
        old_cell, side = np.divmod(np.flatnonzero(occurs), len(Side))
        if len(side) > _MAX_CELLS:
            return None
        cells[:] = (np.cumsum(occurs) - 1).astype(np.uint8)[codes]
        sides = np.vstack([sides[:, old_cell], side])
    return sides
