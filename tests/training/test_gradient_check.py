import numpy as np
import pytest

from fastcls import gradient_check, hinge_loss, softmax_loss, two_layer_loss

REG = 5


def without_bias(W, gradient):
    gradient[-1] = 0


def one_column_negated(W, gradient):
    gradient[:, 3] *= -1


def half_the_penalty(W, gradient):
    gradient[:-1] -= REG * W[:-1]


@pytest.mark.slow
@pytest.mark.parametrize("loss", [hinge_loss, softmax_loss])
@pytest.mark.parametrize("spoil", [None, without_bias, one_column_negated, half_the_penalty])
@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_part_of_a_large_gradient_is_caught(loss, spoil, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(0, 60, (64, 3072)), rng.integers(0, 10, 64)

    def f(W):
        value, gradient = loss(W, X, y, REG, intercept=True)
        if spoil:
            spoil(W, gradient)
        return value, gradient

    error = gradient_check(f, rng.normal(0, 1e-4, (3073, 10)), random_state=seed)
    assert error > 1e-3 if spoil else error < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("size", [0, 0.1])
@pytest.mark.parametrize("wrong", [None, "W1", "b1", "W2", "b2"])
def test_each_array_of_a_dict_is_checked_even_on_the_kinks(rng, size, wrong):
    X, y = rng.normal(size=(30, 200)), rng.integers(0, 3, 30)
    params = {"W1": size * rng.normal(size=(200, 20)), "b1": np.zeros(20)}
    params |= {"W2": rng.normal(size=(20, 3)), "b2": np.zeros(3)}

    def f(params):
        loss, gradients = two_layer_loss(params, X, y, 0.05)
        return loss, {name: (1.1 if name == wrong else 1) * g for name, g in gradients.items()}

    error = gradient_check(f, params, random_state=0)
    assert error > 1e-3 if wrong else error < 1e-5


@pytest.mark.parametrize(
    ("gradient", "cause"),
    [([1.0], "a dict of gradients"), ({"b": [1, 2]}, r"shape \(2,\) for a b of \(1,\)")],
)
def test_a_gradient_of_another_form_is_named(gradient, cause):
    with pytest.raises(ValueError, match=cause):
        gradient_check(lambda _: (0, gradient), {"b": [1.0]})
