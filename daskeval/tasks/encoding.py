"""Encodes labels and predicted classes as positions among the classes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from daskeval import validation
from daskeval.batches import Categories
from daskeval.spelling import class_name
from daskeval.statistics.recoding import Recoder
from daskeval.tasks.profile import Profile


class ClassEncoder:
    """Serves one stream of batches, and notes in a profile each class that it meets."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._recoders: dict[str, Recoder] = defaultdict(Recoder)

    def encode(
        self, name: str, column: Categories, origin: str, positions_of: Callable[[Sequence[str]], list[int]]
    ) -> np.ndarray:
        """Each row's class as an int32. `positions_of` is asked about classes once they are in the profile."""

        def positions_of_codes(codes: np.ndarray) -> list[int]:
            place = f"column {name!r} of {origin}"
            classes = []
            for code in codes.tolist():
                if len(self.profile.classes) > validation.MAX_CLASSES:
                    break  # the batch will be refused, and naming all of its ids would take seconds
                classes.append(class_name(column.values[code] or ""))
                self.profile.classes.setdefault(classes[-1], place)
            self.profile.classes_by_column.setdefault(name, set()).update(classes)
            return positions_of(classes) + [0] * (len(codes) - len(classes))

        return self._recoders[name].recode(column.codes, len(column.values), positions_of_codes)


def count_by_class(column: Categories, rows: np.ndarray) -> dict[str, int]:
    """How many of the masked rows each class has."""
    counts = np.bincount(column.codes[rows])
    by_class: Counter[str] = Counter()
    for code in np.flatnonzero(counts)[: validation.MAX_CLASSES].tolist():
        by_class[class_name(column.values[code] or "")] += int(counts[code])
    return by_class
