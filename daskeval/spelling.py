"""What the text of a label means: which spellings are one class, which are missing, and their order."""

import re
from collections.abc import Iterable
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_SPELLINGS = {"true": "1", "True": "1", "TRUE": "1", "false": "0", "False": "0", "FALSE": "0"}
MISSING_SPELLINGS = frozenset(
    {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "\\N", "inf", "-inf", "Inf", "-Inf"}
)
DEFAULT_POSITIVE = "1"


def class_name(text: str) -> str:
    """`1`, `+1`, `1.0` and `true` are one class. `007` and `7` are two."""
    if is_number(text) and (number := Decimal(text)).adjusted() < 40 and number == number.to_integral_value():
        return str(int(number))
    return _SPELLINGS.get(text, text)


def is_number(name: str) -> bool:
    return _NUMBER.fullmatch(name) is not None


def is_fraction(name: str) -> bool:
    return is_number(name) and not float(name).is_integer()


def has_default_positive(names: Iterable[str]) -> bool:
    names = set(names)
    return names <= {"0", "1"} or names <= {"-1", "1"}


def spells_missing(values: Iterable[str | None]) -> set[str]:
    """`NA` and its like, if all the other values are numbers or booleans. Among text they are text."""
    present = {value for value in values if value is not None}
    spellings = present & MISSING_SPELLINGS
    others = present - spellings
    return spellings if spellings and others and all(is_number(class_name(value)) for value in others) else set()


def natural_order(name: str | None) -> tuple[int, float, str]:
    """Numbers as numbers, then text, then the missing value."""
    if name is None:
        return 2, 0.0, ""
    return (0, float(name), name) if is_number(name) else (1, 0.0, name)


def sorted_classes(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_order)
