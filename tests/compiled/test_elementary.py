import numpy as np
from scipy import special

from daskeval.statistics.predictions import Predictions, softmax


def test_the_sigmoid_is_accurate_in_both_tails():
    z = np.concatenate([np.linspace(-700, 700, 5001), np.random.default_rng(0).normal(size=5000), [0.0, -0.0]])
    probability = Predictions(z, z, score=z, logits=True).probability
    np.testing.assert_allclose(probability, special.expit(z), rtol=1e-15)


def test_softmax_takes_any_logits():
    z = np.random.default_rng(0).normal(0, 50, (1000, 7)) + 1e6
    z[0, 0] = -1e300
    np.testing.assert_allclose(softmax(z.T.copy()).T, special.softmax(z, axis=1), rtol=2e-15, atol=1e-307)
