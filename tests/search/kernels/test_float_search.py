import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcls import reference
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.facts import Plan
from fastcls._search.sample import draw
from tests.search.by_plan import (
    FLOAT_FILTER,
    PROJECTED_CELLS,
    PROJECTED_PAIRS,
    PROJECTION,
    check,
    check_nearest,
    search,
)

pytestmark = pytest.mark.slow

INT8, MANHATTAN, CELLS = Plan.INT8_FILTER, Plan.MANHATTAN_FILTER, Plan.CELLS
FLOAT, TREE = FLOAT_FILTER, Plan.TREE
SIZES = [
    (1, 1, 1),
    (5, 63, 3),
    (9, 64, 15),
    (65, 65, 17),
    (13, 129, 33),
    (8, 700, 513),
    (2, 900, 131),
]
FILTERS = [
    (INT8, "euclidean", np.float64),
    (INT8, "cosine", np.float32),
    (INT8, "inner_product", np.float32),
    (PROJECTION, "euclidean", np.float64),
    (PROJECTION, "cosine", np.float32),
    (CELLS, "euclidean", np.float64),
    (CELLS, "cosine", np.float32),
    (PROJECTED_CELLS, "cosine", np.float32),
    (MANHATTAN, "manhattan", np.float32),
    (MANHATTAN, "manhattan", np.float64),
    (FLOAT, "euclidean", np.float64),
    (FLOAT, "cosine", np.float32),
    (FLOAT, "inner_product", np.float32),
    (FLOAT, "inner_product", np.float64),
    (FLOAT, "manhattan", np.float32),
    (FLOAT, "manhattan", np.float64),
    (TREE, "euclidean", np.float64),
    (TREE, "manhattan", np.float32),
]


@pytest.mark.parametrize(("plan", "metric", "dtype"), FILTERS, ids=str)
def test_ragged_sizes_equal_the_reference(rng, plan, metric, dtype):
    for n, m, d in SIZES:
        queries, points = (rng.normal(size=(rows, d)).astype(dtype) for rows in (n, m))
        for k in {1, min(m, 5), min(m, 30), m}:
            check(plan, queries, points, k, metric)


HARD_DATA = {
    "far clusters": lambda rng, X: X + 1e5 * rng.integers(0, 2, (len(X), 1)),
    "mixed scales": lambda rng, X: X * 10.0 ** rng.integers(-4, 5, X.shape[1]),
    "heavy tails": lambda rng, X: rng.standard_cauchy(X.shape),
    "duplicates": lambda rng, X: X[rng.integers(0, 3, len(X))],
    "ties": lambda rng, X: 0.1 * np.eye(X.shape[1])[rng.integers(0, X.shape[1], len(X))] * (X > -1),
    "zero rows": lambda rng, X: X * rng.integers(0, 2, (len(X), 1)),
    "low rank": lambda rng, X: X[:, :3] @ rng.normal(size=(3, X.shape[1])),
    "constant columns": lambda rng, X: np.where(np.arange(X.shape[1]) % 3, 7.0, X),
    "unlike queries": lambda rng, X: np.vstack([50 * X[:20] + 9, X[20:] / np.arange(1, 25)]),
    "sorted": lambda rng, X: X - np.arange(len(X))[:, None] * (np.arange(len(X)) > 20)[:, None],
    "a few vast rows": lambda rng, X: X * 1e25 ** (np.arange(len(X)) % 997 == 3)[:, None],
    "huge": lambda rng, X: X * 1e30,
    "tiny": lambda rng, X: X * 1e-30,
    "tiny beside ordinary": lambda rng, X: X * 1e-25 ** (np.arange(len(X)) % 9 > 0)[:, None],
}


@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize(
    ("plan", "metric"),
    [
        (INT8, "sqeuclidean"),
        (INT8, "cosine"),
        (INT8, "inner_product"),
        (FLOAT, "inner_product"),
        (PROJECTION, "sqeuclidean"),
        (PROJECTION, "cosine"),
        (CELLS, "sqeuclidean"),
        (CELLS, "cosine"),
        (PROJECTED_CELLS, "sqeuclidean"),
        (MANHATTAN, "manhattan"),
        (FLOAT, "manhattan"),
    ],
)
def test_data_that_defeats_the_bounds_is_still_exact(rng, kind, plan, metric):
    X = HARD_DATA[kind](rng, rng.normal(size=(6020, 24))).astype(np.float32)
    check(plan, X[:20], X[20:], 4, metric, threads=2)


@pytest.mark.parametrize(("plan", "metric", "dtype"), FILTERS)
@pytest.mark.parametrize("offset", [0, 1e6])
def test_near_ties_that_only_rounding_tells_apart(rng, plan, metric, dtype, offset):
    """One row in many orders: each is equally far from a query whose features are all alike."""
    row = rng.normal(size=70)
    points = offset + np.array([rng.permutation(row) for _ in range(400)])
    queries = offset + np.linspace(0.1, 1, 9)[:, None] * np.ones(70)
    for rank in 1, 7, 200:
        check(plan, queries.astype(dtype), points.astype(dtype), rank, metric)


@pytest.mark.parametrize("plan", [INT8, CELLS])
@pytest.mark.parametrize("seed", range(4))
def test_near_ties_among_rows_that_eight_bits_hold_exactly(plan, seed):
    """Their codes have no error, so the margin for the filter's own rounding is all there is."""
    rng = np.random.default_rng(seed)
    codes = np.column_stack([np.full(150, 127), rng.integers(-1, 2, (150, 5))])
    points = np.stack([codes, -codes], axis=1).reshape(300, 6) * 0.1  # whose mean is 0
    for rank in 2, 7, 30:
        check(plan, points[:20], points, rank, "euclidean")


@pytest.mark.parametrize(("plan", "metric", "dtype"), FILTERS)
def test_points_exactly_on_the_radius_at_a_large_offset(rng, plan, metric, dtype):
    X = (2**20 + rng.integers(0, 3, (1500, 9))).astype(dtype)
    check(plan, X[:20], X, 50, metric, threads=2)


@pytest.mark.parametrize("plan", [INT8, PROJECTION, CELLS, PROJECTED_CELLS, MANHATTAN, TREE])
@pytest.mark.parametrize("scale", [1e-160, 1e-140, 1e148])
def test_the_ends_of_float64(rng, plan, scale):
    X = rng.normal(size=(620, 20)) * scale
    X[::50] *= 1e-100
    check(plan, X[:20], X[20:], 3, "manhattan" if plan is MANHATTAN else "euclidean")


@pytest.mark.parametrize("plan", [INT8, FLOAT])
@pytest.mark.parametrize("query_scale", [0, 1e-170, 1e-140, 1, 1e148])
@pytest.mark.parametrize("point_scale", [1e-170, 1e-140, 1, 1e148])
def test_products_at_the_ends_of_float64(rng, plan, query_scale, point_scale):
    X = rng.normal(size=(620, 20))
    X[::50] *= 1e-100
    for rank in 3, 40:
        check(plan, query_scale * X[:20], point_scale * X[20:], rank, "inner_product")


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_projection_of_bytes(rng, dtype):
    X = rng.integers(0, 256, (900, 70)).astype(dtype)
    X[:2] = [[np.iinfo(dtype).min], [np.iinfo(dtype).max]]
    queries = np.vstack([X[:20], X[20:30] + 0.3, np.full((1, 70), 128), 1e9 * np.ones((1, 70))])
    check(PROJECTION, queries, X, 5, "euclidean")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("fastcls._search.costs._LEAST_BLOCK", 70)


PAIRS = [(Plan.PAIRS, "euclidean", np.float64), (PROJECTED_PAIRS, "cosine", np.float32)]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("plan", "metric", "dtype"), PAIRS)
def test_each_pair_once_on_ragged_sizes(rng, plan, metric, dtype):
    for n, d in (1, 1), (70, 3), (71, 17), (211, 33), (283, 131), (349, 5):
        X = rng.normal(size=(n, d)).astype(dtype)
        for k in {1, min(n, 5), min(n, 100)}:
            check(plan, X, X, k, metric, threads=3)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize(("plan", "metric", "dtype"), PAIRS)
def test_each_pair_once_on_data_that_defeats_the_bounds(rng, kind, plan, metric, dtype):
    X = HARD_DATA[kind](rng, rng.normal(size=(1020, 24))).astype(dtype)
    check(plan, X, X, 4, metric, threads=2)


def test_each_pair_once_when_two_blocks_find_more_than_a_call_can_note(rng):
    X = rng.normal(size=(1400, 3))
    check(Plan.PAIRS, X, X, 1100, "euclidean")


GUESSED = [(INT8, "cosine"), (INT8, "inner_product"), (MANHATTAN, "manhattan")]


@pytest.mark.parametrize("kind", ["heavy tails", "ties", "zero rows", "sorted", "far clusters"])
@pytest.mark.parametrize(("plan", "metric"), GUESSED)
def test_a_guessed_limit_changes_no_answer(rng, kind, plan, metric):
    X = HARD_DATA[kind](rng, rng.normal(size=(3020, 24))).astype(np.float32)
    check_nearest(plan, X[:20], X[20:], 70, metric, guesses=True)


def test_a_guess_that_is_too_short_is_made_good(rng):
    """The sample holds all the points that are near the first queries."""
    points = rng.normal(size=(800, 24))
    points[draw(800, 50)] += 20
    queries = rng.normal(size=(20, 24)) + 20 * (np.arange(20) < 7)[:, None]
    check_nearest(INT8, queries, points, 70, "euclidean", guesses=True)


@pytest.mark.parametrize("width", [2, 9])
def test_queries_that_a_tree_takes_in_its_own_order(rng, width):
    X = rng.normal(size=(40_000, width)).round(2)
    found = search(TREE, X[:1500], X, "euclidean", KNearest(1500, 4), threads=2).result()
    expected = reference.nearest_neighbors(X[:1500:25], X, 4)
    assert_array_equal([part[::25] for part in found], expected)
