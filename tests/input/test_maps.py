import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastcls
from fastcls._input import maps

pytestmark = pytest.mark.slow


@pytest.fixture
def mapped(tmp_path, monkeypatch):
    """Save an array and map it. A chunk is so small that a test's maps count as large."""
    monkeypatch.setattr(maps, "CHUNK", 2**19)

    def make(array):
        np.save(tmp_path / "X.npy", array)
        return np.load(tmp_path / "X.npy", mmap_mode="r")

    return make


@pytest.mark.parametrize(("dtype", "metric"), [("u1", "l1"), ("f4", "l2"), ("f4", "cosine")])
def test_a_map_has_the_neighbours_of_the_array(rng, mapped, dtype, metric):
    X = (rng.integers(0, 2, (2 * 8192 + 3, 40)) * 1.5).astype(dtype)  # the last chunk is under k
    X[-1] = X[9000] = X[0]
    expected = fastcls.reference.nearest_neighbors(X[:30], X, 7, metric)
    assert_array_equal(fastcls.nearest_neighbors(X[:30], mapped(X), 7, metric), expected)
    radius = expected[0][0, -1]
    search = fastcls.NearestNeighbors(radius=radius, metric=metric).fit(mapped(X))
    is_within = fastcls.reference.pairwise_distances(X[:30], X, metric) <= radius
    assert_array_equal(np.concatenate(search.radius_neighbors(X[:30])[1]), np.nonzero(is_within)[1])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "options", "order"),
    [
        ("KNeighborsClassifier", {}, "C"),
        ("KNeighborsClassifier", {}, "F"),
        ("KNeighborsClassifier", {"standardize": True}, "C"),
        ("KNeighborsClassifierCV", {"cv": [(np.arange(50, 40_000), np.arange(50))]}, "C"),
        ("SoftmaxClassifier", {"max_iter": 3}, "C"),
        ("LinearSVMClassifier", {"solver": "sgd", "max_iter": 1, "random_state": 0}, "C"),
        ("TwoLayerNetClassifier", {"hidden_size": 8, "max_iter": 1, "random_state": 0}, "C"),
    ],
)
def test_a_model_reads_a_map_in_place(rng, mapped, name, options, order):
    X = np.asarray(rng.standard_normal((40_000, 512), np.float32), order=order)
    y, model = X[:, 0] > 0, getattr(fastcls, name)(n_jobs=1, **options)
    expected, on_disk = model.fit(X, y).predict(X[:40]), mapped(X)
    tracemalloc.start()
    try:
        predicted = model.fit(on_disk, y).predict(X[:40])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(predicted, expected)
    assert peak < X.nbytes / (8 if name.startswith("K") else 3)  # a packed copy takes a quarter


def test_a_map_is_known_by_its_memory(rng, mapped):
    X = mapped(rng.random((2**14, 64)))
    assert maps.is_large_map(np.asarray(X)[1:].view(np.int64))
    assert not maps.is_large_map(X.copy())
    assert not maps.is_large_map(X[:10])


def test_rows_are_added_to_a_map_and_searched_among_without_a_copy_of_it(rng, mapped):
    X = rng.standard_normal((40_100, 256), np.float32)
    ids = np.arange(0, len(X), 2)
    search = fastcls.NearestNeighbors(n_jobs=1).fit(mapped(X[:40_000]))
    expected = fastcls.reference.nearest_neighbors(X[-20:], X, 5)
    distances, places = fastcls.reference.nearest_neighbors(X[-20:], X[ids], 5)
    search.kneighbors(X[-20:])
    tracemalloc.start()
    try:
        found = search.partial_fit(X[40_000:]).kneighbors(X[-20:])
        found_among = search.kneighbors(X[-20:], among=ids)
        rows = search._rows
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(found, expected)
    assert_array_equal(found_among, (distances, ids[places]))
    assert_array_equal(rows, X)
    assert peak < X.nbytes / 4
