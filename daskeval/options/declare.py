"""How an option is declared, and how a value from any interface is checked against it."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from daskeval.errors import InputError, listing, suggestion


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    kind: type = str  # str, int, float or bool; `object` takes any Python value, and text on the command line
    repeated: bool = False
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    is_path: bool = False  # in a job file it starts at the file, and may hold {date}
    on_command_line: bool = True

    def checked(self, name: str, value: Any) -> Any:
        if not self.repeated:
            return self._one(name, value)
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping) and not hasattr(value, "fit")
        return tuple(self._one(name, item) for item in (value if several else [value]))

    def _one(self, name: str, value: Any) -> Any:
        if self.kind is object:
            return value
        if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # a NumPy scalar
            value = value.item()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        accepted, wanted = _KINDS[self.kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and self.kind in (int, float)):
            raise InputError(f"{flag(name)} takes {wanted}, not {value!r:.60}.")
        value = self.kind(value)
        if self.choices and value not in self.choices:
            raise InputError(f"{flag(name)} is one of {listing(self.choices)}, not {value!r}.")
        if self.kind is float and not math.isfinite(value):
            raise InputError(f"{flag(name)} must be finite, not {value}.")
        if self.minimum is not None and value < self.minimum:
            raise InputError(f"{flag(name)} must be at least {self.minimum}, not {value}.")
        return value


_KINDS: dict[type, tuple[Any, str]] = {
    str: (str | Real, "one name or value"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "true or false"),
}


def option(help: str, metavar: str | None = None, *, default: Any = None, **details: Any) -> Any:
    """A field of a `Spec`. The details are `Option`'s."""
    declared = Option(help, metavar, **details)
    if default is None:
        default = () if declared.repeated else False if declared.kind is bool else None
    return field(default=default, metadata={"option": declared})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, eq=False, repr=False)
class Spec:
    """Its subclasses go without `eq` and `repr`, which nothing uses and every start would compile."""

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

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = {item.name: (getattr(self, item.name), item.default) for item in fields(self)}
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, (value, default) in values.items()
            if value is not default and (type(value) is not type(default) or value != default)
        }
