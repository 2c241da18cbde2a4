"""An independent answer for every metric, from scikit-learn wherever it has one."""

from functools import partial
from itertools import combinations, permutations, product
from types import SimpleNamespace

import numpy as np
from scipy.stats import entropy, mannwhitneyu
from sklearn import metrics as sk

from tests.tables import CLASSES

AVERAGES = ("macro", "micro", "weighted")


def given(table, weighted):
    """y, p (predicted), s (scores) and w, from one of the sample tables."""
    d = SimpleNamespace(y=table["y"], w=table["w"] if weighted else np.ones(len(table["y"])))
    if "s" in table:
        d.s, d.p = table["s"], (table["s"] >= 0.5).astype(int)
    elif "p" in table:
        d.p = table["p"]
    else:
        d.s = np.column_stack([table[f"p_{name}"] for name in CLASSES])
        d.p = np.array(CLASSES)[d.s.argmax(axis=1)]
    return d


def classes(function, **options):
    return lambda d: function(d.y, d.p, sample_weight=d.w, **options)


def scores(function, **options):
    return lambda d: function(d.y, d.s, sample_weight=d.w, **options)


def cell(truth, predicted):
    return lambda d: sk.confusion_matrix(d.y, d.p, sample_weight=d.w)[truth, predicted]


def roc(d):
    return sk.roc_curve(d.y, d.s, sample_weight=d.w, drop_intermediate=False)[:2]


def pr(d):
    return sk.precision_recall_curve(d.y, d.s, sample_weight=d.w)[:2]


def precision_in_top(d, top):
    _, fp, _, tp, _ = sk.confusion_matrix_at_thresholds(d.y, d.s, sample_weight=d.w)
    return np.interp(top, np.append(0, tp + fp), np.append(0, tp)) / min(top, d.w.sum())


def ece(confidence, right, weight):
    bins = np.searchsorted(np.linspace(0, 1, 11)[1:-1], confidence)
    return sum(abs((weight * (confidence - right))[bins == at].sum()) for at in range(10)) / weight.sum()


def ece_equal_mass(confidence, right, weight):
    """Each distinct confidence is a stretch of the weight, over which its gap is spread evenly."""
    _, tie = np.unique(confidence, return_inverse=True)
    mass, gap = (np.append(0, np.bincount(tie, terms).cumsum()) for terms in (weight, weight * (confidence - right)))
    return abs(np.diff(np.interp(np.linspace(0, mass[-1], 11), mass, gap))).sum() / mass[-1]


def one_vs_one(d, by_size=False):
    def auc(a, b):
        rows = np.isin(d.y, [CLASSES[a], CLASSES[b]])
        return sk.roc_auc_score(d.y[rows] == CLASSES[a], d.s[rows, a], sample_weight=d.w[rows])

    pairs = list(combinations(range(len(CLASSES)), 2))
    sizes = [d.w[np.isin(d.y, [CLASSES[a], CLASSES[b]])].sum() for a, b in pairs]
    return np.average([(auc(a, b) + auc(b, a)) / 2 for a, b in pairs], weights=sizes if by_size else None)


def normalized_entropy(d):
    return sk.log_loss(d.y, d.s, sample_weight=d.w) / entropy([d.w[d.y == name].sum() for name in set(d.y)])


ANY_CLASSES = {
    "accuracy": classes(sk.accuracy_score),
    "zero_one_loss": classes(sk.zero_one_loss),
    "correct": classes(sk.accuracy_score, normalize=False),
    "balanced_accuracy": classes(sk.balanced_accuracy_score),
    "mcc": classes(sk.matthews_corrcoef),
    "cohen_kappa": classes(sk.cohen_kappa_score),
    "kappa_linear": classes(sk.cohen_kappa_score, weights="linear"),
    "kappa_quadratic": classes(sk.cohen_kappa_score, weights="quadratic"),
    **{
        f"{name}_{average}": classes(getattr(sk, f"{name}_score"), average=average, zero_division=0)
        for name, average in product(("precision", "recall", "f1", "jaccard"), AVERAGES)
    },
    **{f"fbeta_{average}@2": classes(sk.fbeta_score, beta=2, average=average, zero_division=0) for average in AVERAGES},
    "log_loss": scores(sk.log_loss),
    "brier": scores(sk.brier_score_loss),
    "normalized_entropy": normalized_entropy,
    "d2_log_loss": scores(sk.d2_log_loss_score),
    "d2_brier": scores(sk.d2_brier_score),
    "hinge_loss": scores(sk.hinge_loss),
}

OF_A_CLASS = {
    "precision": classes(sk.precision_score),
    "recall": classes(sk.recall_score),
    "f1": classes(sk.f1_score),
    "fbeta@2": classes(sk.fbeta_score, beta=2),
    "specificity": classes(sk.recall_score, pos_label=0),
    "fpr": lambda d: 1 - OF_A_CLASS["specificity"](d),
    "fnr": lambda d: 1 - OF_A_CLASS["recall"](d),
    "jaccard": classes(sk.jaccard_score),
    "positive_likelihood_ratio": lambda d: classes(sk.class_likelihood_ratios)(d)[0],
    "negative_likelihood_ratio": lambda d: classes(sk.class_likelihood_ratios)(d)[1],
    "base_rate": lambda d: np.average(d.y, weights=d.w),
    "flag_rate": lambda d: np.average(d.p, weights=d.w),
    "flagged": lambda d: d.w @ d.p,
    "tp": cell(1, 1),
    "fp": cell(0, 1),
    "fn": cell(1, 0),
    "tn": cell(0, 0),
}

RANKING = {
    "roc_auc": scores(sk.roc_auc_score),
    "partial_auc@0.1": scores(sk.roc_auc_score, max_fpr=0.1),
    "average_precision": scores(sk.average_precision_score),
    "break_even": lambda d: precision_in_top(d, d.w[d.y == 1].sum()),
    "ks": lambda d: abs(np.subtract(*roc(d))).max(),
    "best_f1": lambda d: (2 * np.multiply(*pr(d)) / np.maximum(np.add(*pr(d)), 1e-300)).max(),
    "recall_at_fpr@0.05": lambda d: roc(d)[1][roc(d)[0] <= 0.05].max(),
    "recall_at_precision@0.8": lambda d: pr(d)[1][pr(d)[0] >= 0.8].max(),
    "precision_at_recall@0.7": lambda d: pr(d)[0][pr(d)[1] >= 0.7].max(),
    "precision_at_top@30": lambda d: precision_in_top(d, 30),
}

BINARY = {
    **ANY_CLASSES,
    **OF_A_CLASS,
    **RANKING,
    "ece": lambda d: ece(d.s, d.y, d.w),
    "ece_equal_mass": lambda d: ece_equal_mass(d.s, d.y, d.w),
    "calibration_ratio": lambda d: (d.w @ d.s) / (d.w @ d.y),
}

CLASS_RANKING = {
    "roc_auc_ovr": scores(sk.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": scores(sk.roc_auc_score, multi_class="ovr", average="weighted"),
    "roc_auc_ovo": one_vs_one,
    "roc_auc_ovo_weighted": lambda d: one_vs_one(d, by_size=True),
    "roc_auc_micro": scores(sk.roc_auc_score, multi_class="ovr", average="micro"),
    **{f"average_precision_{average}": scores(sk.average_precision_score, average=average) for average in AVERAGES},
}

MULTICLASS = {
    **ANY_CLASSES,
    **CLASS_RANKING,
    "top_k_accuracy@2": scores(sk.top_k_accuracy_score, k=2),
    "ece": lambda d: ece(d.s.max(axis=1), d.p == d.y, d.w),
    "ece_equal_mass": lambda d: ece_equal_mass(d.s.max(axis=1), d.p == d.y, d.w),
}

REGRESSION = {
    "mse": classes(sk.mean_squared_error),
    "rmse": classes(sk.root_mean_squared_error),
    "mae": classes(sk.mean_absolute_error),
    "r2": classes(sk.r2_score),
    "explained_variance": classes(sk.explained_variance_score),
    "max_error": lambda d: sk.max_error(d.y, d.p),
    "mean_error": lambda d: np.average(d.p - d.y, weights=d.w),
    "adjusted_r2": lambda d: 1 - (1 - REGRESSION["r2"](d)) * (d.w.sum() - 1) / (d.w.sum() - 3 - 1),
    "r2_variance_weighted": classes(sk.r2_score, multioutput="variance_weighted"),
    "mape": classes(sk.mean_absolute_percentage_error),
    "wape": lambda d: (d.w @ abs(d.p - d.y)) / (d.w @ abs(d.y)),
    "msle": classes(sk.mean_squared_log_error),
    "rmsle": classes(sk.root_mean_squared_log_error),
    "smape": lambda d: np.average(2 * abs(d.p - d.y) / (abs(d.p) + abs(d.y)), weights=d.w),
    "relative_bias": lambda d: (d.w @ (d.p - d.y)) / (d.w @ abs(d.y)),
    "pearson": lambda d: (
        np.cov(d.y, d.p, aweights=d.w)[0, 1] / np.sqrt(np.cov(d.y, d.p, aweights=d.w).diagonal().prod())
    ),
    "poisson_deviance": classes(sk.mean_poisson_deviance),
    "gamma_deviance": classes(sk.mean_gamma_deviance),
    **{f"tweedie_deviance@{power}": classes(sk.mean_tweedie_deviance, power=power) for power in (-1, 0, 1.5, 3)},
    **{f"d2_tweedie@{power}": classes(sk.d2_tweedie_score, power=power) for power in (-1, 0, 1, 1.5, 2)},
    "pinball@0.9": classes(sk.mean_pinball_loss, alpha=0.9),
    "median_ae": classes(sk.median_absolute_error),
}


def over_orders(measure):
    """The mean over every order of a query's tied scores."""

    def mean(gain, score):
        tiers = [permutations(gain[score == value] > 0) for value in np.unique(score)[::-1]]
        return np.mean([measure(np.concatenate(order)) for order in product(*tiers)])

    return mean


# Of one query's gains and scores.
PER_QUERY = {
    "gauc": lambda gain, score: sk.roc_auc_score(gain > 0, score),
    "ndcg@3": lambda gain, score: sk.ndcg_score([gain], [score], k=3) if len(gain) > 1 else 1.0,
    "ndcg": lambda gain, score: sk.ndcg_score([gain], [score]) if len(gain) > 1 else 1.0,
    "ndcg_exp@3": lambda gain, score: PER_QUERY["ndcg@3"](2**gain - 1, score),
    "mrr@2": over_orders(lambda hit: hit[:2].any() / (hit.argmax() + 1)),
    "mean_ap@3": over_orders(lambda hit: (hit * np.cumsum(hit) / np.arange(1, len(hit) + 1))[:3].sum() / hit.sum()),
    "mrr": over_orders(lambda hit: 1 / (hit.argmax() + 1)),
    "mean_ap": over_orders(lambda hit: (np.cumsum(hit) / np.arange(1, len(hit) + 1))[hit].mean()),
    "precision@2": over_orders(lambda hit: hit[:2].sum() / 2),
    "recall@2": over_orders(lambda hit: hit[:2].sum() / hit.sum()),
    "hit_rate@2": over_orders(lambda hit: hit[:2].any()),
}


def _of_sets(function, **options):
    return lambda g: function(g.y, g.p, sample_weight=g.w, **options)


def _of_label_scores(function, **options):
    return lambda g: function(g.y, g.s, sample_weight=g.w, **options)


def _label_auc(g, average):
    """Labels, or rows, whose AUC is undefined are left out."""
    if average == "samples":
        mixed = g.y.any(axis=1) & ~g.y.all(axis=1)
        areas = [
            mannwhitneyu(s[y == 1], s[y == 0], method="asymptotic").statistic / y.sum() / (1 - y).sum()
            for y, s in zip(g.y[mixed], g.s[mixed], strict=True)
        ]
        return np.average(areas, weights=None if g.w is None else g.w[mixed])
    mixed = (g.y.any(axis=0) & ~g.y.all(axis=0)) | (average == "micro")
    return sk.roc_auc_score(g.y[:, mixed], g.s[:, mixed], average=average, sample_weight=g.w)


LABEL_SETS = {
    "accuracy": _of_sets(sk.accuracy_score),
    "correct": _of_sets(sk.accuracy_score, normalize=False),
    "zero_one_loss": _of_sets(sk.zero_one_loss),
    "hamming_loss": _of_sets(sk.hamming_loss),
}
MULTILABEL = {
    "label_ranking_ap": _of_label_scores(sk.label_ranking_average_precision_score),
    "label_ranking_loss": _of_label_scores(sk.label_ranking_loss),
    "coverage_error": _of_label_scores(sk.coverage_error),
}
for _average in "micro", "macro", "weighted", "samples":
    for _name in "precision", "recall", "f1", "jaccard":
        LABEL_SETS[f"{_name}_{_average}"] = _of_sets(getattr(sk, f"{_name}_score"), average=_average, zero_division=0)
    LABEL_SETS[f"fbeta_{_average}@2"] = _of_sets(sk.fbeta_score, beta=2, average=_average, zero_division=0)
    MULTILABEL[f"roc_auc_{_average}"] = partial(_label_auc, average=_average)
    MULTILABEL[f"average_precision_{_average}"] = _of_label_scores(sk.average_precision_score, average=_average)
MULTILABEL |= LABEL_SETS
