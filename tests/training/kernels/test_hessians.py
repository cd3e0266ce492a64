"""The second-order sums, against a Hessian that is written out in full."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from fastcls._training.full_batch import hessians
from fastcls._training.kernels.cholesky import solve_each
from fastcls._training.losses import Hinge, Softmax
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

SIZES = [(1, 1, 2), (17, 15, 2), (150, 16, 3), (131, 49, 5)]
SMOOTHED = Hinge(1.0, smoothing=0.8)


def problem(rng, n, d, c, dtype="f8"):
    X, y = rng.normal(size=(n, d)).astype(dtype), rng.integers(c, size=n)
    shard = Shard(X, y, rng.uniform(0.5, 2, n), 1)
    weights = rng.normal(size=(1 if c == 2 else c, d + 1)) / (d + 1) ** 0.5
    standardizer = make_standardizer(shard.summary, 0.25, 1, True, dtype)
    return shard, standardizer, weights, np.column_stack([X - 0.25, np.ones(n)])


def full_hessian(loss, shard, weights, Z):
    """(classes, features + 1) twice over."""
    scores = Z @ (np.vstack([0 * weights, weights]) if len(weights) == 1 else weights).T
    (_, y, row_weights), eye = shard.data, np.eye(scores.shape[1])
    if isinstance(loss, Hinge):
        margins = scores - scores[np.arange(len(y)), y, None] + loss.delta
        bends = ((margins > 0) & (margins < loss.smoothing)) / loss.smoothing
        signs = eye - eye[y][:, None]
        by_scores = np.einsum("nj,nja,njb->nab", bends, signs, signs)
    else:
        p = softmax(scores, axis=1)
        by_scores = p[:, :, None] * (eye - p[:, None])
    return np.einsum("n,nab,ni,nj->aibj", row_weights, by_scores, Z, Z, optimize=True)


@pytest.mark.parametrize("loss", [Softmax(), SMOOTHED])
@pytest.mark.parametrize("size", SIZES)
def test_the_hessian_its_diagonal_and_its_product(rng, loss, size):
    shard, standardizer, weights, Z = problem(rng, *size)
    full, direction = full_hessian(loss, shard, weights, Z), rng.normal(size=weights.shape)
    own, arguments = full[-len(weights) :, :, -len(weights) :], (shard, standardizer, loss, weights)
    assert_allclose(loss.hessian(shard, standardizer, weights), full[1:, :, 1:], atol=1e-11)
    assert_allclose(hessians.hessian_diagonal(*arguments), np.einsum("aiai->ai", own), atol=1e-11)
    product = hessians.hessian_product(*arguments, direction)
    assert_allclose(product, np.tensordot(own, direction), atol=1e-11)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-13)])
@pytest.mark.parametrize("size", SIZES)
def test_class_blocks_when_no_row_is_thinned_out(rng, monkeypatch, dtype, tolerance, size):
    monkeypatch.setattr(hessians, "ROWS_PER_WEIGHT", 1e12)
    shard, standardizer, weights, Z = problem(rng, *size, dtype)
    blocks = hessians.class_hessians(shard, standardizer, Softmax(), weights, np.ones(size[1]))
    expected = np.einsum("aiaj->aij", full_hessian(Softmax(), shard, weights, Z))[-len(weights) :]
    assert_allclose(np.tril(blocks), np.tril(expected), 0, tolerance * expected.max())


@pytest.mark.parametrize("size", [1, 15, 16, 17, 50])
def test_solving_with_many_factors(rng, size):
    roots, sides = rng.normal(size=(3, size, 2 * size)), rng.normal(size=(3, size))
    matrices = roots @ roots.transpose(0, 2, 1)
    expected = np.linalg.solve(matrices, sides[..., None])[..., 0]
    solve_each(np.linalg.cholesky(matrices), sides)
    assert_allclose(sides, expected, 1e-9)


def test_the_bias_couplings_are_each_classs_weighted_sum_of_rows(rng):
    X, weights, W = rng.normal(size=(70, 9)), rng.random(70), rng.normal(size=(5, 10))
    shard, Z = Shard(X, np.arange(70) % 5, weights, 1), np.column_stack([X, np.ones(70)])
    odds = np.exp(W @ Z.T)
    p = odds / odds.sum(axis=0)
    sums = hessians.bias_couplings(
        shard, make_standardizer(shard.summary, 0, 1, True, "f8"), Softmax(), W
    )
    assert_allclose(sums, (p * (1 - p) * weights) @ Z, 0, 1e-12)
