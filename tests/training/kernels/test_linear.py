import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastcls
from fastcls import reference
from fastcls._training.kernels.losses import SOFTMAX, LossParameters
from fastcls._training.linear_sums import loss_and_gradient
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

SIZES = [
    (1, 1, 2),
    (15, 15, 3),
    (17, 16, 5),
    (63, 17, 7),
    (65, 63, 13),
    (129, 65, 33),
    (40, 2049, 4),
    (67, 901, 131),
    (190, 1700, 97),
    (3, 2, 101),
]


@pytest.mark.parametrize("name", ["hinge_loss", "softmax_loss"])
@pytest.mark.parametrize(
    ("stored", "dtype", "tolerance"), [("u1", "f4", 2e-5), ("f4", "f4", 2e-5), ("f8", "f8", 1e-13)]
)
@pytest.mark.parametrize("intercept", [False, True])
def test_ragged_sizes_equal_the_reference(rng, name, stored, dtype, tolerance, intercept):
    for n, d, c in SIZES:
        X, y = rng.uniform(0, 255, (n, d)).astype(stored), rng.integers(0, c, n)
        W = (rng.normal(size=(d + intercept, c)) / (100 * d**0.5)).astype(dtype)
        options = {"intercept": intercept, "sample_weight": rng.random(n) if intercept else None}
        options |= {"delta": 0.5} if name == "hinge_loss" else {}
        loss, gradient = getattr(fastcls, name)(W, X, y, 0.3, **options)
        expected_loss, expected = getattr(reference, name)(W, X, y, 0.3, **options)
        assert gradient.dtype == dtype
        assert_allclose(loss, expected_loss, tolerance)
        assert_allclose(gradient, expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-6), ("f8", 1e-14)])
def test_softmax_is_accurate_for_any_gap_between_scores(dtype, tolerance):
    for gap in [-1e30, -1000, -20, -0.5, 0, 3, 17, 40, 1e30]:
        loss, gradient = fastcls.softmax_loss(
            np.array([[gap, 0]], dtype), np.ones((1, 1), dtype), [0]
        )
        expected = np.logaddexp(0, -gap), np.exp(-np.logaddexp(0, gap))
        assert_allclose((loss, gradient[0, 1]), expected, tolerance)


@pytest.mark.parametrize("name", ["hinge_loss", "softmax_loss"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-5), ("f8", 1e-13)])
def test_one_output_equals_two_of_which_the_first_is_zero(rng, name, dtype, tolerance):
    loss = LossParameters(True, 1.0) if name == "hinge_loss" else SOFTMAX
    for n, d, _ in SIZES:
        X, y = rng.normal(size=(n, d)).astype(dtype), rng.integers(0, 2, n)
        shard, weights = Shard(X, y, np.ones(n), 1), rng.normal(size=(1, d + 1)) / d**0.5
        sums = loss_and_gradient(
            shard, make_standardizer(shard.summary, 0, 1, True, dtype), loss, weights
        )
        W = np.vstack([0 * weights, weights]).T
        expected_loss, expected = getattr(reference, name)(W, X, y, intercept=True)
        assert_allclose(sums / n, [expected_loss, *expected[:, 1]], tolerance, tolerance)


@pytest.mark.parametrize(("n_classes", "is_packed"), [(10, False), (1000, True)])
def test_many_classes_take_the_packed_block(rng, n_classes, is_packed):
    shard = Shard(rng.random((5, 3), "f4"), np.arange(5), np.ones(5), 1)
    standardizer = make_standardizer(shard.summary, 0, 1, True, "f4")
    loss_and_gradient(shard, standardizer, SOFTMAX, np.zeros((n_classes, 4)))
    ((scratch, _),) = shard.spaces.values()
    assert (scratch.panels is not None and scratch.panels.any()) == is_packed
