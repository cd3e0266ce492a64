import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors

import fastcls
from fastcls import KNeighborsTransformer, NearestNeighbors
from fastcls._runtime import memory


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cosine"}])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_radius_search_agrees_with_scikit_learn(rng, options, is_sorted):
    X, radius = rng.normal(size=(90, 4)), 0.2 if "metric" in options else 1.5
    ours = NearestNeighbors(radius=radius, **options).fit(X)
    theirs = neighbors.NearestNeighbors(radius=radius, algorithm="brute", **options).fit(X)
    for rows in rng.normal(size=(20, 4)), None:
        found, expected = (m.radius_neighbors(rows, sort_results=is_sorted) for m in (ours, theirs))
        for ours_part, their_part in zip(found, expected):
            assert (ours_part.dtype, ours_part.shape) == (object, their_part.shape)
            assert_allclose(np.concatenate(ours_part), np.concatenate(their_part))
        for mode in "connectivity", "distance":
            graphs = (m.radius_neighbors_graph(rows, mode=mode) for m in (ours, theirs))
            assert_allclose(*(graph.toarray() for graph in graphs))


def test_equal_distances_go_by_index_and_a_row_leaves_out_itself_but_not_its_copies():
    search = NearestNeighbors().fit([[1], [0], [-1], [0], [9]])
    found = search.radius_neighbors([[0]], return_distance=False, sort_results=True)
    assert found[0].tolist() == [1, 3, 0, 2]
    copies = search.radius_neighbors(radius=0, return_distance=False)
    assert [each.tolist() for each in copies] == [[], [3], [], [1], []]
    assert search.radius_neighbors_graph(radius=0, mode="distance").nnz == 2
    assert search.radius_neighbors_graph([[0]], np.inf).nnz == 5


@pytest.mark.parametrize("radius", [-1, np.nan, "1"])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises(ValueError, match="radius"):
        NearestNeighbors(radius=radius).fit([[0]])
    with pytest.raises(ValueError, match=r"radius must (be a number|not be negative)"):
        NearestNeighbors().fit([[0]]).radius_neighbors([[0]], radius)


def test_a_result_too_large_for_memory_stops_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 5e8)
    X = np.zeros((200_000, 16), np.uint8)  # whose pairs would take 640 GB
    with pytest.raises(MemoryError, match=r"found [\d,]+ neighbours.*0\.1\d GB.*Lower the radius"):
        NearestNeighbors(n_jobs=2).fit(X).radius_neighbors()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs no limit")
def test_the_free_memory_is_known():
    assert 1e7 < memory.available() < 1e14


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_agrees_with_scikit_learn(rng, mode):
    X, queries = rng.normal(size=(60, 4)), rng.normal(size=(9, 4))
    ours, theirs = KNeighborsTransformer(mode=mode), neighbors.KNeighborsTransformer(mode=mode)
    for call in lambda m: m.fit_transform(X), lambda m: m.transform(queries):
        graph, expected = call(ours), call(theirs)
        assert_array_equal(graph.indices, expected.indices)
        assert_allclose(graph.data, expected.data)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("kind", [NearestNeighbors, KNeighborsTransformer])
def test_saving_and_pickling(rng, tmp_path, kind):
    images = rng.integers(256, size=(30, 4, 4), dtype=np.uint8)
    model = kind(n_neighbors=3, p=1).fit(images)
    fastcls.save(model, tmp_path / "model")
    for loaded in fastcls.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert repr(loaded) == repr(model)
        assert_array_equal(loaded.kneighbors(), model.kneighbors())
