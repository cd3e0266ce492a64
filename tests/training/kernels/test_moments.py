import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcls._training.features import describe
from fastcls._training.shard import Shard


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize("width", [1, 15, 16, 17, 67])
def test_moments_and_class_means_equal_numpys(rng, dtype, width):
    X, y = rng.uniform(0, 255, (53, width)).astype(dtype), np.arange(53) % 3
    weights = rng.random(53) * (np.arange(53) % 7 > 0)
    features = describe(Shard(X, y, weights, 1), 3)
    mean = np.average(X, 0, weights)
    assert_allclose(features.centre, mean)
    assert_allclose(features.variances, np.average((X - mean) ** 2, 0, weights))
    assert_allclose(features.class_shares, np.bincount(y, weights) / weights.sum())
    class_means = [np.average(X, 0, weights * (y == c)) for c in range(3)]
    assert_allclose(features.centre + features.class_means, class_means)


@pytest.mark.parametrize("cells", [[1e5], [-1e12, 1e12], [1e30, 1e15, 1e5], [6e11, 4e10, 1e5]])
def test_wild_cells_are_left_out_of_their_column(rng, cells):
    X, y = rng.uniform(3, 5, (400, 19)), np.arange(400) % 2
    X[: len(cells), 17] = cells
    features, tame = describe(Shard(X, y, np.ones(400), 1), 2), slice(len(cells), None)
    assert features.wild_columns.tolist() == [17]
    assert_allclose(features.centre[17], X[tame, 17].mean())
    assert_allclose(features.variances[17], X[tame, 17].var())
    assert_allclose(features.centre + features.class_means[0], X[tame][y[tame] == 0].mean(axis=0))


def test_heavy_tails_rare_marks_and_dark_pixels_are_not_wild(rng):
    n = 20_000
    dark = (rng.random(n) < 0.002) * 1.0
    dark[0] = 255
    X = np.column_stack([rng.standard_t(3, n), rng.lognormal(size=n), np.arange(n) == 5, dark])
    assert not len(describe(Shard(X, np.arange(n) % 2, np.ones(n), 1), 2).wild_columns)


def test_a_pixel_that_is_nearly_always_black_is_not_wild():
    """Its trims end with a reach that takes in the value 2 from one mean, and not from the next."""
    X = np.repeat([0, 1, 2, 7, 255], [20_000, 80, 60, 170, 200])[:, None] / 255
    assert not len(describe(Shard(X, np.arange(len(X)) % 2, np.ones(len(X)), 1), 2).wild_columns)
