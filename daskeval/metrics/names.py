"""What metrics are called elsewhere, and what to say of a name that is not known.

One letter tells mase from mse, so the nearest name is no guide. A name is offered only if it means the same.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches

from daskeval.errors import listing

# scikit-learn's functions that go by other names than ours and `_score`. A parameter is the function's default.
_SCIKIT_LEARN = {
    "matthews_corrcoef": "mcc",
    "brier_score_loss": "brier",
    "top_k_accuracy_score": "top_k_accuracy@2",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "median_absolute_error": "median_ae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_log_error": "msle",
    "root_mean_squared_log_error": "rmsle",
    "mean_pinball_loss": "pinball@0.5",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_gamma_deviance": "gamma_deviance",
    "mean_tweedie_deviance": "tweedie_deviance@0",
    "d2_tweedie_score": "d2_tweedie@0",
    "label_ranking_average_precision_score": "label_ranking_ap",
}
# Other names for the same things, without their underscores. They are offered rather than accepted.
_SYNONYMS = {
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "prauc": "average_precision",
    "auprc": "average_precision",
    "ap": "average_precision",
    "map": "mean_ap",
    "acc": "accuracy",
    "errorrate": "zero_one_loss",
    "sensitivity": "recall",
    "tpr": "recall",
    "tnr": "specificity",
    "ppv": "precision",
    "f2": "fbeta@2",
    "iou": "jaccard",
    "kappa": "cohen_kappa",
    "qwk": "kappa_quadratic",
    "prevalence": "base_rate",
    "crossentropy": "log_loss",
    "wmape": "wape",
}
_NEGATED = "neg_"  # how scikit-learn names a loss that it has turned into a score
_SHORTEST_WORD = 6  # letters; a shorter name that stands alone may be an abbreviation, in which every letter counts
_SHORTEST_PART = 5  # of a name of several words
_LIKENESS = 0.8  # of a misspelt word to the right one


def own_name(text: str) -> str:
    """Return our name for one of scikit-learn's functions, with its parameter. Any other text stays as it is."""
    name, at_sign, parameter = text.strip().partition("@")
    ours = _SCIKIT_LEARN.get(name, name.removesuffix("_score"))
    return _with_parameter(ours, parameter) if at_sign else ours


def metric_advice(text: str, known: Collection[str], otherwise: str = "") -> str:
    """Offer the known metric that a text stands for. If there is none, say `otherwise`, or list them."""
    lowered = text.strip().lower()
    meant = _meant(lowered.removeprefix(_NEGATED), [each.partition("@")[0] for each in known])
    takes_any_parameter = re.compile(re.escape(meant.partition("@")[0]) + "@[a-z]")  # as the catalogue writes it
    if meant not in known and not any(map(takes_any_parameter.fullmatch, known)):
        return otherwise or f"Choose from {listing(known)}."
    if lowered.startswith(_NEGATED):
        return f"Did you mean {meant!r}? A loss keeps its sign here, and lower is better."
    return f"Did you mean {meant!r}?"


def _meant(text: str, names: Collection[str]) -> str:
    """Our name for what a text stands for, with its parameter, or else an empty one."""
    name, _, parameter = own_name(text).partition("@")
    by_letters = _SYNONYMS | {_letters(each): ours for each, ours in _SCIKIT_LEARN.items()}
    by_letters |= {_letters(each): each for each in names}
    found = by_letters.get(_letters(_respelt(name, [*names, *_SCIKIT_LEARN])), "")
    return _with_parameter(found, parameter) if found and parameter else found


def _with_parameter(name: str, parameter: str) -> str:
    return f"{name.partition('@')[0]}@{parameter}"


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _respelt(name: str, names: Collection[str]) -> str:
    """Mend a slip in each of a name's long words. A prefix such as `un` is no slip."""
    words = {each for each in names if len(each) >= _SHORTEST_WORD and "_" not in each}
    words |= {word for each in names if "_" in each for word in each.split("_") if len(word) >= _SHORTEST_PART}
    mended = []
    for word in re.split(r"[\s_-]", name):
        alike = [each for each in words if each[0] == word[:1] and abs(len(each) - len(word)) <= 1]
        mended += get_close_matches(word, alike, n=1, cutoff=_LIKENESS) or [word]
    return "_".join(mended)
