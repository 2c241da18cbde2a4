"""A factory of models to compare: `daskeval cv DATA --label COL --code-dir examples --estimator models.classifiers`."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def classifiers() -> dict[str, object]:
    return {
        "linear": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(n_estimators=30, min_samples_leaf=20),
    }
