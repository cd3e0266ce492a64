import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._input.arrays import frozen
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.index import Index
from fastcls._search.scanners import copies

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_groups_equal_numpys(rng, dtype):
    X = rng.integers(1, 6, (999, 3)).astype(dtype)
    _, firsts, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
    found = copies.Copies(X)
    assert_array_equal(found.firsts, np.sort(firsts))
    assert_array_equal(found.members, np.argsort(firsts[inverse.ravel()], kind="stable"))
    assert_array_equal(found.ranks(), [(X[:i] == X[i]).all(axis=1).sum() for i in range(999)])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("hashes_collide", [False, True])
def test_ties_within_and_between_groups_go_by_index(rng, monkeypatch, metric, hashes_collide):
    if hashes_collide:
        monkeypatch.setattr(copies, "_hashes", lambda rows: (rows[:, 0] > 0).astype(np.uint64))
    X = frozen(rng.choice([-0.5, -0.0, 0.0, 0.5], (4001, 3)))
    queries, index = X[:70], Index(X, metric)
    for k in 1, 7, 200, 4001:
        found = KNearest(70, k)
        index.search(queries, found, 2)
        assert_array_equal(found.result(), reference.nearest_neighbors(queries, X, k, metric))
    assert index.parts[0].engine._distinct is not None

    within = WithinRadius(70, 0.5)
    index.search(queries, within, 2)
    is_within = reference.pairwise_distances(queries, X, metric) <= 0.5
    assert_array_equal(within.result().indices, np.nonzero(is_within)[1])
    assert within.n_pairs == is_within.sum()


def test_zeros_of_both_signs():
    points = np.repeat([-0.0, 0.0], 2000)[:, None]
    distances, indices = Index(points, "euclidean").nearest(frozen(np.ones((100, 1))), 3, 1)
    assert (distances == 1).all()
    assert (indices == [0, 1, 2]).all()
