"""scikit-learn's searches and cross-validation functions, on daskeval's engine. Any other name is scikit-learn's own.

`search` and `validation` hold what the user calls. Both describe their fits as a `Fitting`, measure them with one of
the `assessments`, and turn the `outcomes` into scikit-learn's arrays and warnings. `least_squares` and `binary` are
shortcuts.
"""

from typing import Any

import sklearn.model_selection

from daskeval.model_selection.search import GridSearchCV, RandomizedSearchCV
from daskeval.model_selection.validation import cross_val_predict, cross_val_score, cross_validate

__all__ = ["GridSearchCV", "RandomizedSearchCV", "cross_val_predict", "cross_val_score", "cross_validate"]


def __getattr__(name: str) -> Any:
    if name not in sklearn.model_selection.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.model_selection, name)
