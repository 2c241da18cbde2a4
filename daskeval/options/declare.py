"""How an option is declared, and how a value from any interface is checked against it."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from daskeval.errors import InputError, listing, suggestion
from daskeval.record import Record

# For each kind of option: the types that it accepts, and how a message names them.
_ACCEPTED: dict[type, tuple[Any, str]] = {
    str: (str | Real, "one name or value"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "true or false"),
}


class Option(Record):
    """What an option takes, and how the help describes it."""

    help: str
    metavar: str | None = None
    kind: type = str  # str, int, float or bool; `object` takes any Python value, and text on the command line
    repeated: bool = False
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    is_path: bool = False  # in a job file it starts at the file, and may hold {date}
    is_definition: bool = False  # each value is 'NAME = TEXT', and a mapping gives several
    on_command_line: bool = True

    def checked(self, name: str, value: Any) -> Any:
        """The value in the option's own type. A repeated option has a tuple of them."""
        if not self.repeated:
            return self._checked_item(name, value)
        if self.is_definition and isinstance(value, Mapping):
            value = [_definition(key, each) for key, each in value.items()]
        is_single = isinstance(value, str | Mapping) or hasattr(value, "fit")  # pipelines can be iterated over too
        if self.kind is object and self.is_path:  # so can the tables that stand in for paths
            is_single = not isinstance(value, list | tuple)
        items = value if isinstance(value, Iterable) and not is_single else [value]
        return tuple(self._checked_item(name, item) for item in items)

    def _checked_item(self, name: str, value: Any) -> Any:
        if self.kind is object:
            return value
        if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # a NumPy scalar
            value = value.item()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        accepted, wanted = _ACCEPTED[self.kind]
        is_flag_for_number = isinstance(value, bool) and self.kind in (int, float)
        if not isinstance(value, accepted) or is_flag_for_number:
            raise InputError(f"{flag(name)} takes {wanted}, not {value!r:.60}.")
        value = self.kind(value)
        if self.choices and value not in self.choices:
            raise InputError(f"{flag(name)} is one of {listing(self.choices)}, not {value!r}.")
        if self.kind is float and not math.isfinite(value):
            raise InputError(f"{flag(name)} must be finite, not {value}.")
        if self.minimum is not None and value < self.minimum:
            raise InputError(f"{flag(name)} must be at least {self.minimum}, not {value}.")
        return value


def _definition(name: str, value: Any) -> Any:
    """An entry of a mapping as 'NAME = TEXT'. A Python object keeps a mapping of its own."""
    return f'"{name}" = {value}' if isinstance(value, str | Real) else {name: value}


def option(help: str, metavar: str | None = None, *, default: Any = None, **details: Any) -> Any:
    """Declare a field of a `Spec`. The details are `Option`'s."""
    declared = Option(help, metavar, **details)
    if default is None and declared.repeated:
        default = ()
    elif default is None and declared.kind is bool:
        default = False
    return field(default=default, metadata={"option": declared})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Spec:
    """A set of options with their checked values."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {item.name: item.metadata["option"] for item in fields(cls)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The spec that these values fill. None stands for the default."""
        options = cls.options()
        for name in values:
            if name not in options:
                raise InputError(f"There is no option {name!r}. {suggestion(name, options)}")
        return cls(**{name: options[name].checked(name, value) for name, value in values.items() if value is not None})

    @classmethod
    def of_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """The spec that a function's `locals()` fill. Its `**unknown` holds any misspelt keywords."""
        known = {name: arguments[name] for name in cls.options() if name in arguments}
        return cls.of(known | arguments["unknown"])

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        given = {}
        for item in fields(self):
            value = getattr(self, item.name)
            is_default = type(value) is type(item.default) and value == item.default
            if not is_default:
                given[item.name] = list(value) if isinstance(value, tuple) else value
        return given
