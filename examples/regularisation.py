"""Choose the strength of L1 and L2 regularisation, where 8 of 60 features matter."""

import numpy as np
from sklearn.datasets import make_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.preprocessing import StandardScaler

import daskeval

X, y = make_regression(n_samples=150, n_features=60, n_informative=8, noise=40, random_state=0)

search = daskeval.cross_validate(
    [StandardScaler(), {"L1": Lasso(), "L2": Ridge()}],
    X,
    y,
    param={"lasso__alpha": np.geomspace(0.5, 64, 8).round(1), "ridge__alpha": [0.1, 1, 10, 100, 1000]},
    metric=["rmse", "r2"],
    select="simplest",
    test_size=0.2,
)
print(search)
print("Features kept:", np.flatnonzero(search.best_estimator[-1].coef_).tolist())
