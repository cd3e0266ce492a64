import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._ops.search import driver
from fastcls._ops.search.bytes import ByteScanner
from fastcls._runtime.progress import QUIET


def search(queries, points, k, metric, threads=1):
    scanner = ByteScanner(points, metric, points.dtype.type, threads)
    return driver.run(scanner, queries, len(points), k, threads, QUIET)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_ragged_sizes_equal_the_reference(rng, dtype, metric):
    for n, m, d in [(1, 1, 1), (5, 63, 3), (6, 64, 7), (7, 65, 9), (13, 129, 33), (4, 31, 257)]:
        queries, points = (rng.integers(0, 256, (rows, d)).astype(dtype) for rows in (n, m))
        for k in {1, min(m, 5), m}:
            expected = reference.nearest_neighbors(queries, points, k, metric)
            assert_array_equal(search(queries, points, k, metric), expected)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("n_queries", [40, 150])
def test_ties_keep_their_order_across_threads(rng, metric, threads, n_queries):
    queries, points = (rng.integers(0, 2, (n, 17), np.uint8) for n in (n_queries, 10_000))
    expected = reference.nearest_neighbors(queries, points, 20, metric)
    assert_array_equal(search(queries, points, 20, metric, threads), expected)


@pytest.mark.parametrize(("metric", "each"), [("sqeuclidean", 255**2), ("manhattan", 255)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_black_against_white_images_do_not_overflow(dtype, metric, each):
    width, limits = 224 * 224 * 3, np.iinfo(dtype)
    images = np.repeat(np.array([[limits.min], [limits.max]], dtype), width, axis=1)
    distances, indices = search(images, images, 2, metric)
    assert distances.tolist() == [[0, each * width]] * 2
    assert indices.tolist() == [[0, 1], [1, 0]]
