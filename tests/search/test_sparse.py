"""Sparse rows in the public functions: the dense answer, by the quicker way."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastcls import NearestNeighbors, nearest_neighbors, pairwise_distances, reference
from fastcls._search.planner import Plan
from tests.search.sparse_rows import words

METRICS = ["cosine", "euclidean", "sqeuclidean", "manhattan", "inner_product", "hamming", "jaccard"]


@pytest.fixture
def took_lists(debug_log):
    return lambda: any("posting lists" in line for line in debug_log())


@pytest.mark.slow
@given(st.integers(0, 2**32), st.sampled_from(METRICS), st.integers(1, 40), st.integers(1, 3))
def test_random_workloads_equal_the_dense_search(seed, metric, k, threads):
    rng = np.random.default_rng(seed)
    is_bits = metric in ("hamming", "jaccard")
    X = words(rng, 700, rng.integers(500, 3000), rng.integers(1, 30), rng.integers(1, 6), is_bits)
    if not is_bits:
        X.data = (4 * X.data - rng.integers(3)).round(rng.choice([0, 1, 9]))
    found = nearest_neighbors(X[:40], X[40:], k, metric, n_jobs=threads)
    assert_array_equal(found, reference.nearest_neighbors(X[:40], X[40:], k, metric))


def repeated(X):
    """Each cell is stored twice, as two halves."""
    cells = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    return sparse.csr_array(cells, X.shape)


def long_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array, sparse.dok_array]
FORMS += [sparse.bsr_array, repeated, long_indices, lambda X: X.toarray()]


@pytest.mark.parametrize("form", FORMS)
def test_either_side_may_have_any_form(rng, took_lists, form):
    X = words(rng, 430, 2000, 8)
    expected = reference.nearest_neighbors(X[:30], X[30:], 3, "cosine")
    assert_array_equal(nearest_neighbors(form(X[:30]), X[30:], 3, "cosine"), expected)
    assert_array_equal(nearest_neighbors(X[:30], form(X[30:]), 3, "cosine"), expected)
    assert took_lists()


def test_a_single_query_takes_the_lists_too(rng, took_lists):
    X = words(rng, 500, 20_000, 8)
    expected = reference.nearest_neighbors(X[:1], X, 3, "cosine")
    assert_array_equal(nearest_neighbors(X[:1], X, 3, "cosine"), expected)
    assert took_lists()


def test_the_users_matrix_is_not_changed(rng, took_lists):
    for X in words(rng, 400, 2000, 8), repeated(words(rng, 400, 2000, 8)):
        before = X.data.copy(), X.indices.copy(), X.indptr.copy()
        nearest_neighbors(X, X, 3, "cosine")
        for old, new in zip(before, (X.data, X.indices, X.indptr)):
            assert_array_equal(old, new)
    assert took_lists()


def test_matrices_with_no_cell_at_all(took_lists):
    X = sparse.csr_array((100, 10**5))
    distances, indices = nearest_neighbors(X[:9], X, 2, "cosine")
    assert (distances.tolist(), indices.tolist()) == ([[1, 1]] * 9, [[0, 1]] * 9)
    assert took_lists()


@pytest.mark.parametrize(("share", "plan"), [(0.01, Plan.POSTINGS), (0.5, Plan.INT8_FILTER)])
def test_full_rows_are_made_dense(rng, debug_log, share, plan):
    X = sparse.csr_array(rng.random((3000, 200)) * (rng.random((3000, 200)) < share))
    nearest_neighbors(X[:300], X, 3, "cosine")
    assert next(line for line in debug_log() if "since" in line).startswith(f"search: {plan.value}")


@pytest.mark.parametrize("width", [10**6, 2**31 - 1])
def test_no_row_of_a_vast_width_is_made_dense(rng, width):
    narrow = words(rng, 600, 1000, 8)
    spread = narrow.indices.astype(np.int64) * (width // 1000)
    X = sparse.csr_array((narrow.data.round(1) * 10 // 1, spread, narrow.indptr), (600, width))
    narrow.data = X.data  # integers, whose sums do not depend on where the columns lie
    model = NearestNeighbors(n_neighbors=3, metric="cosine").fit(X)
    expected = reference.nearest_neighbors(narrow, narrow, 3, "cosine")
    assert_array_equal(model.kneighbors(X), expected)
    model.fit(X)
    tracemalloc.start()
    model.kneighbors()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_matrix_has_the_dense_type_and_is_symmetric(rng, took_lists, dtype):
    X = words(rng, 150, 2000, 8).astype(dtype)
    found = pairwise_distances(X, metric="manhattan")
    assert found.dtype == dtype
    assert_array_equal(found, found.T)
    expected = reference.pairwise_distances(X, metric="manhattan")
    assert_allclose(found, expected, 1e-6 if dtype is np.float32 else 1e-10)
    assert took_lists()


def test_an_entry_too_small_for_float32_widens_the_matrix(rng, took_lists):
    X = sparse.csr_array(sparse.diags(np.float32([1] * 98 + [1e-44] * 2), shape=(100, 2000)))
    found = pairwise_distances(X, metric="manhattan")
    assert (found.dtype, found[98, 99]) == (np.float64, 2 * float(np.float32(1e-44)))
    assert took_lists()


@pytest.mark.parametrize(
    ("cell", "column", "metric", "message"),
    [
        (np.nan, 1, "cosine", "points contains NaN.*row is 1"),
        (1.0, 7, "cosine", "points is a malformed.*index 7"),
        (2.0, 1, "jaccard", "points contains 2.0.*row is 1.*jaccard needs rows of 0 and 1"),
    ],
)
def test_bad_cells_name_their_cause(cell, column, metric, message):
    X = sparse.csr_array(np.eye(3))
    bad = X.copy()
    bad.data[1], bad.indices[1] = cell, column
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(X, bad, 1, metric)
