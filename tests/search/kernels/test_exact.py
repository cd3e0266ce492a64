import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import knn_vote, reference
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.facts import Plan
from fastcls._search.index import Index
from tests.search.by_plan import check, check_nearest, check_radius, search

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("metric", "dtype"),
    [
        ("euclidean", np.float64),
        ("euclidean", np.float16),
        ("sqeuclidean", np.uint64),
        ("manhattan", np.float32),
        ("cosine", np.float32),
        ("inner_product", np.float64),
    ],
)
def test_distances_equal_the_formula_bit_for_bit(rng, metric, dtype):
    for width in [1, 7, 8, 9, 127, 128, 129, 255, 257, 1025, 20_001]:
        queries = rng.normal(size=(3, width))
        points = (abs(rng.normal(size=(9, width))) * 10.0 ** rng.integers(-7, 4, width)).astype(
            dtype
        )
        points[:, ::2] *= -1 if points.dtype.kind == "f" else 1
        check_nearest(Plan.DIRECT, queries, points, 9, metric)


def test_a_direct_search_within_a_radius(rng):
    X = 1e9 + rng.integers(0, 3, (700, 5))
    check_radius(Plan.DIRECT, X[:9], X, 300, "euclidean", threads=2)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("rank", [1, 5, 100, 600])
def test_the_tree_keeps_every_tie_in_order(rng, metric, rank):
    queries, points = (1e6 + rng.integers(0, 9, (n, 3)) / 10 for n in (33, 1025))
    check(Plan.TREE, queries, points, rank, metric)


def test_the_tree_among_lengths_that_differ_by_rounding(rng):
    """It adds a length's terms in another order."""
    point = rng.random(24)
    points = np.array([rng.permutation(point) + 9 * (i >= 60) for i in range(2000)])
    for rank in 1, 3, 30:
        check(Plan.TREE, np.zeros((1, 24)), points, rank, "euclidean")


def test_the_vote_equals_the_reference(rng):
    labels, weights = rng.integers(0, 5, (33, 7)), rng.random((33, 7))
    assert_array_equal(knn_vote(labels, 6), reference.knn_vote(labels, 6))
    assert_array_equal(knn_vote(labels, 6, weights), reference.knn_vote(labels, 6, weights))


METRICS = ["euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product"]


@pytest.mark.parametrize("metric", METRICS)
def test_the_screen_keeps_distances_that_differ_by_rounding(rng, metric):
    for width in [1, 7, 24, 129, 300]:
        point = rng.random(width)
        points = np.array([rng.permutation(point) + 9 * (i % 3 == 0) for i in range(101)])
        queries = np.ones((37, width)) * np.arange(37)[:, None] / 7
        check(Plan.DIRECT, queries, points, 5, metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [1e-170, 1e-160, 1e-145, 1e149])
def test_the_screen_at_the_ends_of_float64(rng, metric, scale):
    X = rng.normal(size=(90, 11)) * scale ** rng.integers(2, size=(90, 1))
    X[::10] = 0
    check(Plan.DIRECT, X[:33], X[20:], 4, metric)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int64])
def test_the_screen_leaves_few_distances_to_evaluate(rng, dtype):
    X = (100 * rng.normal(size=(1009, 19))).astype(dtype)
    check_nearest(Plan.DIRECT, X[:9], X[9:], 3, "euclidean")
    assert search(Plan.DIRECT, X[:9], X[9:], "euclidean", KNearest(9, 3)).evaluated < 9 * 30


@pytest.mark.parametrize(("metric", "dtype"), [("euclidean", "f8"), ("cosine", "f4")])
def test_chosen_points_are_evaluated_where_they_lie(rng, metric, dtype):
    for width in [1, 9, 129]:
        X = rng.integers(3, size=(700, width)).astype(dtype)
        ids = np.flatnonzero(rng.random(len(X)) < 0.4)
        found = KNearest(3, 5)
        Index(X, metric).search(X[:3], found, 2, among=ids)
        assert_array_equal(found.result(), reference.nearest_neighbors(X[:3], X[ids], 5, metric))
        assert found.evaluated == 3 * len(ids)
