import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastcls import NearestNeighbors, nearest_neighbors, pairwise_distances, reference

METRICS = st.sampled_from(["euclidean", "manhattan", "cosine", "inner_product"])


@st.composite
def problems(draw):
    """Queries and points, enough to leave the plain search, at some offset and scale."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = rng.normal(size=(3100, draw(st.integers(1, 40))))
    rows = rows.round(draw(st.sampled_from([0, 1, 9])))  # coarse values tie
    rows += draw(st.sampled_from([0, 1e3, 1.7e9])) * (rng.random((3100, 1)) < draw(st.floats(0, 1)))
    rows *= draw(st.sampled_from([1, 1e-25, 1e-3, 1e25]))
    types = st.sampled_from([np.float32, np.float64])
    return rows[:100].astype(draw(types)), rows[100:].astype(draw(types))


@given(problems(), st.integers(1, 30), METRICS)
def test_neighbours_are_exact_at_any_offset_and_scale(problem, k, metric):
    expected = reference.nearest_neighbors(*problem, k, metric)
    assert_array_equal(nearest_neighbors(*problem, k, metric), expected)


@given(problems(), st.integers(1, 30), st.integers(1, 1000), METRICS)
def test_a_smaller_k_gives_a_prefix(problem, k, more, metric):
    longer = np.array(nearest_neighbors(*problem, k + more, metric))
    assert_array_equal(nearest_neighbors(*problem, k, metric), longer[:, :, :k])


@given(problems(), st.integers(1, 99), st.integers(1, 5), METRICS)
def test_an_answer_ignores_its_batch_and_the_threads(problem, start, threads, metric):
    queries, points = problem
    whole = np.array(nearest_neighbors(queries, points, 5, metric, n_jobs=1))
    part = nearest_neighbors(queries[start:], points, 5, metric, n_jobs=threads)
    assert_array_equal(part, whole[:, start:])


@given(problems(), METRICS)
def test_every_distance_is_accurate_at_any_offset_and_scale(problem, metric):
    distances = pairwise_distances(*problem, metric)
    rtol, atol = (1e-4, 1e-6) if distances.dtype == np.float32 else (1e-10, 1e-14)
    expected = reference.pairwise_distances(*problem, metric)
    assert_allclose(distances, expected, rtol, atol * (metric == "cosine"))


@given(problems(), st.floats(0, 0.2), st.integers(1, 3), METRICS)
def test_a_radius_finds_exactly_the_points_within_it(problem, share, threads, metric):
    distances = reference.pairwise_distances(*problem, metric)
    radius = np.quantile(distances, share, method="lower")
    search = NearestNeighbors(radius=radius, metric=metric, n_jobs=threads).fit(problem[1])
    found, indices = search.radius_neighbors(problem[0])
    assert_array_equal(np.concatenate(indices), np.nonzero(distances <= radius)[1])
    assert_array_equal(np.concatenate(found), distances[distances <= radius])
