"""The checks that rows pass before they count, in `evaluate` and in `cv` alike."""

from collections.abc import Collection

import numpy as np

from daskeval.errors import InputError, listing
from daskeval.spelling import mixes_booleans

# Past these sizes, an input is more likely a mistake than a job.
MAX_CLASSES = 50_000
MAX_SLICES = 250_000  # for each --by
MAX_CLASS_CELLS = 1 << 25  # slices x classes, x buckets with intervals
MAX_QUERY_ROWS = 20_000_000


def rows_to_drop(
    missing: dict[str, np.ndarray], origin: str, may_drop: bool, labels: Collection[str], lists: Collection[str] = ()
) -> np.ndarray | None:
    """A mask of the rows that lack a value, or None if none does. `missing` has a mask for each column by name."""
    dropped = None
    for name, mask in missing.items():
        if not mask.any():
            continue
        if not may_drop:
            raise InputError(
                f"{origin}: column {name!r} has a missing value (null, empty, NA, NaN or infinite). "
                f"{_advice(name, labels, lists)}"
            )
        dropped = mask if dropped is None else dropped | mask
    return dropped


def _advice(name: str, labels: Collection[str], lists: Collection[str]) -> str:
    if name in lists:
        return "Write [] for a row without tags. If its tags are unknown, leave it out with --missing drop."
    if name not in labels:
        return "Mend it, or leave such rows out with --missing drop."
    # After a left join to the positives, dropping the rows that have no label would remove every negative.
    column = name if name.replace(".", "_").isidentifier() else f'\\"{name}\\"'
    return (
        f'If that stands for a class, as after a left join, say which: --column "{column} = coalesce({column}, 0)". '
        "Only if such labels are unknown, leave their rows out with --missing drop."
    )


def check_weights(lightest: float, name: str, origin: str) -> None:
    if lightest < 0:
        raise InputError(f"{origin}: column {name!r} has a negative weight, {lightest:g}. Use 0 or more.")


def check_some_rows(rows: int, dropped: int) -> None:
    if dropped and not rows:
        raise InputError(f"Each of the {dropped:,} rows lacks a value, so none is left. Check the columns' names.")
    if not rows:
        raise InputError("There are no rows to evaluate. Check the paths, and any --where.")


def check_classes(count: int, columns: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"There are over {MAX_CLASSES:,} classes in {columns}. "
            "Is that a row id? If it is a number to predict, use --task regression."
        )


def check_booleans(values: Collection[str | None], place: str) -> None:
    """Refuse classes or slices that split true or false in two, as when one file has `t` and another `true`."""
    if mixes_booleans(values):
        raise InputError(
            f"True and false are written in several ways in {place}, so they would count as different values: "
            f"{listing(sorted(filter(None, values)))}. Write them alike in every file and column."
        )


def check_slices(count: int, by: str) -> None:
    if count > MAX_SLICES:
        raise InputError(
            f"--by {by!r} makes over {MAX_SLICES:,} slices. Is that a row id? "
            "Slice a time by its period (ts:day) and a number by its ranges (age:18:30:60)."
        )


def check_class_cells(groups: int, per_group: int, by: str) -> None:
    if groups * per_group > MAX_CLASS_CELLS:
        subject = f"--by {by!r}" if by else "A run"
        raise InputError(
            f"{subject} with this many classes needs over {MAX_CLASS_CELLS:,} sets of counts (slices x classes, "
            "x classes again for a weighted kappa, x 32 with intervals). Use fewer slices, pick some with --where, "
            "or leave out intervals."
        )
