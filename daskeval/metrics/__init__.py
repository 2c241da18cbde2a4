"""The catalogue of metrics, one module for each family."""

# isort: off
from daskeval.metrics import classes, averages, ranking, probabilities  # noqa: F401 (in the catalogue's order)
from daskeval.metrics import calibration, margins, multilabel, regression, deviances, queries  # noqa: F401

# isort: on
from daskeval.metrics.catalogue import CATALOGUE, MetricDefinition
from daskeval.metrics.requests import MetricRequest, default_metrics, parse_metric

__all__ = ["CATALOGUE", "MetricDefinition", "MetricRequest", "default_metrics", "parse_metric"]
