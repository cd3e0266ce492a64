import numpy as np
import pytest

from fastcls._search.collectors.nearest import KNearest
from fastcls._search.facts import Plan
from tests.search.by_plan import check, search

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_ragged_sizes_equal_the_reference(rng, dtype, metric):
    for n, m, d in [(1, 1, 1), (5, 63, 3), (6, 64, 7), (7, 65, 9), (13, 129, 33), (4, 31, 257)]:
        queries, points = (rng.integers(0, 256, (rows, d)).astype(dtype) for rows in (n, m))
        for k in {1, min(m, 5), m}:
            check(Plan.BYTES, queries, points, k, metric)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("n_queries", [40, 150])
def test_ties_keep_their_order_across_threads(rng, metric, threads, n_queries):
    queries, points = (rng.integers(0, 2, (n, 17), np.uint8) for n in (n_queries, 10_000))
    check(Plan.BYTES, queries, points, 20, metric, threads)


@pytest.mark.parametrize(("metric", "each"), [("sqeuclidean", 255**2), ("manhattan", 255)])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_black_against_white_images_do_not_overflow(dtype, metric, each):
    width, limits = 224 * 224 * 3, np.iinfo(dtype)
    images = np.repeat(np.array([[limits.min], [limits.max]], dtype), width, axis=1)
    distances, indices = search(Plan.BYTES, images, images, metric, KNearest(2, 2)).result()
    assert distances.tolist() == [[0, each * width]] * 2
    assert indices.tolist() == [[0, 1], [1, 0]]


def test_large_distances_that_differ_by_one(rng):
    points = np.full((200, 100_000), 255, np.uint8)
    points[:, :3] = rng.integers(0, 2, (200, 3))
    check(Plan.BYTES, np.zeros((2, 100_000), np.uint8), points, 40, "euclidean")
