"""Model evaluation and cross-validation at any scale, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daskeval.errors import DaskevalError, InputError, RunError
from daskeval.version import __version__

__all__ = [
    "DaskevalError",
    "Evaluator",
    "InputError",
    "Metric",
    "Result",
    "RunError",
    "Search",
    "__version__",
    "cross_validate",
    "evaluate",
]

# Imported on first use, so that `daskeval --help` does not wait for NumPy and numba.
_MODULES = {
    "evaluate": "daskeval.api.evaluate",
    "Evaluator": "daskeval.api.evaluator",
    "Metric": "daskeval.metrics.own.functions",
    "Result": "daskeval.api.result",
    "cross_validate": "daskeval.api.crossval",
    "Search": "daskeval.api.search",
}

if TYPE_CHECKING:
    from daskeval.api.crossval import cross_validate
    from daskeval.api.evaluate import evaluate
    from daskeval.api.evaluator import Evaluator
    from daskeval.api.result import Result
    from daskeval.api.search import Search
    from daskeval.metrics.own.functions import Metric
else:

    def __getattr__(name: str) -> Any:
        if name == "model_selection":
            return import_module("daskeval.model_selection")
        if name not in _MODULES:
            raise AttributeError(f"module 'daskeval' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
