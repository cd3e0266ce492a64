"""Sparse rows by posting lists, against the reference on the same rows made dense."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastcls import pairwise_distances, reference
from fastcls._search import planner, sizes
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.facts import Plan
from tests.search.by_plan import check, check_nearest, search
from tests.search.sparse_rows import shuffled, words

pytestmark = pytest.mark.slow

REAL = ["cosine", "euclidean", "manhattan", "inner_product"]
LISTS = Plan.POSTINGS


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(sizes, "SEGMENT_POINTS", 1100)


@pytest.mark.parametrize("metric", [*REAL, "hamming", "jaccard"])
def test_ragged_sizes_equal_the_reference(rng, metric):
    for n, m, width, length in (1, 1, 1, 1), (5, 31, 7, 3), (9, 33, 129, 9), (4, 2300, 1031, 40):
        X = words(rng, n + m, width, length, bits=metric not in REAL)
        for k in {1, min(m, 5), min(m, 32), min(m, 33), m}:
            check(LISTS, X[:n], X[n:], k, metric)


@pytest.mark.parametrize("metric", REAL)
@pytest.mark.parametrize("width", [5, 8, 127, 129, 1025, 20_001, 300_007])
def test_distances_equal_the_formula_bit_for_bit(rng, metric, width):
    """Neighbouring columns meet in one of NumPy's blocks, and in its last few terms."""
    X = rng.normal(size=(12, width)) * 10.0 ** rng.integers(-5, 5, width)
    is_kept = rng.random(X.shape) < np.geomspace(min(3 / width, 1), 1, 12)[:, None]
    is_kept[::3, -20:] = True
    X = shuffled(rng, sparse.csr_array(X * is_kept))
    check_nearest(LISTS, X, X, 12, metric)


def with_values(X, values):
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)


def scaled_rows(X, factors):
    return with_values(X, X.data * np.repeat(factors, np.diff(X.indptr)))


def beside(column, X):
    return sparse.hstack([sparse.csr_array(column[:, None]), X], format="csr")


HARD_DATA = {
    "unit rows": lambda rng, X: scaled_rows(X, 1 / np.sqrt(1e-9 + (X * X).sum(axis=1))),
    "signs": lambda rng, X: with_values(X, rng.normal(size=X.nnz)),
    "signs that cancel": lambda rng, X: with_values(X, rng.choice([-0.1, 0.1], X.nnz)),
    "counts": lambda rng, X: with_values(X, rng.integers(-1, 3, X.nnz).astype(float)),
    "large counts": lambda rng, X: with_values(X, 4090.0 + rng.integers(9, size=X.nnz)),
    "stored zeros": lambda rng, X: with_values(X, X.data * rng.integers(-1, 2, X.nnz)),
    "empty rows": lambda rng, X: scaled_rows(X, rng.integers(2, size=X.shape[0])),
    "strangers": lambda rng, X: words(rng, X.shape[0], 3000, 1, skew=1),
    "copies": lambda rng, X: X[rng.integers(5, size=X.shape[0])],
    "a full column": lambda rng, X: beside(rng.normal(size=X.shape[0]), X),
    "a full column of years": lambda rng, X: beside(2000.1 + rng.integers(3, size=X.shape[0]), X),
    "unequal lengths": lambda rng, X: scaled_rows(X, 10.0 ** rng.integers(-12, 12, X.shape[0])),
    "beyond float32": lambda rng, X: scaled_rows(X, 10.0 ** rng.integers(-60, 60, X.shape[0])),
    "tiny queries": lambda rng, X: scaled_rows(X, 1e-30 ** (np.arange(X.shape[0]) < 12)),
    "one tiny segment": lambda rng, X: scaled_rows(X, 1e-30 ** (np.arange(X.shape[0]) > 2000)),
    "underflow": lambda rng, X: with_values(
        X, rng.normal(size=X.nnz) * 10.0 ** rng.choice([-170, -160, -145, -139, 0], X.nnz)
    ),
    "huge": lambda rng, X: X * 1e148,
}


@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize("metric", REAL)
def test_hard_data_is_still_exact(rng, kind, metric):
    X = HARD_DATA[kind](rng, words(rng, 2412, 300, 4))
    for rank in 4, 1500:
        check(LISTS, X[:12], X[12:], rank, metric, threads=2)


@pytest.mark.parametrize("metric", REAL)
def test_near_ties_that_only_rounding_tells_apart(rng, metric):
    row = np.append(rng.normal(size=70), np.zeros(1500))
    points = sparse.csr_array([rng.permutation(row) for _ in range(300)])
    queries = sparse.csr_array(np.linspace(0.1, 1, 5)[:, None] * np.ones(len(row)))
    for rank in 1, 7, 200:
        check(LISTS, queries, points, rank, metric)


@pytest.mark.parametrize("metric", ["cosine", "inner_product", "jaccard", "hamming"])
def test_strangers_tie_and_are_not_evaluated(rng, metric):
    values = np.ones(3000) if metric in ("jaccard", "hamming") else rng.normal(size=3000)
    X = sparse.csr_array(sparse.diags(values))
    check_nearest(LISTS, X[:9], X, 5, metric)
    assert search(LISTS, X[:9], X, metric, KNearest(9, 5)).evaluated <= 9 * 10


@pytest.mark.parametrize("metric", REAL)
def test_few_distances_are_evaluated(rng, metric):
    X = words(rng, 5020, 2000, 20)
    X = X[np.diff(X.indptr) > 0]  # empty rows would tie
    assert search(LISTS, X[:20], X[20:], metric, KNearest(20, 5)).evaluated <= 20 * 7


def test_a_call_that_is_cut_short_goes_on(rng, monkeypatch):
    monkeypatch.setattr(sizes, "LIST_WORK", 1)
    monkeypatch.setattr(sizes, "SPARSE_COPY_VALUES", 20)
    X = words(rng, 1500, 300, 6)
    check(LISTS, X[:7], X, 400, "cosine")


@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize("metric", ["cosine", "euclidean", "inner_product"])
def test_a_matrix_keeps_its_promise(rng, kind, metric):
    X = HARD_DATA[kind](rng, words(rng, 1212, 300, 4))
    with patch.object(planner, "suits_postings", lambda *_: True):
        found = pairwise_distances(X[:12], X, metric)
    assert_allclose(found, reference.pairwise_distances(X[:12], X, metric), 1e-10)
    if metric == "euclidean":
        assert_array_equal(found.diagonal(), 0)
