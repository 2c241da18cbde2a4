"""Choose a polynomial's degree: a low one underfits a cubic, and a high one fits its noise."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

import daskeval

random = np.random.default_rng(0)
x = random.uniform(-1, 1, 50)
table = {"x": x, "y": 3 * x**3 - x + random.normal(0, 0.15, len(x))}

search = daskeval.cross_validate(
    [PolynomialFeatures(), LinearRegression()],
    table,
    label="y",
    param={"polynomialfeatures__degree": [1, 2, 3, 4, 6, 10, 15, 20]},
    metric="rmse",
    folds=10,
    select="simplest",
    learning_curve=True,
)
print(search)
