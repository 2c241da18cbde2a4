"""The mergeable summary of some rows, which is all that the first pass keeps of them."""

import numpy as np
from msgspec import field

from daskeval.core.slicing import SliceKey
from daskeval.record import Record
from daskeval.statistics.statistic import State
from daskeval.tasks import Profile

_BYTES_PER_NAME = 100  # roughly, for a class or a slice


class PassOutput(Record):
    """What a pass makes of some rows. A task returns one, a merge joins several, and the cache stores them."""

    rows: int
    states: list[State]

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill."""
        return sum(array.nbytes for state in self.states for array in state.values())


class Summary(PassOutput):
    """The first pass's output. It has a state for each slot, whose groups follow the order of `slices`."""

    dropped: int = 0
    rows_with_weight: int = 0  # those whose weight is not 0
    slices: list[list[SliceKey]] = field(default_factory=list)  # for each slicing
    slice_rows: list[np.ndarray] = field(default_factory=list)
    profile: Profile = field(default_factory=Profile)
    is_abandoned: bool = False  # the rows refuted the task, so it has nothing but the profile that did
    reference: "Summary | None" = None  # of the rows that these are compared with

    @property
    def sides(self) -> list["Summary"]:
        """This summary, and then any reference's."""
        return [self] if self.reference is None else [self, self.reference]

    @property
    def rows_seen(self) -> int:
        return sum(side.rows + side.dropped for side in self.sides)

    def __sizeof__(self) -> int:
        names = len(self.profile.classes) + sum(map(len, self.slices))
        of_reference = 0 if self.reference is None else self.reference.__sizeof__()
        return super().__sizeof__() + _BYTES_PER_NAME * names + of_reference
