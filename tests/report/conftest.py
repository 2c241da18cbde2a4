"""Results of real runs, on small seeded tables."""

import numpy as np
import pytest

import daskeval


@pytest.fixture(scope="session")
def clicks():
    random = np.random.default_rng(0)
    signal = random.normal(size=3000)
    country = random.choice(["DE", "FR", "中国"], 3000)
    noise = random.normal(size=3000) * np.where(country == "FR", 3, 0.2)
    return {
        "y": (random.random(3000) < 1 / (1 + np.exp(-2 * signal))).astype(int),
        "new": np.round(1 / (1 + np.exp(-signal - noise)), 2),
        "old": np.round(1 / (1 + np.exp(-signal)), 2),
        "country": country,
    }


@pytest.fixture(scope="session")
def binary(clicks):
    options = {"baseline": "old", "by": ["country"], "gate": ["roc_auc >= 0.7 by country"]}
    return daskeval.evaluate(clicks, label="y", score="new", **options).content


@pytest.fixture(scope="session")
def multiclass():
    random = np.random.default_rng(1)
    shares = random.dirichlet([1, 1, 1], 600)
    names = np.array(["猫", "$x^$", "_dog"])
    table = {"y": names[[random.choice(3, p=row) for row in shares]]} | dict(zip(names.tolist(), shares.T, strict=True))
    return daskeval.evaluate(table, label="y", score=names.tolist()).content


@pytest.fixture(scope="session")
def regression():
    a, b, noise = np.random.default_rng(2).normal(size=(3, 2000))
    table = {"a": a, "b": b, "guess_a": a + 5 + noise / 10, "guess_b": b - 5 + noise / 10}
    return daskeval.evaluate(table, label=["a", "b"], prediction=["guess_a", "guess_b"]).content


@pytest.fixture(scope="session")
def search():
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import Ridge

    options = {"param": {"alpha": [10, 0.001, 0.1]}, "test_size": 0.2, "learning_curve": True, "workers": 1}
    return daskeval.cross_validate(Ridge(), *load_diabetes(return_X_y=True), **options).content


@pytest.fixture(scope="session")
def weeks():
    """In week 2 the errors of `new` grow in BR, and traffic moves to android, where all errors are larger."""
    random = np.random.default_rng(3)
    week = np.repeat([1, 2], 3000)
    country = random.choice(["DE", "BR", "US"], 6000)
    device = np.where(random.random(6000) < np.where(week == 1, 0.2, 0.5), "android", "desktop")
    y, *noise = random.normal(size=(5, 6000)) * np.where(device == "android", 2, 1)
    new = y + noise[0] * np.where((week == 2) & (country == "BR"), 2, 1)
    guesses = {"new": new, "twin_a": y + noise[1], "twin_b": y + noise[2], "old": y + 1.2 * noise[3]}
    return {"y": y, "week": week, "country": country, "device": device} | guesses


@pytest.fixture(scope="session")
def changed(weeks):
    options = {"reference": "week = 1", "by": ["country", "device"], "metric": ["mae", "r2"]}
    return daskeval.evaluate(weeks, label="y", prediction="new", gate="change.mae <= 5%", **options)


@pytest.fixture(scope="session")
def contest(clicks):
    """Three classifiers and a baseline. The twins differ by slight noise, and `new` fails in FR."""
    noise = np.random.default_rng(4).normal(scale=0.01, size=(2, 3000))
    twins = dict(zip(["twin_a", "twin_b"], np.clip(clicks["old"] + noise, 0, 1), strict=True))
    options = {"model": "twin_*", "baseline": "old", "by": "country", "gate": "brier <= 0.22 by country"}
    return daskeval.evaluate(clicks | twins, label="y", score="new", **options)
