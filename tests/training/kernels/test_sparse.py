"""The kernels on sparse rows. Their twins are the dense formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import fastcls
from fastcls import reference
from fastcls._input.checks import as_matrix
from fastcls._training import features
from fastcls._training.full_batch import hessians
from fastcls._training.linear_sums import loss_and_gradient
from fastcls._training.losses import Hinge, Softmax
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

SIZES = [(1, 1, 2), (17, 16, 3), (33, 65, 9), (70, 130, 23), (40, 19, 59), (9, 7, 100)]


def draw(rng, n, d, dtype="f8", index="i4"):
    """Dense and sparse, with an empty row and unsorted indices."""
    X = (rng.normal(2, 1, (n, d)) * (rng.random((n, d)) < 0.3)).astype(dtype)
    X[1:2] = 0
    matrix = csr_array(X[:, ::-1])
    matrix.indices, matrix.indptr = (
        (d - 1 - matrix.indices).astype(index),
        matrix.indptr.astype(index),
    )
    return X, matrix


def sparse_shard(matrix, y, weights):
    return Shard(as_matrix(matrix, "X"), y, weights, 1, skips_zeros=True)


@pytest.mark.parametrize("name", ["hinge_loss", "softmax_loss"])
@pytest.mark.parametrize(("dtype", "index", "tolerance"), [("f4", "i8", 2e-5), ("f8", "i4", 1e-13)])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_losses_equal_the_reference(rng, name, dtype, index, tolerance, intercept):
    for n, d, c in SIZES:
        (X, matrix), y = draw(rng, n, d, dtype, index), rng.integers(c, size=n)
        W = rng.normal(0, 0.3, (d + intercept, c)).astype(dtype)
        options = {"intercept": intercept, "sample_weight": rng.random(n)}
        loss, gradient = getattr(fastcls, name)(W, matrix, y, 0.3, **options)
        expected_loss, expected = getattr(reference, name)(W, X, y, 0.3, **options)
        assert gradient.dtype == dtype
        assert_allclose(loss, expected_loss, tolerance)
        assert_allclose(gradient, expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize("loss", [Softmax(), Hinge(1.0, smoothing=0.8)])
@pytest.mark.parametrize(("n", "d", "outputs"), [(33, 65, 1), (70, 17, 3), (40, 19, 27)])
def test_sums_on_a_centred_frame_equal_the_dense_ones(rng, loss, n, d, outputs):
    (X, matrix), y, weights = draw(rng, n, d), rng.integers(max(outputs, 2), size=n), rng.random(n)
    shards = sparse_shard(matrix, y, weights), Shard(X, y, weights, 1)
    standardizer = make_standardizer(shards[0].summary, X.mean(axis=0), 1, True, "f8")
    W, direction = rng.normal(0, 0.2, (2, outputs, d + 1))
    for function, *arguments in (
        [loss_and_gradient, loss.parameters, W],
        [hessians.hessian_diagonal, loss, W],
        [hessians.hessian_product, loss, W, direction],
    ):
        assert_allclose(*(function(shard, standardizer, *arguments) for shard in shards), 0, 1e-11)


def test_staged_rows_are_the_dense_ones_to_the_bit(rng):
    for n, d, _ in SIZES:
        X, matrix = draw(rng, n, d)
        shard = sparse_shard(matrix, np.zeros(n, int), np.ones(n))
        centre, scale = rng.random((2, d))
        (block,) = shard.staged(
            shard.row_ids, make_standardizer(shard.summary, centre, scale, True, "f8")
        )
        assert_array_equal(block.rows, np.column_stack([(X - centre) * scale, np.ones(n)]))


def test_the_features_are_described_as_dense_ones_are(rng):
    X, y, weights = draw(rng, 300, 21)[0], np.arange(300) % 3, rng.random(300)
    X[:, 0] = 1e9 + rng.normal(size=300)
    X[:, 1] = 1e6 + rng.normal(size=300)
    X[7, 1], X[11, 2] = 0, 1e8  # a wild zero, and a wild value
    ours = features.describe(sparse_shard(csr_array(X), y, weights), 3)
    expected = features.describe(Shard(X, y, weights, 1), 3)
    assert ours.wild_columns.tolist() == [1, 2]
    uncentred = (
        each._replace(class_means=each.centre + each.class_means) for each in (ours, expected)
    )
    for part, expected_part in zip(*uncentred):
        assert_allclose(part, expected_part, 1e-9)
    is_wild = features.is_wild(
        as_matrix(csr_array(X), "X"), np.arange(300), ours.centre, ours.reach
    )
    assert np.flatnonzero(is_wild).tolist() == [7, 11]
