"""The inner product and the metrics of bits, from the functions to the saved models."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import fastcls
from fastcls import KNeighborsClassifier, NearestNeighbors, nearest_neighbors, reference

BITS = ["hamming", "jaccard"]
POINTS = [[1.0, 0], [5, 5], [-2, 0], [0, 3]]


def test_the_greatest_product_is_the_nearest():
    distances, indices = nearest_neighbors([[1.0, 0]], POINTS, 4, "inner_product")
    assert (distances.tolist(), indices.tolist()) == ([[-5, -1, 0, 2]], [[1, 0, 3, 2]])
    assert not np.signbit(distances[0, 2])


def test_a_row_is_left_out_although_it_is_not_its_own_nearest():
    search = NearestNeighbors(n_neighbors=1, metric="inner_product").fit(POINTS)
    assert search.kneighbors()[1].tolist() == [[1], [3], [3], [1]]


def test_a_negative_radius_asks_for_a_least_product():
    search = NearestNeighbors(radius=-1, metric="inner_product").fit(POINTS)
    assert search.radius_neighbors([[1.0, 0]])[1][0].tolist() == [0, 1]


def test_votes_by_distance_refuse_an_inner_product():
    model = KNeighborsClassifier(2, metric="inner_product", weights="distance")
    message = "weights='distance' needs a true distance.*'inner_product'"
    with pytest.raises(ValueError, match=message):
        model.fit(POINTS, [0, 1, 0, 1])
    model.set_params(weights="softmax", temperature=4).fit(POINTS, [0, 1, 0, 1])
    assert_allclose(model.predict_proba([[1, 0]]), [[1 / (1 + np.e), np.e / (1 + np.e)]])
    with pytest.raises(ValueError, match=message):
        model.set_params(weights="distance").predict(POINTS)


def test_a_matrix_of_products_is_accurate_where_they_cancel(rng):
    X = rng.normal(size=(300, 40)).astype(np.float32)
    X[1] = X[0, ::-1] * (-1) ** np.arange(40)
    X[2] = 0
    expected = reference.pairwise_distances(X, metric="inner_product")
    assert_allclose(fastcls.pairwise_distances(X, metric="inner_product"), expected, 1e-10)


@pytest.mark.parametrize("metric", BITS)
def test_bits_follow_scipys_definitions(rng, metric):
    X = rng.random((90, 70)) < rng.choice([0, 0.3], (90, 1))
    expected = cdist(X, X, metric)
    assert_array_equal(reference.pairwise_distances(X, metric=metric), expected)
    assert_array_equal(fastcls.pairwise_distances(X, metric=metric), expected)
    assert_array_equal(nearest_neighbors(X, X, 50, metric)[0], np.sort(expected)[:, :50])


@pytest.mark.parametrize("value", [2, -1, 0.5, np.nan])
def test_other_values_than_bits_are_refused(value):
    good, bad = np.eye(3, dtype=int), np.array([[0, 0, 1], [0, value, 0]])
    model = KNeighborsClassifier(1, metric="hamming")
    for call in (
        lambda: nearest_neighbors(bad, good, 1, "hamming"),
        lambda: fastcls.pairwise_distances(good, bad, "jaccard"),
        lambda: model.fit(bad, [0, 1]),
        lambda: model.fit(good, [0, 1, 2]).predict(bad),
    ):
        with pytest.raises(ValueError, match=f"(?i)contains {value} .the first bad row is 1"):
            call()


def test_bits_cannot_be_standardised():
    with pytest.raises(ValueError, match="turn standardize off"):
        KNeighborsClassifier(1, metric="jaccard", standardize=True).fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("metric", ["inner_product", *BITS])
def test_k_is_chosen_and_the_model_is_saved(rng, tmp_path, metric):
    y = np.arange(90) % 2
    X = rng.random((90, 40)) < np.where(np.arange(40) % 2 == y[:, None], 0.8, 0.1)
    model = fastcls.KNeighborsClassifierCV([1, 5], metric=metric).fit(X, y)
    assert model.best_score_ == 1
    fastcls.save(model, tmp_path / "model")
    expected = reference.nearest_neighbors(X, X, 3, metric)
    for copy in fastcls.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.kneighbors(X, 3), expected)
