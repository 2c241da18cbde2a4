"""The types of the values in an expression."""

from enum import StrEnum
from typing import NamedTuple


class ValueType(StrEnum):
    """A type, named as messages name it."""

    NUMBER = "a number"
    TEXT = "text"
    BOOLEAN = "true or false"
    TIME = "a time"
    INTERVAL = "an interval"
    VECTOR = "a list of numbers"


class Operand(NamedTuple):
    """An operand is a column, with the type that an expression reads it as."""

    name: str
    type: ValueType
