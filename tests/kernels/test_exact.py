import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import knn_vote, reference
from fastcls._ops.rows import Rows
from fastcls._ops.search import driver
from fastcls._ops.search.direct import DirectScanner
from fastcls._ops.search.tree import TreeScanner
from fastcls._runtime.progress import QUIET


@pytest.mark.parametrize(
    ("metric", "dtype"),
    [
        ("euclidean", np.float64),
        ("euclidean", np.float16),
        ("sqeuclidean", np.uint64),
        ("manhattan", np.float32),
        ("cosine", np.float32),
    ],
)
def test_distances_equal_the_formula_bit_for_bit(rng, metric, dtype):
    for width in [1, 7, 8, 9, 127, 128, 129, 255, 257, 1025, 20_001]:
        queries = rng.normal(size=(3, width))
        points = (abs(rng.normal(size=(9, width))) * 10.0 ** rng.integers(-7, 4, width)).astype(
            dtype
        )
        points[:, ::2] *= -1 if points.dtype.kind == "f" else 1
        scanner = DirectScanner(Rows(points, metric))
        expected = reference.nearest_neighbors(queries, points, 9, metric)
        assert_array_equal(driver.run(scanner, queries, 9, 9, 1, QUIET), expected)


def test_the_tree_keeps_the_order_of_ties(rng):
    queries, points = (rng.integers(0, 9, (n, 3)).astype(float) for n in (33, 1025))
    found = driver.run(TreeScanner(Rows(points, "euclidean"), 7), queries, 1025, 5, 1, QUIET)
    assert_array_equal(found, reference.nearest_neighbors(queries, points, 5))


def test_the_vote_equals_the_reference(rng):
    labels, weights = rng.integers(0, 5, (33, 7)), rng.random((33, 7))
    assert_array_equal(knn_vote(labels, 6), reference.knn_vote(labels, 6))
    assert_array_equal(knn_vote(labels, 6, weights), reference.knn_vote(labels, 6, weights))
