"""Choose when to stop boosting. Each fold is fitted once, to the largest size, and scored at every size."""

from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

import daskeval

X, y = make_classification(n_samples=1000, n_informative=5, flip_y=0.2, random_state=0)

search = daskeval.cross_validate(
    HistGradientBoostingClassifier(early_stopping=False, max_leaf_nodes=8),
    X,
    y,
    param={"max_iter": [1, 5, 10, 20, 30, 50, 100, 200]},
    metric=["log_loss", "roc_auc"],
    select="simplest",
    test_size=0.2,
)
print(search)
