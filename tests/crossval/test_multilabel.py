"""A search over rows with several labels scores as scikit-learn's does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from daskeval import InputError, cross_validate, evaluate

X, Y = make_multilabel_classification(60, 4, n_classes=3, random_state=0)
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
SCORINGS = {"f1_samples": "f1_samples", "accuracy": "accuracy", "roc_auc_macro": "roc_auc"}
OPTIONS = {"metric": list(SCORINGS), "split": model_selection.KFold(3), "workers": 1}


def means(search):
    return {name: search[name] for name in SCORINGS}


def expected(estimator):
    scores = model_selection.cross_validate(estimator, X, Y, cv=3, scoring=SCORINGS)
    return pytest.approx({name: scores[f"test_{name}"].mean() for name in SCORINGS})


@pytest.mark.filterwarnings("ignore:F-score is ill-defined")
def test_every_form_of_labels_gives_the_same_scores(tmp_path):
    assert means(cross_validate(RidgeClassifier(), X, Y, **OPTIONS)) == expected(RidgeClassifier())
    features = {f"x{at}": column for at, column in enumerate(X.T)}
    tags = [[name for name, is_on in zip("abc", row, strict=True) if is_on] for row in Y]
    pd.DataFrame(features | {"y": tags}).to_csv(tmp_path / "a.csv", index=False)
    columns = features | {f"y_{name}": column for name, column in zip("abc", Y.T, strict=True)}
    of_tree = expected(TREE)
    for source, label in (features | {"y": Y}, "y"), (columns, "y_*"), (tmp_path, "y"):
        search = cross_validate(TREE, source, label=label, task="multilabel", **OPTIONS)
        assert means(search) == of_tree
    result = evaluate(search.predictions, label="y_*", prediction="prediction_y_*", score="score_y_*")
    assert result["accuracy"] == pytest.approx(means(search)["accuracy"])


def test_refusals():
    with pytest.raises(InputError, match="f1 has a value for each label"):
        cross_validate(TREE, X, Y, metric="f1", workers=1)
    with pytest.raises(InputError, match="as 0 or 1"):
        cross_validate(TREE, X, 2 * Y, workers=1)
    with pytest.raises(InputError, match=r"Write \[\] for a row without tags"):
        cross_validate(TREE, {"x": np.arange(3), "y": [["a"], None, ["b"]]}, label="y", workers=1)
