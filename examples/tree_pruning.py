"""Choose how far to prune a decision tree."""

from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

import daskeval

X, y = load_breast_cancer(return_X_y=True)

search = daskeval.cross_validate(
    DecisionTreeClassifier(),
    X,
    y,
    param={"ccp_alpha": [0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.4]},
    metric="balanced_accuracy",
    select="simplest",
    test_size=0.2,
)
print(search)
print("Leaves:", search.best_estimator.get_n_leaves())
