"""Sizes past which an input is more likely a mistake than a job."""

from daskeval.errors import InputError

MOST_CLASSES = 50_000
MOST_SLICES = 250_000  # for each --by
MOST_CLASS_CELLS = 1 << 25  # slices x classes, x buckets with intervals
MOST_QUERY_ROWS = 20_000_000


def check_classes(count: int, columns: str) -> None:
    if count > MOST_CLASSES:
        raise InputError(
            f"There are over {MOST_CLASSES:,} classes in {columns}. "
            "Is that a row id? If it is a number to predict, use --task regression."
        )


def check_slices(count: int, by: str) -> None:
    if count > MOST_SLICES:
        raise InputError(
            f"--by {by!r} makes over {MOST_SLICES:,} slices. Is that a row id? "
            "Slice a time by its period (ts:day) and a number by its ranges (age:18:30:60)."
        )


def check_cells(groups: int, per_group: int, by: str) -> None:
    if groups * per_group > MOST_CLASS_CELLS:
        raise InputError(
            f"--by {by!r} with this many classes needs over {MOST_CLASS_CELLS:,} sets of counts "
            "(slices x classes, x 32 with intervals). Use fewer slices, pick some with --where, or leave out intervals."
        )
