"""The cases. Each module here is a group, and lists its own in CASES."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.case import Case


def sections() -> dict[str, list[Case]]:
    return {module.name: import_module(f"{__name__}.{module.name}").CASES for module in iter_modules(__path__)}
