"""Sorts rows into cells, so that every split's training rows, and its held-out rows, are a union of cells.

Under K-fold a cell is a fold. Each repeat has cells of its own.
"""

import numpy as np

from daskeval.crossval.data.folding import Folding
from daskeval.crossval.data.rows import Rows
from daskeval.crossval.data.splits import Census, Place, Splits
from daskeval.record import Record

UNUSED, TRAINS, HELD_OUT = range(3)
MOST_SPLITS = 200
_MOST_CELLS = 255


class Layout(Record):
    """`roles[repeat][k, cell]` is what the cell is to the repeat's k-th split. The last k is the final fit's."""

    roles: list[np.ndarray]

    @classmethod
    def hashed(cls, folding: Folding) -> "Layout":
        roles = np.full((folding.folds + 1, folding.folds + 1), TRAINS)
        roles[:, -1] = UNUSED
        np.fill_diagonal(roles, HELD_OUT)
        return cls([roles] * folding.repeats)

    @property
    def places(self) -> list[Place]:
        return [(repeat, fold) for repeat, roles in enumerate(self.roles) for fold in range(len(roles) - 1)]

    def cells(self, place: Place, role: int) -> np.ndarray:
        return np.flatnonzero(self.roles[place[0]][place[1]] == role)


FINAL = (0, -1)  # the place of the final fit


class Cells:
    """What a worker holds, unless files are split by hash: all but the files' features, and each row's cells."""

    def __init__(self, rows: Rows, splits: Splits) -> None:
        self.rows, self.census = rows, splits.census
        self.of_rows = np.zeros((self.census.places[-1][0] + 1, len(rows)), np.uint8)  # by repeat
        self._layout = _lay_out(splits, self.of_rows)

    def survey(self) -> tuple[Census, Layout | None]:
        return self.census, self._layout


def _lay_out(splits: Splits, cells: np.ndarray) -> Layout | None:
    """Fills in `cells`. None if the splits are too many or too tangled for them."""
    if len(splits.folds) > MOST_SPLITS:
        return None
    layout = []
    for repeat, cell in enumerate(cells):
        roles = np.empty((0, 1), int)
        own = [split for split, place in zip(splits.folds, splits.census.places, strict=True) if place[0] == repeat]
        for split in [*own, splits.final]:
            role = np.zeros(len(cell), np.uint16)
            role[split.train], role[split.test] = TRAINS, HELD_OUT
            if np.count_nonzero(role) < len(split.train) + len(split.test):  # some row counts twice
                return None
            role += cell * np.uint16(3)
            occurs = np.zeros(3 * _MOST_CELLS, bool)
            occurs[role] = True
            if len(kinds := np.flatnonzero(occurs)) > _MOST_CELLS:
                return None
            cell[:] = (np.cumsum(occurs) - 1).astype(np.uint8)[role]
            roles = np.vstack([roles[:, kinds // 3], kinds % 3])
        layout.append(roles)
    return Layout(layout)
