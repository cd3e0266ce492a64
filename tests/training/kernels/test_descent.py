import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcls import reference
from fastcls._training.features import mean_and_variance
from fastcls._training.kernels.losses import SOFTMAX
from fastcls._training.kernels.optimizer import Rule
from fastcls._training.minibatch.linear_learner import LinearLearner
from fastcls._training.minibatch.net_learner import NetLearner
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

pytestmark = pytest.mark.slow

N, BATCH = 330, 150


@pytest.fixture
def problem(rng):
    X, y = rng.normal(5, 3, (N, 131)), np.arange(N) % 3
    shard = Shard(X, y, np.ones(N), 1)
    mean, variance = mean_and_variance(shard)
    assert_allclose((mean, variance), (X.mean(axis=0), X.var(axis=0)))
    standardizer, order = (
        make_standardizer(shard.summary, mean, 0.3, True, np.float64),
        rng.permutation(N),
    )
    batches = [(0.3 * (X[b] - mean), y[b]) for b in np.split(order, [BATCH, 2 * BATCH])]
    return shard, standardizer, order, batches


def test_linear_steps_follow_the_formula(problem):
    (shard, standardizer, order, batches), W = problem, np.zeros((132, 3))
    learner = LinearLearner(shard, standardizer, SOFTMAX, W.T, 0.1, 0.0)
    learner.run(order[: 2 * BATCH], BATCH, 0.5, 0)
    for X, y in batches[:2]:
        W -= 0.5 * reference.softmax_loss(W, X, y, 0.1 * 0.3**2, intercept=True)[1]
    assert_allclose(learner.weights()[0], W.T, atol=1e-13)


@pytest.mark.parametrize("is_adam", [True, False])
def test_net_steps_follow_the_formulas(rng, problem, is_adam):
    shard, standardizer, order, batches = problem
    layers = [rng.normal(0, 0.1, shape) for shape in ((129, 132), (3, 130))]
    learner = NetLearner(shard, standardizer, layers, 0.01, Rule(is_adam, 0.0, 0.9), threads=2)
    learner.run(order, BATCH, 0.02, 0)
    params = {f"W{n}": layer.T[:-1] for n, layer in enumerate(layers, 1)}
    params |= {f"b{n}": layer.T[-1] for n, layer in enumerate(layers, 1)}
    velocity, power = dict.fromkeys(params, 0), dict.fromkeys(params, 0)
    for step, (X, y) in enumerate(batches, 1):
        for name, gradient in reference.two_layer_loss(params, X, y)[1].items():
            # A short last batch takes a step as short, so that every row counts the same.
            gradient = gradient * len(X) / BATCH + 0.02 * params[name] * (name[0] == "W")
            move = velocity[name] = 0.9 * velocity[name] + gradient
            power[name] = 0.999 * power[name] + 0.001 * gradient**2
            if is_adam:
                correction = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                move = correction * 0.1 * move / (power[name] ** 0.5 + 1e-8)
            params[name] -= 0.02 * move
    assert_allclose(learner.weights()[0], layers[0], atol=1e-9)
    assert_allclose(learner.weights()[1], layers[1], atol=1e-9)
