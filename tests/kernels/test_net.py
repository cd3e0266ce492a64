import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcls import TwoLayerNetClassifier, reference, two_layer_loss

SIZES = [(1, 1, 1, 2), (15, 17, 3, 3), (129, 15, 16, 7), (257, 64, 63, 5), (65, 33, 129, 17)]


@pytest.mark.parametrize(
    ("stored", "dtype", "tolerance"), [("u1", "f4", 2e-5), ("f8", "f8", 1e-13)]
)
def test_ragged_sizes_equal_the_reference(rng, stored, dtype, tolerance):
    for n, d, h, c in SIZES:
        X, y = rng.uniform(0, 9, (n, d)).astype(stored), rng.integers(0, c, n)
        shapes = {"W1": (d, h), "b1": h, "W2": (h, c), "b2": c}
        params = {name: rng.normal(0, 0.1, shape).astype(dtype) for name, shape in shapes.items()}
        weights = rng.random(n)
        loss, grads = two_layer_loss(params, X, y, 0.1, sample_weight=weights)
        expected_loss, expected = reference.two_layer_loss(params, X, y, 0.1, sample_weight=weights)
        assert_allclose(loss, expected_loss, tolerance)
        for name, gradient in expected.items():
            assert grads[name].dtype == dtype
            assert_allclose(grads[name], gradient, 0, tolerance * abs(gradient).max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_steps_follow_the_formulas(rng, solver):
    X, y = rng.normal(size=(150, 130)), np.arange(150) % 3
    net = TwoLayerNetClassifier(130, standardize=False, solver=solver, random_state=0, n_jobs=2)
    params = net.set_params(max_iter=1, learning_rate=1e-300).fit(X, y).params_
    net.set_params(max_iter=3, learning_rate=0.01, learning_rate_decay=0.5).fit(X, y)
    velocity, power = dict.fromkeys(params, 0), dict.fromkeys(params, 0)
    for step, rate in enumerate([0.01, 0.005, 0.0025], 1):
        for name, gradient in reference.two_layer_loss(params, X, y, net.reg)[1].items():
            move = velocity[name] = 0.9 * velocity[name] + gradient
            power[name] = 0.999 * power[name] + 0.001 * gradient**2
            if solver == "adam":
                correction = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                move = correction * 0.1 * move / (power[name] ** 0.5 + 1e-8)
            params[name] = params[name] - rate * move
    for name, expected in params.items():
        assert_allclose(net.params_[name], expected, atol=1e-9)
