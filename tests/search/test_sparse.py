"""Sparse rows in the public functions: the dense answer, by the quicker way."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastcls import NearestNeighbors, nearest_neighbors, pairwise_distances, reference
from fastcls._input.checks import as_matrix
from fastcls._search import sizes
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.facts import Plan
from fastcls._search.index import Index
from tests.search.sparse_rows import shuffled, words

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


def evaluations(X, n_queries, metric):
    """For the mean query, whose answer is checked."""
    found = KNearest(n_queries, 5)
    Index(as_matrix(X, "X"), metric).search(as_matrix(X[:n_queries], "X"), found, 2)
    expected = reference.nearest_neighbors(X[:n_queries][:3], X, 5, metric)
    assert_array_equal([part[:3] for part in found.result()], expected)
    return found.evaluated / n_queries


@pytest.mark.slow
@pytest.mark.parametrize(("offset", "way"), [(94_000, "lists in float64"), (1.7e12, "dense rows")])
def test_a_column_of_large_values_does_not_leave_every_pair(rng, debug_log, offset, way):
    column = sparse.csr_array(offset + rng.integers(100, size=(5000, 1)))
    X = sparse.hstack([column, words(rng, 5000, 800, 8)], format="csr")
    assert evaluations(X, 200, "euclidean") < 50
    assert [line for line in debug_log() if "→" in line and "lists" in line][-1].endswith(way)


def test_repeated_rows_are_evaluated_once(rng):
    X = shuffled(rng, words(rng, 40, 20_000, 8)[rng.integers(40, size=2000)])
    assert evaluations(X, 100, "cosine") <= 6


@pytest.mark.slow
def test_strangers_stay_known_beside_a_negative_value_in_a_common_column(rng):
    X = sparse.lil_array(sparse.diags(rng.random(3000)))
    X[0, 0] = -0.7
    X[2500:, 0] = 0.3
    assert evaluations(sparse.csr_array(X), 1, "cosine") <= 6


@pytest.mark.slow
def test_a_product_that_only_the_lists_would_lose_to_underflow():
    points, query = sparse.lil_array((400, 10**5)), sparse.lil_array((1, 10**5))
    points[0, 0], query[0, 0] = 0.50000001, -5e-324
    assert nearest_neighbors(query, points, 1, "inner_product")[1].tolist() == [[1]]


@pytest.mark.slow
def test_a_matrix_of_long_rows_of_bytes_is_exact(rng, took_lists):
    X = (rng.integers(256, size=(40, 20_000)) * (rng.random((40, 20_000)) < 0.05)).astype(np.uint8)
    assert_array_equal(pairwise_distances(sparse.csr_array(X)), reference.pairwise_distances(X))
    assert took_lists()


def peak_of(call):
    call()  # which loads the kernels
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_few_long_rows_get_no_padded_table(rng):
    X = words(rng, 4, 10**7, 100_000, skew=1)
    assert peak_of(lambda: nearest_neighbors(X[:1], X, 1, "cosine")) < 100 * X.nnz


@pytest.mark.slow
def test_dense_rows_are_listed_a_block_at_a_time(rng, monkeypatch):
    monkeypatch.setattr(sizes, "SPARSE_COPY_VALUES", 30_000)
    monkeypatch.setattr(sizes, "DENSE_VALUES", 30_000)
    X, Y = words(rng, 30, 10_000, 5), rng.random((100, 10_000))
    assert peak_of(lambda: pairwise_distances(X, Y, "manhattan")) < Y.nbytes / 2
    expected = reference.pairwise_distances(X, Y, "manhattan")
    assert_allclose(pairwise_distances(X, Y, "manhattan"), expected, 1e-10)


@pytest.mark.parametrize("width", [10**6, 2**31 - 1])
def test_no_row_of_a_vast_width_is_made_dense(rng, width):
    narrow = words(rng, 600, 1000, 8)
    spread = narrow.indices.astype(np.int64) * (width // 1000)
    X = sparse.csr_array((narrow.data.round(1) * 10 // 1, spread, narrow.indptr), (600, width))
    narrow.data = X.data  # integers, whose sums do not depend on where the columns lie
    model = NearestNeighbors(n_neighbors=3, metric="cosine").fit(X)
    expected = reference.nearest_neighbors(narrow, narrow, 3, "cosine")
    assert_array_equal(model.kneighbors(X), expected)
    rows = as_matrix(X, "X")
    assert peak_of(lambda: nearest_neighbors(rows, rows, 3, "cosine")) < 4e6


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
