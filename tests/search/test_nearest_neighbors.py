import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import knn_vote, nearest_neighbors, reference

ROWS = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize("n_copies", [1, 1000])  # the second is work enough for the tiles
def test_a_large_offset_does_not_cancel(n_copies):
    points = 1.7e9 + np.repeat([[0], [3], [7]], n_copies, axis=0) * np.eye(1, 30)
    queries = 1.7e9 + 6 * np.eye(1, 30).repeat(n_copies, axis=0)
    distances, indices = nearest_neighbors(queries, points, 1)
    assert (set(distances.flat), set(indices.flat)) == ({1}, {2 * n_copies})


@pytest.mark.parametrize("n_copies", [1, 1000])
@pytest.mark.parametrize(("metric", "expected"), [("euclidean", 5 * 240), ("manhattan", 25 * 240)])
def test_bytes_do_not_wrap(n_copies, metric, expected):
    dark, light = (np.full((n_copies, 25), level, np.uint8) for level in (10, 250))
    assert set(nearest_neighbors(dark, light, 1, metric)[0].flat) == {expected}
    assert set(nearest_neighbors(light, dark, 1, metric)[0].flat) == {expected}


def test_cosine_from_a_zero_vector_is_one():
    assert nearest_neighbors([[0.0, 0]], [[3.0, 4], [0, 0]], 2, "cosine")[0].tolist() == [[1, 1]]


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_ties_go_in_order_of_index(dtype, k):
    points = np.array([[1], [-1], [1], [-1], [0]], dtype)
    assert nearest_neighbors(points[4:], points, k)[1].tolist() == [[4, 0, 1, 2, 3][:k]]


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda rows: rows.tolist(),
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.astype(np.longdouble),
        lambda rows: rows.astype(object),
        lambda rows: rows.astype(bool),
        lambda rows: rows.reshape(-1, 2, 3),
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    ],
)
def test_every_form_of_input_gives_one_answer(rng, form):
    rows = rng.integers(0, 2, (30, 6)).astype(float)
    expected = reference.nearest_neighbors(rows, rows, 4)
    assert_array_equal(nearest_neighbors(form(rows), form(rows), 4), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 0}, "k must be an integer of at least 1"),
        ({"k": 1.5}, "k must be an integer"),
        ({"k": 4}, "k = 4 .* 3"),
        ({"queries": np.ones((1, 3))}, "queries has 3 features.*points has 2"),
        ({"queries": np.ones((0, 2))}, "queries is empty"),
        ({"queries": np.ones(2)}, "2D"),
        ({"queries": [["a", "b"]]}, "numbers"),
        ({"queries": [[1j, 0]]}, "Complex"),
        ({"queries": np.ma.masked_equal(ROWS, 1)}, "masked"),
        ({"points": [[0, 0], [0, np.nan]]}, "points contains NaN.*row is 1"),
        ({"points": np.float16([[0, np.nan]])}, "points contains NaN"),
        ({"points": np.float16([[0, -np.inf]])}, "points contains infinity"),
        ({"queries": [[-np.inf, 0]]}, "queries contains infinity"),
        ({"queries": [[1e200, 0]]}, "limit"),
        ({"metric": "chebyshev"}, "Unknown metric 'chebyshev'"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"n_jobs": "all"}, "n_jobs"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nearest_neighbors(**{"queries": ROWS, "points": ROWS, "k": 1} | change)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 2]], 2), "class code 2"),
        (([[-1]], 2), "class code -1"),
        (([[0.5]], 2), "integer"),
        (([0, 1], 2), "shape"),
        (([[0]], 0), "n_classes"),
        (([[0, 1]], 2, [[1.0]]), "shape"),
        (([[0, 1]], 2, [[1.0, np.nan]]), "NaN"),
    ],
)
def test_a_bad_vote_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        knn_vote(*arguments)


@pytest.mark.parametrize(
    ("query_type", "point_type", "scale"),
    [("f2", "f2", 1), ("f8", "u1", 1), ("i1", "u1", 1), ("i8", "i8", 1), ("i4", "i4", 10**6)],
)
def test_mixed_and_wide_types_are_exact(rng, query_type, point_type, scale):
    queries = (scale * rng.uniform(0, 200, (100, 30))).astype(int).astype(query_type)
    points = (scale * rng.uniform(0, 255, (2000, 30))).astype(point_type)
    expected = reference.nearest_neighbors(queries, points, 3)
    assert_array_equal(nearest_neighbors(queries, points, 3), expected)
