import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcls import nearest_neighbors, pairwise_distances, reference


def test_an_offset_does_not_cancel():
    assert pairwise_distances([[1.7e9]], [[1.7e9 + 3]]).item() == 3
    rows = np.full((26, 1), 30_000, np.float32)
    assert_array_equal(pairwise_distances(rows, rows + 3), np.full((26, 26), 3))


def test_bytes_do_not_wrap():
    assert pairwise_distances(np.uint8([[10]]), np.uint8([[250]])).item() == 240


def test_cosine_from_a_zero_vector_is_one():
    assert pairwise_distances([[0, 0]], [[3, 4], [0, 0]], "cosine").tolist() == [[1, 1]]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_rows_against_themselves_are_symmetric_with_a_zero_diagonal(rng, metric):
    X = rng.uniform(0, 100, (500, 40)).astype(np.float32)
    assert not pairwise_distances(X, X.copy(), metric).diagonal().any()
    distances = pairwise_distances(X, metric=metric)
    assert_array_equal(distances, distances.T)
    assert_allclose(distances, reference.pairwise_distances(X, metric=metric), 1e-4, 1e-6)


@pytest.mark.parametrize("scale", [1e-42, 1e-30, 1e25, 5e37])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_squares_beyond_the_range_of_float32(rng, metric, scale):
    X = (scale * rng.normal(size=(300, 20))).astype(np.float32)
    expected = reference.pairwise_distances(X, metric=metric)
    assert_allclose(pairwise_distances(X, metric=metric), expected, 1e-4)


def test_wide_rows_take_several_strips(rng):
    X = rng.normal(size=(400, 50_000)).astype(np.float32)
    expected = reference.pairwise_distances(X[[0, 200, 399]], X)
    assert_allclose(pairwise_distances(X)[[0, 200, 399]], expected, 1e-4)


def test_a_matrix_too_large_names_its_size_and_the_remedy():
    with pytest.raises(MemoryError, match=r"800,000\.0 GB.*nearest_neighbors"):
        pairwise_distances(np.zeros((10**7, 1), np.uint8))


@pytest.mark.parametrize(
    ("Y", "message"),
    [([[np.nan]], "Y contains NaN"), ([[np.inf]], "infinity"), ([[0, 1]], "widths")],
)
def test_bad_input_names_its_cause(Y, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances([[0.0]], Y)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "manhattan"])
@pytest.mark.parametrize("n_rows", [2, 300])
@pytest.mark.parametrize("tiny", [1e-19, 1e-25, 1e-44])
def test_the_smallest_entries_keep_their_bound(rng, metric, n_rows, tiny):
    X = rng.normal(size=(n_rows, 20)).astype(np.float32)
    X[1] = X[0]
    X[:2, :2] = [[0, 0], [tiny, tiny]]
    expected = reference.pairwise_distances(X, metric=metric)
    assert_allclose(pairwise_distances(X, metric=metric), expected, 1e-4)


@pytest.mark.parametrize("scale", [1e-170, 1e-155, 1e-100, 1e-76, 1e76, 1e100, 1e149])
@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "manhattan", "cosine"])
def test_the_reference_equals_the_kernels_at_any_scale(rng, metric, scale):
    X = scale * rng.normal(size=(30, 5))
    found = nearest_neighbors(X, X, 30, metric)
    assert_array_equal(found, reference.nearest_neighbors(X, X, 30, metric))
