"""Searches among some of the fitted rows, and with a radius for each query."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from fastcls import KNeighborsClassifier, NearestNeighbors, reference
from fastcls._input import maps


@given(
    n_queries=st.sampled_from([1, 3, 40]),
    metric=st.sampled_from(["euclidean", "cosine", "manhattan", "inner_product", "hamming"]),
    layout=st.sampled_from([np.asarray, sparse.csr_array]),
    share=st.sampled_from([0.05, 0.5, 1]),
    seed=st.integers(0, 99),
)
def test_a_subset_has_the_neighbours_of_its_rows_alone(n_queries, metric, layout, share, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2 if metric == "hamming" else 4, size=(300, 5)).astype(float)
    queries = X[:n_queries]
    is_chosen = rng.random(len(X)) < share
    is_chosen[rng.choice(len(X), 4, replace=False)] = True
    ids = np.flatnonzero(is_chosen)
    search = NearestNeighbors(n_neighbors=4, metric=metric).fit(layout(X))
    distances, places = reference.nearest_neighbors(queries, X[ids], 4, metric)
    for among in is_chosen, rng.permutation(np.tile(ids, 2)):
        assert_array_equal(search.kneighbors(queries, among=among), (distances, ids[places]))
    radii = distances[:, -1]
    is_within = (reference.pairwise_distances(queries, X, metric) <= radii[:, None]) & is_chosen
    graph = search.radius_neighbors_graph(queries, radii, among=ids)
    assert_array_equal(graph.toarray(), is_within)


@pytest.mark.parametrize(("n_queries", "way"), [(2, "where they lie"), (200, "are gathered")])
def test_the_work_follows_the_subset_over_parts_and_chunks(
    rng, debug_log, monkeypatch, n_queries, way
):
    monkeypatch.setattr(maps, "CHUNK", 2**14)
    X = rng.normal(size=(20_000, 32))
    search = NearestNeighbors().fit(X[:17_000]).partial_fit(X[17_000:])
    ids = np.arange(0, len(X), 20)
    distances, places = reference.nearest_neighbors(X[:n_queries], X[ids], 5)
    assert_array_equal(search.kneighbors(X[:n_queries], among=ids), (distances, ids[places]))
    assert [line.split()[1] for line in debug_log() if way in line] == ["850", "150"]


def test_a_training_row_is_left_out_of_its_own_search():
    search = NearestNeighbors(n_neighbors=1).fit([[0], [1], [3], [7]])
    assert search.kneighbors(among=[1, 3])[1].ravel().tolist() == [1, 3, 1, 1]
    found = search.radius_neighbors(radius=[9, 9, 2, 5], among=[1, 3])[1]
    assert [each.tolist() for each in found] == [[1, 3], [3], [1], []]


@pytest.mark.parametrize(
    "among",
    [[2, 1, 2], {1, 2}, range(1, 3), np.uint8([1, 2]), pd.Series([False, True, True, False])],
    ids=lambda among: type(among).__name__,
)
def test_the_ways_to_name_the_rows(among):
    model = KNeighborsClassifier(2).fit([[0], [1], [3], [7]], [0, 1, 0, 1])
    assert model.kneighbors([[9]], among=among)[1].tolist() == [[2, 1]]
    assert model.kneighbors_graph([[9]], among=among).toarray().tolist() == [[0, 1, 1, 0]]


def test_no_row_is_within_a_radius_among_none():
    distances, indices = NearestNeighbors().fit([[0]]).radius_neighbors([[0]], among=[])
    assert (distances[0].size, indices[0].size) == (0, 0)


@pytest.mark.parametrize(
    ("X", "among", "cause"),
    [
        ([[0]], [True, False], "mask of 2 rows, but 4 are fitted"),
        ([[0]], [1, 4], "row number 4, which is out of range"),
        ([[0]], [-1, 2], "row number -1"),
        ([[0]], [1.0, 2.0], "booleans or integers"),
        ([[0]], [[1, 2]], "1D"),
        ([[0]], [0, 1, 1, 0], "pass booleans"),
        ([[0]], [3, 3], "n_neighbors = 2 is more than the number of rows in among, 1"),
        ([[0]], [], "rows in among, 0"),
        (None, [1, 2], "among, 2, less the one left out"),
    ],
)
def test_a_bad_subset_is_named(X, among, cause):
    with pytest.raises(ValueError, match=cause):
        NearestNeighbors().fit([[0], [1], [3], [7]]).kneighbors(X, 2, among=among)


@pytest.mark.parametrize(
    ("radius", "cause"),
    [
        ([1, 2, 3], "one for each of 2 queries"),
        ([[1], [2]], "got shape"),
        ([1, np.nan], "nan"),
        ([1, -2], "not be negative"),
        (["1", "2"], "must hold numbers"),
    ],
)
def test_bad_radii_are_named(radius, cause):
    with pytest.raises(ValueError, match=cause):
        NearestNeighbors().fit([[0]]).radius_neighbors([[0], [1]], radius)
