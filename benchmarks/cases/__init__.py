"""The cases. Each module here lists its own in CASES, and fills the page's table of the same name."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.case import Case


def sections() -> dict[str, list[Case]]:
    return {module.name: import_module(f"{__name__}.{module.name}").CASES for module in iter_modules(__path__)}
