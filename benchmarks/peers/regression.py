"""Regression metrics from sums in float64."""

import math

from benchmarks.peers.engines import Engine, Query
from benchmarks.peers.job import Answers, Job, overall

DEFAULTS = ["mse", "rmse", "mae", "r2", "explained_variance", "max_error", "mean_error"]

AGGREGATES = {
    "n": "count(*)",
    "errors": "sum(e)",
    "squares": "sum(e * e)",
    "distances": "sum(distance)",
    "largest": "max(distance)",
    "median": "median(abs(prediction - label))",
    "labels": "sum(y)",
    "label_squares": "sum(y * y)",
    "label_sizes": "sum(abs(y))",
    "shares": "sum(abs(e / y))",
    "log_squares": "sum(log_error * log_error)",
}


def _r2(squares: float, labels: float, label_squares: float, n: float) -> float:
    return 1 - squares / (label_squares - labels**2 / n)


def regression(job: Job, engine: Engine) -> Answers:
    fit = ["squares", "labels", "label_squares", "n"]
    formulas = {
        "mse": (["squares", "n"], lambda squares, n: squares / n),
        "rmse": (["squares", "n"], lambda squares, n: math.sqrt(squares / n)),
        "mae": (["distances", "n"], lambda distances, n: distances / n),
        "mean_error": (["errors", "n"], lambda errors, n: errors / n),
        "max_error": (["largest"], float),
        "median_ae": (["median"], float),
        "r2": (fit, _r2),
        "r2_variance_weighted": (fit, _r2),
        "adjusted_r2": (fit, lambda *s: 1 - (1 - _r2(*s)) * (s[-1] - 1) / (s[-1] - job.n_features - 1)),
        "explained_variance": (["errors", *fit], lambda errors, squares, *s: _r2(squares - errors**2 / s[-1], *s)),
        "mape": (["shares", "n"], lambda shares, n: shares / n),
        "wape": (["distances", "label_sizes"], lambda distances, sizes: distances / sizes),
        "msle": (["log_squares", "n"], lambda squares, n: squares / n),
        "pinball@0.9": (["distances", "errors", "n"], lambda distances, errors, n: (distances / 2 - 0.4 * errors) / n),
    }
    wanted = {name: formulas[name] for name in job.metric or DEFAULTS}
    derived = {
        "y": "label::double",
        "e": "prediction::double - y",
        "distance": "abs(e)",
        "log_error": "ln((1 + prediction::double) / (1 + y))",
    }
    [totals] = engine.run(derived, [Query({name: AGGREGATES[name] for needs, _ in wanted.values() for name in needs})])
    return overall(
        {name: formula(*(float(totals[need][0]) for need in needs)) for name, (needs, formula) in wanted.items()}
    )
