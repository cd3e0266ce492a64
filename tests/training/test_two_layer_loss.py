import numpy as np
import pytest

from fastcls import gradient_check, two_layer_loss

random = np.random.RandomState(0)
TOY = {"W1": 0.1 * random.randn(4, 10), "b1": np.zeros(10)}
TOY |= {"W2": 0.1 * random.randn(10, 3), "b2": np.zeros(3)}
X, y = 10 * np.random.RandomState(1).randn(5, 4), [0, 1, 2, 2, 1]


def test_the_toy_net_has_its_published_loss():
    assert two_layer_loss(TOY, X, y, 0.05)[0] == pytest.approx(1.30378789133, abs=1e-11)


@pytest.mark.parametrize("name", TOY)
def test_each_gradient_matches_finite_differences(name):
    def f(values):
        loss, grads = two_layer_loss(TOY | {name: values}, X, y, 0.05)
        return loss, grads[name]

    assert gradient_check(f, TOY[name], random_state=0) < 1e-6


def test_a_relu_input_of_exactly_zero_has_no_gradient():
    assert not two_layer_loss(TOY | {"W1": np.zeros((4, 10))}, X, y)[1]["W1"].any()


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({"W1": TOY["W1"]}, X, "no b1, W2, b2"),
        (TOY, X[:, :3], r"W1 must have shape \(3, any\)"),
        (TOY | {"b1": np.zeros(9)}, X, "b1 must have shape"),
        (TOY | {"W2": TOY["W2"].T}, X, "W2 must have shape"),
        (TOY | {"b2": np.zeros(4)}, X, "b2 must have shape"),
        (TOY, X * np.nan, "X contains NaN"),
        (TOY, X - np.inf, "X contains infinity"),
    ],
)
def test_bad_input_names_its_cause(params, rows, message):
    with pytest.raises(ValueError, match=message):
        two_layer_loss(params, rows, y)
