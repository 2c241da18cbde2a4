"""Model evaluation and cross-validation at any scale, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daskeval.errors import DaskevalError, InputError, RunError
from daskeval.version import __version__

if TYPE_CHECKING:
    from daskeval.api.crossval import Search, cross_validate
    from daskeval.api.evaluate import Result, evaluate

__all__ = ["DaskevalError", "InputError", "Result", "RunError", "Search", "__version__", "cross_validate", "evaluate"]

# Imported on first use, so that `daskeval --help` does not wait for NumPy.
_HOMES = {"evaluate": "evaluate", "Result": "evaluate", "cross_validate": "crossval", "Search": "crossval"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'daskeval' has no attribute {name!r}")
    return getattr(import_module(f"daskeval.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
