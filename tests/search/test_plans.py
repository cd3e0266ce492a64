"""Which way a search goes, and how little it leaves to be evaluated in float64."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastcls import reference
from fastcls._input.arrays import frozen
from fastcls._input.sparse import SparseRows
from fastcls._search import planner, sizes
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.index import Index
from fastcls._search.kernels.metric import COSINE, EUCLIDEAN, MANHATTAN
from fastcls._search.planner import Facts, History, Plan
from fastcls._search.sample import draw

N_POINTS, N_QUERIES, K = 20_000, 600, 5
NARROW = {"width": 5, "spreads": np.ones(5)}


def dominated(X):
    return np.column_stack([np.exp(X[:, 0] / 2 + 11), X[:, 1:8]])


def flagged(X):
    """Its spreads promise a good tree, but that could only rule out half of the points."""
    return np.column_stack([5000.0 * (X[:, 0] > 0), X[:, 1:]])


def by_time(X):
    """The queries, which come first, are later than every point."""
    return np.column_stack([np.roll(np.arange(len(X)), N_QUERIES), X[:, 1:10]])


# For each kind: how it is made from normal rows, its metric, its plan, and the most evaluations.
KINDS = {
    "bytes": (lambda X: (40 * X).astype(np.int8), "euclidean", Plan.BYTES, 0),
    "bytes as floats": (lambda X: np.round(9 * abs(X)), "manhattan", Plan.BYTES, 0),
    "floats": (lambda X: X, "euclidean", Plan.INT8_FILTER, 20),
    "a large offset": (lambda X: X + 1e9, "sqeuclidean", Plan.INT8_FILTER, 20),
    "cosine": (lambda X: X.astype(np.float32), "cosine", Plan.INT8_FILTER, 20),
    "cosine of bytes": (lambda X: (40 * X).astype(np.int8), "cosine", Plan.INT8_FILTER, 20),
    "inner product": (lambda X: X * np.exp(X[:, :1]), "inner_product", Plan.INT8_FILTER, 20),
    "bits": (lambda X: (X > 0).astype(np.uint8), "jaccard", Plan.BITS, 0),
    "manhattan": (lambda X: X.astype(np.float32), "manhattan", Plan.MANHATTAN_FILTER, 20),
    "few features": (lambda X: X[:, :3], "euclidean", Plan.TREE, 20),
    "one dominant feature": (dominated, "euclidean", Plan.TREE, 30),
    "sorted by time": (by_time, "manhattan", Plan.TREE, 40),
    "a vast flag": (flagged, "euclidean", Plan.INT8_FILTER, 1500),
    "a vast flag, manhattan": (flagged, "manhattan", Plan.MANHATTAN_FILTER, 1500),
    "far clusters": (lambda X: X + 1e5 * (X[:, :1] > 0), "euclidean", Plan.INT8_FILTER, 1500),
    "copies": (lambda X: X[np.arange(len(X)) % 3], "euclidean", Plan.DIRECT, 3),
}


@pytest.fixture
def plans(debug_log):
    """Those that have been chosen so far."""
    return lambda: [
        plan for line in debug_log() for plan in Plan if f": {plan.value}, since" in line
    ]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_plan_and_the_work_for_each_kind_of_data(rng, plans, kind):
    make, metric, expected, most_evaluations = KINDS[kind]
    X = frozen(make(rng.normal(size=(N_POINTS + N_QUERIES, 40))))
    index, nearest = Index(X[N_QUERIES:], metric), KNearest(N_QUERIES, K)
    index.search(X[:N_QUERIES], nearest, 1)
    within = WithinRadius(N_QUERIES, np.median(nearest.distances[:, -1]))
    index.search(X[:N_QUERIES], within, 1)
    assert plans() == [expected] * 2
    assert nearest.evaluated <= most_evaluations * N_QUERIES
    assert within.evaluated <= 2 * within.n_pairs + most_evaluations * N_QUERIES


@pytest.mark.parametrize(("gap", "hands_over"), [(0, False), (1e5, True)])
def test_the_float_filter_takes_over_only_where_eight_bits_fail(rng, debug_log, gap, hands_over):
    X = frozen(rng.normal(size=(N_POINTS, 40)) + gap * rng.integers(2, size=(N_POINTS, 1)))
    Index(X, "euclidean").nearest(X[:50], K, 1)
    starts = [int(line.split()[-1]) for line in debug_log() if "→ the float filter" in line]
    assert bool(starts) == hands_over
    assert max(starts, default=0) < N_POINTS / 5


def test_single_queries_pack_the_points_once_they_have_paid_for_it(rng, plans):
    X = frozen(rng.normal(size=(2 * N_POINTS, 40)))
    index = Index(X, "euclidean")
    for query in X[:10, None]:
        index.nearest(query, K, 1)
    assert plans() == [Plan.DIRECT] * 7 + [Plan.INT8_FILTER] * 3


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Plan.INT8_FILTER),
        ({"n_points": 30}, Plan.DIRECT),
        ({"n_results": 30_000}, Plan.DIRECT),
        ({"n_results": 30_000, "are_bytes": True}, Plan.BYTES),
        ({"metric": MANHATTAN}, Plan.MANHATTAN_FILTER),
        (NARROW, Plan.TREE),
        ({"width": 12, "spreads": np.ones(12)}, Plan.INT8_FILTER),
        ({"spreads": np.append(1e5, np.ones(99))}, Plan.TREE),
        (NARROW | {"metric": COSINE}, Plan.INT8_FILTER),
        (NARROW | {"algorithm": "brute"}, Plan.INT8_FILTER),
        (NARROW | {"history": History(100, 100)}, Plan.INT8_FILTER),
        ({"exponents": {16: 0.8}}, Plan.PROJECTION_FILTER),
        ({"exponents": {16: 0.8}, "are_bytes": True}, Plan.PROJECTION_FILTER),
        ({"exponents": {16: 0.1}}, Plan.INT8_FILTER),
        ({"exponents": {16: 0.8}, "history": History(20, 20)}, Plan.INT8_FILTER),
        ({"algorithm": "ball_tree"}, Plan.TREE),
    ],
)
def test_the_planners_thresholds(changes, expected):
    facts = Facts(EUCLIDEAN, 100_000, 100, 5, History().after(1000))
    assert planner.choose(facts._replace(**changes)).plan == expected


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"metric": COSINE}, "neither a tree nor a byte tile"),
        ({"algorithm": "brute"}, "no tree was wanted"),
    ],
)
def test_the_reason_why_narrow_rows_get_no_tree(changes, reason):
    facts = Facts(EUCLIDEAN, 100_000, 100, 5, History().after(1000))
    assert reason in planner.choose(facts._replace(**NARROW | changes)).reason


@pytest.mark.parametrize(("algorithm", "plan"), [("auto", Plan.TREE), ("brute", Plan.INT8_FILTER)])
def test_brute_force_builds_no_tree_on_any_chunk(rng, plans, monkeypatch, algorithm, plan):
    monkeypatch.setattr(sizes, "DENSE_VALUES", 10_000 * sizes.LEAST_PACKED_WIDTH)
    X = frozen(rng.normal(size=(20_000, 2)))
    Index(SparseRows(sparse.csr_array(X)), "euclidean", algorithm).nearest(X[:5000], K, 1)
    assert plans() == [plan] * 2


def decaying(rng, n_rows, width=256):
    """Rows whose spectrum falls, as that of images and embeddings does."""
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    return (rng.normal(size=(n_rows, width)) / np.arange(1, width + 1) @ turn).astype(np.float32)


def searched(queries, points, metric="euclidean"):
    found = KNearest(len(queries), K)
    Index(frozen(points), metric).search(frozen(queries), found, 2)
    expected = reference.nearest_neighbors(queries[::400], points, K, metric)
    assert_array_equal([part[::400] for part in found.result()], expected)
    return found


PROJECTED = {
    "floats": lambda X: X,
    "bytes": lambda X: (128 + 300 * X).clip(0, 255).astype(np.uint8),
    "lower rank than the projection": lambda X: X[:, :9] @ X[:9],
    "constant columns": lambda X: np.where(np.arange(X.shape[1]) % 2, X, 3),
    "a wild row": lambda X: X * 1e9 ** (np.arange(len(X)) == 4000 + draw(N_POINTS, 1))[:, None],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", PROJECTED)
def test_a_projection_leaves_few_pairs_to_the_whole_rows(rng, plans, kind):
    X = PROJECTED[kind](decaying(rng, 4000 + N_POINTS))
    found = searched(X[:4000], X[4000:])
    assert plans() == [Plan.PROJECTION_FILTER]
    assert found.refined < 4000 * N_POINTS / 40
    assert found.evaluated < 4000 * 3 * K


@pytest.mark.slow
def test_a_flat_spectrum_or_few_queries_get_no_projection(rng, plans):
    X = rng.normal(size=(N_POINTS, 256)).astype(np.float32)
    searched(X[:4000], X)
    X = decaying(rng, N_POINTS)
    searched(X[:100], X)
    searched(X[:4000], X, "cosine")
    assert plans() == [Plan.INT8_FILTER, Plan.INT8_FILTER, Plan.PROJECTION_FILTER]


@pytest.mark.slow
def test_queries_unlike_the_points_cost_only_time(rng, plans):
    searched(rng.normal(size=(4000, 256)), decaying(rng, N_POINTS))
    assert plans() == [Plan.PROJECTION_FILTER]


@pytest.mark.slow
def test_a_sample_that_misleads_costs_only_time(rng, plans):
    X = rng.normal(size=(N_POINTS, 256)).astype(np.float32)
    X[draw(N_POINTS, planner.SPECTRUM_ROWS)] = 16 * decaying(rng, planner.SPECTRUM_ROWS)
    searched(X[:4000] + 0.1, X)
    assert plans() == [Plan.PROJECTION_FILTER]


def test_copies_that_are_too_many_to_set_apart_are_skipped(rng, monkeypatch):
    monkeypatch.setattr("fastcls._search.sizes.MOST_DISTINCT_BYTES", 0)
    X = rng.normal(size=(3, 40))[np.arange(N_POINTS) % 3]
    assert searched(X[:N_QUERIES], X).evaluated < N_QUERIES * 2500


@pytest.mark.slow
def test_only_one_eight_bit_copy_is_kept(rng, plans):
    X = frozen(PROJECTED["bytes"](decaying(rng, N_POINTS)))
    index = Index(X, "euclidean")
    for n_queries in 50, 4000:
        index.nearest(X[:n_queries], K, 2)
    assert plans() == [Plan.BYTES, Plan.PROJECTION_FILTER]
    assert len(index._engine._packings) == 1
