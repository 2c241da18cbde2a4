"""Sorts rows into cells, so that every split's training rows, and its held-out rows, are a union of cells.

Under K-fold a cell is a fold. Each repeat has cells of its own.
"""

from dataclasses import dataclass

import numpy as np

from daskeval.crossval.folding import Folding
from daskeval.crossval.splits import Splits

UNUSED, TRAINS, HELD_OUT = range(3)
MOST_SPLITS = 200
_MOST_CELLS = 255


@dataclass(frozen=True)
class Layout:
    """`roles[repeat][k, cell]` is what the cell is to the repeat's k-th split. The last k is the final fit's."""

    roles: list[np.ndarray]

    @classmethod
    def hashed(cls, folding: Folding) -> "Layout":
        roles = np.full((folding.folds + 1, folding.folds + 1), TRAINS)
        roles[:, -1] = UNUSED
        np.fill_diagonal(roles, HELD_OUT)
        return cls([roles] * folding.repeats)

    @property
    def places(self) -> list[tuple[int, int]]:
        return [(repeat, fold) for repeat, roles in enumerate(self.roles) for fold in range(len(roles) - 1)]

    def cells(self, place: tuple[int, int], role: int) -> np.ndarray:
        return np.flatnonzero(self.roles[place[0]][place[1]] == role)


FINAL = (0, -1)  # the place of the final fit


def lay_out(splits: Splits, rows: int) -> tuple[Layout, np.ndarray] | None:
    """The layout, and each row's cell in each repeat. None if the splits are too many or too tangled for cells."""
    if len(splits.folds) > MOST_SPLITS:
        return None
    places = splits.places()
    cells = np.zeros((places[-1][0] + 1, rows), np.uint8)
    layout = []
    for repeat, cell in enumerate(cells):
        roles = np.empty((0, 1), int)
        own = [split for split, place in zip(splits.folds, places, strict=True) if place[0] == repeat]
        for split in [*own, splits.final]:
            role = np.zeros(rows, np.uint16)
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
    return Layout(layout), cells
