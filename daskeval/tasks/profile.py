"""What the rows have shown of their columns. Checks that need all of the rows are made on this."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

Extent = tuple[float, float]  # the lowest and the highest value


@dataclass
class Profile:
    """Facts about the columns, which grow with each batch and merge in any order."""

    classes: dict[str, str] = field(default_factory=dict)  # in order of appearance, with where each was first seen
    classes_by_column: dict[str, set[str]] = field(default_factory=dict)
    dropped_by_class: dict[str, int] = field(default_factory=dict)  # rows that lacked a value, by their label
    extents: dict[str, Extent] = field(default_factory=dict)  # of each column of numbers, or of its lists' sizes
    score_totals: dict[str, Extent] = field(default_factory=dict)  # by model: the sums of its rows' class scores
    float_bits: dict[str, set[int]] = field(default_factory=dict)  # the widths that each column of numbers came in
    fractional: set[str] = field(default_factory=set)  # columns in which a fraction was seen

    def count_dropped(self, by_class: dict[str, int]) -> None:
        self.dropped_by_class = dict(Counter(self.dropped_by_class) + Counter(by_class))


def merge_profiles(parts: Iterable[Profile]) -> Profile:
    merged = Profile()
    for part in parts:
        for name, place in part.classes.items():
            merged.classes.setdefault(name, place)
        for column, classes in part.classes_by_column.items():
            merged.classes_by_column.setdefault(column, set()).update(classes)
        for column, extent in part.extents.items():
            widen(merged.extents, column, extent)
        for model, extent in part.score_totals.items():
            widen(merged.score_totals, model, extent)
        for column, bits in part.float_bits.items():
            merged.float_bits.setdefault(column, set()).update(bits)
        merged.count_dropped(part.dropped_by_class)
        merged.fractional |= part.fractional
    return merged


def widen(extents: dict[str, Extent], name: str, extent: Extent) -> None:
    """Make the named extent cover this one too."""
    low, high = extents.get(name, extent)
    extents[name] = min(low, extent[0]), max(high, extent[1])
