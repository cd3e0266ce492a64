import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcls import pairwise_distances, reference

pytestmark = pytest.mark.slow

SIZES = [(255, 257, 1), (127, 513, 17), (193, 65, 129), (7, 191, 1025)]


@pytest.mark.parametrize(
    ("metric", "dtype", "rtol", "atol"),
    [
        ("euclidean", np.float32, 1e-4, 0),
        ("sqeuclidean", np.float64, 1e-10, 0),
        ("manhattan", np.float32, 1e-4, 0),
        ("cosine", np.float32, 1e-4, 1e-6),
        ("cosine", np.float64, 1e-10, 1e-14),
    ],
)
@pytest.mark.parametrize("gap", [0, 3, 1e4])
def test_every_float_entry_is_accurate(rng, metric, dtype, rtol, atol, gap):
    for n, m, d in SIZES:
        rows = (rng.normal(size=(n + m, d)) + gap * rng.integers(0, 2, (n + m, 1))).astype(dtype)
        rows[0], rows[1], rows[-1] = 0, rows[-2], 0
        distances = pairwise_distances(rows[:n], rows[n:], metric)
        assert distances.dtype == dtype
        assert distances[1, -2] == 0
        assert_allclose(
            distances, reference.pairwise_distances(rows[:n], rows[n:], metric), rtol, atol
        )


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("dtypes", [("u1", "u1"), ("i1", "i1"), ("u1", "i1")])
def test_bytes_are_exact(rng, metric, dtypes):
    for n, m, d in SIZES:
        X, Y = (rng.integers(0, 256, (rows, d)).astype(t) for rows, t in zip((n, m), dtypes))
        expected = reference.pairwise_distances(X, Y, metric)
        assert_array_equal(pairwise_distances(X, Y, metric), expected, strict=True)
