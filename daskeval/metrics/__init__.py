"""The catalogue of metrics, one module for each family."""

# isort: off
from daskeval.metrics import classes, ranking, probabilities, regression, queries  # noqa: F401 (in the catalogue's order)

# isort: on
from daskeval.metrics.catalogue import CATALOGUE, Metric, Request, defaults, request

__all__ = ["CATALOGUE", "Metric", "Request", "defaults", "request"]
