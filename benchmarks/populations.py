"""Populations to draw many small samples from, for `benchmarks.coverage`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

Columns = dict[str, np.ndarray]
Noise = Callable[..., np.ndarray]  # standard normal values, one (or a vector) for each row


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def binary(noise: Noise, bias: float = -1.2) -> Columns:
    known = bias + 1.4 * noise()
    learnt = known + 0.6 * noise()
    return {"label": (learnt + 1.7 * noise() > 0).astype(np.int8), "new": _sigmoid(learnt), "old": _sigmoid(known)}


def payments(noise: Noise, bias: float = -1.2) -> Columns:
    return binary(noise, bias) | {"amount": np.exp(1 + 0.7 * noise())}


def useless(noise: Noise) -> Columns:
    return {"label": (noise() > 0).astype(np.int8), "new": _sigmoid(noise()), "old": _sigmoid(noise())}


def multiclass(noise: Noise) -> Columns:
    known = 1.5 * noise(4) + [0.8, 0.3, 0, -0.5]
    learnt = known + 0.7 * noise(4)
    columns = {"label": (learnt + 1.3 * noise(4)).argmax(axis=1)}
    for model, odds in ("new", np.exp(learnt)), ("old", np.exp(known)):
        columns |= {f"{model}_{index}": odds[:, index] / odds.sum(axis=1) for index in range(4)}
    return columns


def multilabel(noise: Noise, rarest: float = -2.5) -> Columns:
    """Six labels that tend to come together."""
    known = np.linspace(0, rarest, 6) + 1.2 * noise(6) + 0.8 * noise(1)
    learnt = known + 0.6 * noise(6)
    return {"label": (learnt + 1.7 * noise(6) > 0).astype(np.int8), "new": _sigmoid(learnt), "old": _sigmoid(known)}


def regression(noise: Noise) -> Columns:
    known = 3 + 0.4 * noise()
    learnt = known + 0.1 * noise()
    return {"label": np.exp(learnt + 0.2 * noise()), "new": np.exp(learnt), "old": np.exp(known)}


def skewed_labels(noise: Noise) -> Columns:
    """Amounts are log-normal, and errors are normal."""
    amount = np.exp(noise())
    return {"label": amount + noise(), "new": amount, "old": amount + 0.3 * noise()}


def skewed_errors(noise: Noise, spread: float = 1.0) -> Columns:
    """Amounts are log-normal, and errors are in proportion to them."""
    label = np.exp(spread * noise())
    return {"label": label, "new": label * np.exp(0.3 * noise()), "old": label * np.exp(0.4 * noise())}


def rare_mistakes(noise: Noise) -> Columns:
    """Both models are nearly certain. One is wrong on 0.5% of the rows, and the other on 0.26% of them."""
    label = noise() > 0
    hardness = noise()
    doubt = 1e-4 * _sigmoid(noise())
    new, old = (np.where(label == (hardness < limit), 1 - doubt, doubt) for limit in (2.576, 2.8))
    return {"label": label.astype(np.int8), "new": new, "old": old}


def _options(metrics: str, **columns: str) -> dict[str, Any]:
    return {"label": "label", "metric": metrics.split(), **columns}


BINARY = _options(
    "accuracy precision recall specificity fpr fnr balanced_accuracy mcc cohen_kappa f1 fbeta@2 roc_auc"
    " average_precision break_even log_loss brier normalized_entropy calibration_ratio",
    score="new",
    baseline="old",
)
MULTICLASS = _options(
    "accuracy top_k_accuracy@2 balanced_accuracy mcc precision_macro recall_macro f1_macro f1_weighted roc_auc_ovr"
    " roc_auc_ovr_weighted roc_auc_ovo average_precision_macro log_loss brier",
    score="new_*",
    baseline="old_*",
)
MULTILABEL = _options(
    "accuracy hamming_loss precision_micro recall_micro f1_micro precision_macro f1_macro f1_weighted f1_samples"
    " jaccard_samples roc_auc_macro roc_auc_micro roc_auc_samples average_precision_macro average_precision_micro"
    " label_ranking_ap label_ranking_loss coverage_error",
    score="new",
    baseline="old",
)
REGRESSION = _options(
    "mse rmse mae r2 explained_variance mean_error mape wape msle pinball@0.9", prediction="new", baseline="old"
)
THRESHOLDS = _options(
    "ks best_f1 recall_at_fpr@0.1 recall_at_precision@0.7 precision_at_recall@0.8 ece ece_equal_mass",
    score="new",
    baseline="old",
)
MEDIAN = _options("median_ae", prediction="new", baseline="old")
ERRORS = _options("rmse mae r2 mean_error", prediction="new", baseline="old")
LOSSES = _options("accuracy roc_auc log_loss brier", score="new", baseline="old")
FORMULAS: dict[str, Any] = {
    "label": "label",
    "score": "new",
    "baseline": "old",
    "metric": {
        "saved": "avg(model.prediction * (amount * label - 1))",
        "found": "sum(model.prediction * amount * label) / sum(amount * label)",
        "right": "avg(model.prediction = label)",
        "spread": "sqrt(avg(model.score * model.score) - avg(model.score) * avg(model.score))",
    },
}
QUERIES = _options(
    "gauc ndcg@10 mrr mean_ap precision@5 recall@5 hit_rate@5", score="new", baseline="old", query="unit"
)


@dataclass(frozen=True)
class Scenario:
    """A population, and how its samples are drawn and evaluated."""

    name: str
    model: Callable[..., Columns]
    options: dict[str, Any]
    units: int = 2000
    unit_rows: int = 1  # on average; a unit's rows share 40% of their variance
    giants: int = 0  # units that together hold twice the rows of all the others
    weight_spread: float = 0  # of the weights' logarithms
    parameters: dict[str, float] = field(default_factory=dict)
    is_sliced: bool = True  # its samples are evaluated as slices of one call, and not each in a call of its own

    @property
    def rows(self) -> int:
        """Those of a sample, on average."""
        return self.units * self.unit_rows * (3 if self.giants else 1)

    def draw(self, random: Generator, samples: int) -> Columns:
        sizes = random.geometric(1 / self.unit_rows, (samples, self.units))
        sizes[:, : self.giants] = 2 * self.units * self.unit_rows // max(self.giants, 1)
        unit = np.arange(sizes.size).repeat(sizes.ravel())

        def noise(*shape: int) -> np.ndarray:
            own = random.normal(size=(len(unit), *shape))
            if self.unit_rows == 1:
                return own
            return 0.6**0.5 * own + 0.4**0.5 * random.normal(size=(sizes.size, *shape))[unit]

        columns = self.model(noise, **self.parameters) | {"sample": unit // self.units}
        columns["unit"] = unit + random.integers(1 << 50)
        if self.weight_spread:
            columns["weight"] = random.lognormal(0, self.weight_spread, len(unit))
        return columns

    @property
    def keywords(self) -> dict[str, Any]:
        """Those of `daskeval.evaluate`."""
        keywords = dict(self.options)
        if self.weight_spread:
            keywords["weight"] = "weight"
        if self.unit_rows > 1 and "query" not in keywords:
            keywords["unit"] = "unit"
        return keywords


_USERS: dict[str, Any] = {"units": 300, "unit_rows": 10}
_RARE: dict[str, Any] = {"units": 5000, "parameters": {"bias": -5.3}}

ORDINARY = [
    Scenario("Binary, 2,000 independent rows", binary, BINARY),
    Scenario("The same, each sample in a call of its own", binary, LOSSES, is_sliced=False),
    Scenario("Binary, 300 independent rows", binary, BINARY, units=300),
    Scenario("Binary, weights", binary, BINARY, weight_spread=0.7),
    Scenario("Binary, 300 users of about 10 rows", binary, BINARY, **_USERS),
    Scenario("Binary, those users and weights", binary, BINARY, weight_spread=0.7, **_USERS),
    Scenario("Four classes, 2,000 independent rows", multiclass, MULTICLASS),
    Scenario("Four classes, 300 users and weights", multiclass, MULTICLASS, weight_spread=0.7, **_USERS),
    Scenario("Six labels, 2,000 independent rows", multilabel, MULTILABEL),
    Scenario("Six labels, 300 users and weights", multilabel, MULTILABEL, weight_spread=0.7, **_USERS),
    Scenario("Regression, 2,000 independent rows", regression, REGRESSION),
    Scenario("Regression, weights", regression, REGRESSION, weight_spread=0.7),
    Scenario("Regression, 300 users of about 10 rows", regression, REGRESSION, **_USERS),
    Scenario("Formulas on money, 2,000 independent rows", payments, FORMULAS),
    Scenario("Formulas on money, 300 users and weights", payments, FORMULAS, weight_spread=0.7, **_USERS),
    Scenario("300 queries of about 10 rows", binary, QUERIES, **_USERS),
]
HARD = [
    Scenario("Binary, 1% positives in 5,000 rows", binary, BINARY, **_RARE),
    Scenario("The same, with `--threshold 0.05`", binary, BINARY | {"threshold": 0.05}, **_RARE),
    Scenario("Six labels, one with 20 positives in 500 rows", multilabel, MULTILABEL, 500, parameters={"rarest": -4}),
    Scenario("Chosen thresholds and ECE, 200 rows", binary, THRESHOLDS, units=200),
    Scenario("Chosen thresholds and ECE, 300 users", binary, THRESHOLDS, **_USERS),
    Scenario("Chosen thresholds and ECE, useless models", useless, THRESHOLDS, units=500),
    Scenario("Formulas on money, 1% positives in 5,000 rows", payments, FORMULAS | {"threshold": 0.1}, **_RARE),
    Scenario("Median error, 200 rows", skewed_errors, MEDIAN, units=200),
    Scenario("Skewed labels, 200 rows", skewed_labels, ERRORS, units=200),
    Scenario("Log-normal errors, 200 rows", skewed_errors, ERRORS, units=200),
    Scenario("Log-normal errors, 2,000 rows", skewed_errors, ERRORS),
    Scenario("Those 200 rows, each sample in a call of its own", skewed_errors, ERRORS, units=200, is_sliced=False),
    Scenario("Those 2,000 rows, each sample in a call of its own", skewed_errors, ERRORS, is_sliced=False),
    Scenario("The same, with a spread of 1.5", skewed_errors, ERRORS, parameters={"spread": 1.5}, is_sliced=False),
    Scenario("Binary, heavy weights", binary, LOSSES, weight_spread=2),
    Scenario("Regression, heavy weights", regression, ERRORS, weight_spread=2),
    Scenario("Binary, 3 of 100 users hold most rows", binary, LOSSES, units=100, unit_rows=10, giants=3),
    Scenario("Regression, 3 of 100 users hold most rows", regression, ERRORS, units=100, unit_rows=10, giants=3),
    Scenario("Rare confident mistakes, 200 rows", rare_mistakes, LOSSES, units=200),
]
