"""Each metric that is not a default, asked for alone."""

from functools import partial
from typing import Any

from benchmarks import rows
from benchmarks.case import Case, Race, Stage
from benchmarks.contenders import BINARY, REGRESSION, Evaluation
from benchmarks.targets import faster

M = 1_000_000


def binary(stage: Stage, metric: str, size: int) -> Race:
    return Evaluation(stage.data(rows.clicks, size), BINARY | {"metric": [metric]}).race()


def multiclass(stage: Stage, metric: str, size: int) -> Race:
    options = {"label": "label", "score": "p_*", "metric": [metric]}
    return Evaluation(stage.data(rows.class_columns, size, distinct=25 * M), options, classes=10).race()


def regression(stage: Stage, metric: str, size: int) -> Race:
    options: dict[str, Any] = {"n_features": 20} if metric == "adjusted_r2" else {}
    return Evaluation(stage.data(rows.prices, size), REGRESSION | options | {"metric": [metric]}).race()


def per_query(stage: Stage, metric: str, size: int) -> Race:
    data = stage.data(rows.searches, size, queries=stage.scaled(size) // 20)
    return Evaluation(data, BINARY | {"query": "query", "metric": [metric]}).race()


WORK = [
    (binary, 300 * M, "cohen_kappa fbeta@2 specificity fnr calibration_ratio normalized_entropy"),
    (binary, 100 * M, "ece ks best_f1 recall_at_fpr@0.01 recall_at_precision@0.5 precision_at_recall@0.5"),
    (binary, 100 * M, "precision_at_top@10000"),
    (multiclass, 20 * M, "roc_auc_ovr_weighted roc_auc_ovo average_precision_macro"),
    (multiclass, 50 * M, "top_k_accuracy@3"),
    (regression, 300 * M, "adjusted_r2 r2_variance_weighted mape wape pinball@0.9"),
    (regression, 150 * M, "msle median_ae"),
    (per_query, 25 * M, "mrr mean_ap precision@5 recall@5 hit_rate@5"),
]

CASES = [
    Case(f"metric-{metric}", "", partial(setup, metric=metric, size=size), [faster(1)])
    for setup, size, metrics in WORK
    for metric in metrics.split()
]
