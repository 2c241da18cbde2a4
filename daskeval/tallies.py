"""What is counted on the way to the core, such as the rows that a join matched."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Tally:
    """Named facts about some rows. A task adds to one as it reads, and those of several tasks merge."""

    counts: dict[str, int] = field(default_factory=dict)
    highest: dict[str, int] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)  # the first of each kind
    sets: dict[str, np.ndarray] = field(default_factory=dict)  # as packed bits

    def count(self, name: str, more: int) -> None:
        self.counts[name] = self.counts.get(name, 0) + int(more)

    def reach(self, name: str, value: int) -> None:
        self.highest[name] = int(max(self.highest.get(name, value), value))

    def __sizeof__(self) -> int:  # Dask spills and places results by their size
        return sum(bits.nbytes for bits in self.sets.values())


def merge_tallies(parts: Iterable[Tally]) -> Tally:
    """Return the tally of all these parts' rows, and leave the parts as they are."""
    merged = Tally()
    for part in parts:
        for name, count in part.counts.items():
            merged.count(name, count)
        for name, value in part.highest.items():
            merged.reach(name, value)
        merged.examples = part.examples | merged.examples
        for name, bits in part.sets.items():
            merged.sets[name] = bits | merged.sets.get(name, 0)
    return merged
