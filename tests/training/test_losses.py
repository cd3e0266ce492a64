import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastcls
from fastcls import gradient_check, hinge_loss, reference, softmax_loss

LOSSES = [hinge_loss, softmax_loss]
W, X, y = np.ones((2, 3)), np.arange(8.0).reshape(4, 2), [0, 1, 2, 0]


def test_the_losses_at_zero():
    assert hinge_loss(0 * W, X, y, delta=2.5)[0] == 5
    assert softmax_loss(0 * W, X, y)[0] == pytest.approx(np.log(3), 1e-15)


def test_a_margin_of_exactly_zero_has_no_gradient():
    loss, gradient = hinge_loss([[1.0, 0]], [[1.0]], [0])
    assert (loss, gradient.tolist()) == (0, [[0, 0]])


@given(st.sampled_from(LOSSES), st.integers(0, 2**32), st.integers(1, 150), st.integers(1, 40))
def test_a_weight_is_a_number_of_copies(loss, seed, n, d):
    rng = np.random.default_rng(seed)
    W, X, y = rng.normal(size=(d, 4)), rng.normal(size=(n, d)), rng.integers(0, 4, n)
    counts = rng.integers(0, 4, n) + (np.arange(n) == 0)
    weighted, copied = (
        loss(W, X, y, sample_weight=counts),
        loss(W, X.repeat(counts, 0), y.repeat(counts)),
    )
    assert_allclose(weighted[0], copied[0], 1e-12)
    assert_allclose(weighted[1], copied[1], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
def test_threads_change_no_bit_and_x_is_not_copied(rng, loss):
    X, y = rng.integers(0, 256, (30_000, 300), np.uint8), rng.integers(0, 5, 30_000)
    W = rng.normal(size=(300, 5)).astype(np.float32) / 1000
    one = loss(W, X, y, n_jobs=1)
    tracemalloc.start()
    three = loss(W, X, y, n_jobs=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert one[0] == three[0]
    assert_array_equal(one[1], three[1])
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, 3, 0]}, "class code 3"),
        ({"y": [0, -1, 2, 0]}, "class code -1"),
        ({"y": [0, 1]}, "y must have shape"),
        ({"W": W.T}, r"W must have shape \(2, any\)"),
        ({"intercept": True}, "2 features and a bias"),
        ({"W": W[:, :1], "y": [0] * 4}, "single class"),
        ({"W": W * np.nan}, "W contains NaN"),
        ({"X": X + np.array([0, np.nan])}, "X contains NaN"),
        ({"X": X + np.array([0, np.inf]), "W": 0 * W}, "X contains infinity"),
        ({"X": np.float16(X + np.inf)}, "X contains infinity"),
        ({"X": np.float32(X * 1e30), "W": np.float32(W * 1e30)}, "overflow"),
        ({"reg": -1}, "reg"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative"),
        ({"sample_weight": [0] * 4}, "sum to zero"),
    ],
)
@pytest.mark.parametrize("loss", LOSSES)
def test_bad_input_names_its_cause(loss, change, message):
    with pytest.raises(ValueError, match=message):
        loss(**{"W": W, "X": X, "y": y} | change)


def test_a_negative_delta_is_named():
    with pytest.raises(ValueError, match="delta"):
        hinge_loss(W, X, y, delta=-1)


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(10))
def test_gradient_check_passes_near_a_kink_and_fails_a_wrong_gradient(loss, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(-128, 128, (200, 30)), rng.integers(0, 4, 200)
    W = rng.normal(size=(30, 4)) / 300
    scores, other = X[0] @ W, y[0] - 1
    W[0, other] += (scores[y[0]] - scores[other] - 1 + (seed - 5) * 1e-7) / X[0, 0]

    def skewed(W):
        value, gradient = loss(W, X, y, 0.1)
        return value, 1.1 * gradient

    assert gradient_check(lambda W: loss(W, X, y, 0.1), W, n_checks=40, random_state=0) < 1e-5
    assert gradient_check(skewed, W, random_state=0) > 0.04


@pytest.mark.parametrize("name", ["hinge_loss", "softmax_loss", "two_layer_loss"])
def test_values_up_to_the_limit_are_taken_and_those_beyond_are_refused(name):
    X, y, W = np.array([[1e150, 1], [2, -1]]), [0, 1], np.array([[1e-150, 0], [0.5, 1]])
    if name == "two_layer_loss":
        W = {"W1": W, "b1": np.zeros(2), "W2": np.eye(2), "b2": np.zeros(2)}
    expected = getattr(reference, name)(W, X, y)[0]
    assert getattr(fastcls, name)(W, X, y)[0] == pytest.approx(expected)
    for value in 1.1e150, 1e200:
        X[0, 0] = value
        with pytest.raises(ValueError, match="beyond the limit"):
            getattr(fastcls, name)(W, X, y)
