"""Which way a search goes, and how little it leaves to be evaluated in float64."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastcls import reference
from fastcls._input.arrays import frozen
from fastcls._input.sparse import SparseRows
from fastcls._search import costs, planner, sizes
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.collectors.radius import WithinRadius
from fastcls._search.facts import Facts, History, Plan, Prospects, Route, Trial
from fastcls._search.index import Index
from fastcls._search.kernels.metric import COSINE, EUCLIDEAN, MANHATTAN
from fastcls._search.sample import draw
from tests.search import by_plan

N_POINTS, N_QUERIES, K = 20_000, 600, 5
PROJECTION = "a projection"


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
    """Those that have been chosen so far. The 8-bit filter after a projection is PROJECTION."""

    def plan_of(route):
        plan = next(plan for plan in Plan if route.endswith(plan.value))
        return PROJECTION if plan is Plan.INT8_FILTER and route != plan.value else plan

    def chosen():
        lines = [line.removeprefix("search: ") for line in debug_log() if ", since " in line]
        return [plan_of(line.split(", since ")[0]) for line in lines]

    return chosen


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


USUAL = Facts(EUCLIDEAN, 100_000, 100, 5, History().after(1000))
SELF = {"is_self": True, "history": History().after(100_000)}
CLUSTERED = {"prospects": Prospects(256, n_dimensions=5, toured=0.1, blurred=0, blurred_in_cells=0)}
NOISE = {"prospects": Prospects(256, n_dimensions=100, toured=1, blurred=0, blurred_in_cells=0)}


def boxed(spreads):
    facts = USUAL._replace(width=len(spreads))
    return {"width": len(spreads), "n_boxed": costs.points_boxed(facts, np.array(spreads, float))}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Route(Plan.INT8_FILTER)),
        ({"n_points": 30}, Route(Plan.DIRECT)),
        ({"n_results": 30_000}, Route(Plan.DIRECT)),
        ({"n_results": 30_000, "are_bytes": True}, Route(Plan.BYTES)),
        ({"metric": MANHATTAN}, Route(Plan.MANHATTAN_FILTER)),
        (boxed([1] * 5), Route(Plan.TREE)),
        (boxed([1] * 12), Route(Plan.INT8_FILTER)),
        (boxed([1e5] + [1] * 99), Route(Plan.TREE)),
        (boxed([1] * 5) | {"history": History(100, 100)}, Route(Plan.INT8_FILTER)),
        (boxed([1] * 5) | {"trials": {Plan.TREE: Trial(50_000, 50)}}, Route(Plan.INT8_FILTER)),
        ({"exponents": {16: 0.8}}, Route(Plan.INT8_FILTER, 16)),
        ({"exponents": {16: 0.2, 32: 0.8, 48: 0.85}}, Route(Plan.INT8_FILTER, 32)),
        ({"exponents": {16: 0.8}, "are_bytes": True}, Route(Plan.INT8_FILTER, 16)),
        ({"exponents": {16: 0.1}}, Route(Plan.INT8_FILTER)),
        ({"exponents": {16: 0.8}, "history": History(20, 20)}, Route(Plan.INT8_FILTER)),
        ({"algorithm": "ball_tree"}, Route(Plan.TREE)),
        ({"algorithm": "ball_tree", "metric": COSINE}, Route(Plan.INT8_FILTER)),
        (SELF | NOISE, Route(Plan.PAIRS)),
        (SELF | NOISE | {"metric": MANHATTAN}, Route(Plan.MANHATTAN_FILTER)),
        (SELF | CLUSTERED, Route(Plan.CELLS)),
        (SELF | CLUSTERED | {"width": 9000}, Route(Plan.PAIRS)),
        (SELF | CLUSTERED | {"trials": {Plan.CELLS: Trial(90_000, 9)}}, Route(Plan.PAIRS)),
        (CLUSTERED, Route(Plan.INT8_FILTER)),
        (CLUSTERED | {"ready": Route(Plan.CELLS)}, Route(Plan.CELLS)),
    ],
)
def test_the_planners_thresholds(changes, expected):
    assert planner.choose(USUAL._replace(**changes)).route == expected


@pytest.mark.parametrize("n_points", [5000, 50_000, 500_000])
@pytest.mark.parametrize("width", [100, 784, 3072])
def test_fewer_queries_are_never_planned_to_take_longer(n_points, width):
    """With the search for directions counted, which a threshold would make a cliff."""
    times = []
    for n_queries in np.geomspace(100, 20_000, 40).astype(int):
        facts = Facts(EUCLIDEAN, n_points, width, 5, History().after(n_queries), are_bytes=True)
        facts = facts._replace(**CLUSTERED)
        widths = planner.widths_to_judge(facts)
        facts = facts._replace(exponents={each: 1 - 1.5 / each**0.4 for each in widths})
        finding = costs.spectrum_time(facts, widths[-1]) if widths else 0
        times.append(finding + costs.total(facts, planner.choose(facts).route))
    assert (times / np.minimum.accumulate(times[::-1])[::-1]).max() < 1.15


@pytest.mark.parametrize("changes", [{"metric": COSINE}, {"algorithm": "brute"}])
def test_narrow_rows_that_get_no_tree(rng, plans, changes):
    X = frozen(rng.normal(size=(N_POINTS, 2)))
    metric = changes.get("metric", EUCLIDEAN).name
    Index(X, metric, changes.get("algorithm", "auto")).nearest(X[:N_QUERIES], K, 1)
    assert plans() == [Plan.INT8_FILTER]


@pytest.mark.parametrize("algorithm", ["auto", "brute"])
def test_brute_force_builds_no_tree_on_any_chunk(rng, plans, monkeypatch, algorithm):
    monkeypatch.setattr(sizes, "DENSE_VALUES", 10_000 * sizes.LEAST_PACKED_WIDTH)
    X = frozen(rng.normal(size=(20_000, 2)))
    Index(SparseRows(sparse.csr_array(X)), "euclidean", algorithm).nearest(X[:5000], K, 1)
    assert [plan is Plan.TREE for plan in plans()] == [algorithm == "auto"] * 2


def decaying(rng, n_rows, width=256):
    """Rows whose spectrum falls, as that of images and embeddings does."""
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    return (rng.normal(size=(n_rows, width)) / np.arange(1, width + 1) @ turn).astype(np.float32)


def searched(queries, points, metric="euclidean", k=K):
    found = KNearest(len(queries), k)
    Index(frozen(points), metric).search(frozen(queries), found, 2)
    expected = reference.nearest_neighbors(queries[::400], points, k, metric)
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
    assert plans() == [PROJECTION]
    assert found.refined < 4000 * N_POINTS / 40
    assert found.evaluated < 4000 * 3 * K


@pytest.mark.slow
def test_a_flat_spectrum_or_few_queries_get_no_projection(rng, plans):
    X = rng.normal(size=(N_POINTS, 256)).astype(np.float32)
    searched(X[:4000], X)
    X = decaying(rng, N_POINTS)
    searched(X[:100], X)
    searched(X[:4000], X, "cosine")
    assert plans() == [Plan.INT8_FILTER, Plan.INT8_FILTER, PROJECTION]


@pytest.mark.slow
def test_queries_unlike_the_points_cost_only_time(rng, plans):
    searched(rng.normal(size=(4000, 256)), decaying(rng, N_POINTS))
    assert plans() == [PROJECTION]


@pytest.mark.slow
def test_a_sample_that_misleads_costs_only_time(rng, plans):
    X = rng.normal(size=(N_POINTS, 256)).astype(np.float32)
    X[draw(N_POINTS, costs.SPECTRUM_ROWS)] = 16 * decaying(rng, costs.SPECTRUM_ROWS)
    searched(X[:4000] + 0.1, X)
    assert plans() == [PROJECTION]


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
    assert plans() == [Plan.BYTES, PROJECTION]
    assert len(index.parts[0].engine._packings) == 1


def blobs(rng, n_rows, width=24):
    centres = 3 * rng.normal(size=(200, width))
    return (centres[rng.integers(200, size=n_rows)] + rng.normal(size=(n_rows, width))).astype("f4")


SKIPPED = {
    "clusters": lambda rng: blobs(rng, N_POINTS),
    "a falling spectrum": lambda rng: decaying(rng, 2 * N_POINTS, 40),
    "far outliers": lambda rng: blobs(rng, N_POINTS) * 1e8 ** (rng.random((N_POINTS, 1)) < 1e-3),
    "sorted rows": lambda rng: np.sort(blobs(rng, N_POINTS).view("f4," * 24), axis=0).view("f4"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", SKIPPED)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_graph_skips_most_cells(rng, plans, kind, metric):
    X = SKIPPED[kind](rng).astype(np.float32)
    found = searched(X.copy(), X, metric)
    assert plans() == [Plan.CELLS]
    assert found.visited < len(X) ** 2 / 4
    assert found.evaluated < len(X) * 10 * K


@pytest.mark.slow
def test_a_graph_of_noise_meets_each_pair_once(rng, plans):
    X = rng.normal(size=(N_POINTS, 200)).astype(np.float32)
    found = searched(X, X, "cosine")
    assert plans() == [Plan.PAIRS]
    assert found.evaluated < N_POINTS * 8 * K


@pytest.mark.slow
def test_a_graph_that_eight_bits_cannot_bound_goes_to_the_float_filter(rng, debug_log):
    X = (rng.normal(size=(3000, 24)) + 1e5 * rng.integers(2, size=(3000, 1))).astype(np.float32)
    found = by_plan.search(Plan.PAIRS, X, X, "euclidean", KNearest(len(X), K))
    assert any("each row searches for itself" in line for line in debug_log())
    assert found.evaluated < len(X) ** 2 / 3


@pytest.mark.slow
def test_codes_about_their_own_centres_tell_far_clusters_apart(rng, plans):
    X = rng.normal(size=(N_POINTS + 3000, 100)) + 1e3 * rng.integers(2, size=(N_POINTS + 3000, 1))
    found = searched(X[:3000].astype(np.float32), X[3000:].astype(np.float32))
    assert plans() == [Plan.CELLS]
    assert found.evaluated < 3000 * 10 * K


@pytest.mark.slow
def test_a_guessed_limit_spares_a_large_k_most_of_its_survivors(rng, monkeypatch):
    X = rng.normal(size=(N_POINTS + 1000, 100)).astype(np.float32)
    guessed = searched(X[:1000], X[1000:], k=200)
    monkeypatch.setattr(costs, "is_worth_guessing", lambda *_: False)
    assert guessed.refined < 0.6 * searched(X[:1000], X[1000:], k=200).refined


@pytest.mark.slow
def test_a_model_that_is_asked_again_and_again_comes_to_the_better_plan(rng, plans):
    X = frozen(blobs(rng, 2 * N_POINTS))
    index = Index(X, "euclidean")
    for start in range(0, 10_000, 100):
        index.nearest(X[start : start + 100], K, 1)
    changes = [plan for plan, _ in itertools.groupby(plans())]
    assert (changes[0], changes[-1]) == (Plan.INT8_FILTER, Plan.CELLS)
    assert len(changes) <= 3


@pytest.mark.slow
def test_two_kinds_of_search_do_not_repack_the_points_in_turns(rng, plans):
    X = frozen(blobs(rng, 2 * N_POINTS))
    index = Index(X, "euclidean")
    index.nearest(X, K, 2)
    for k in [1, 1000] * 10:
        index.nearest(X[:3], k, 1)
    assert len(list(itertools.groupby(plans()))) <= 2


def test_rows_sorted_by_time_get_a_tree_even_if_they_are_few(rng, plans):
    X = np.column_stack([np.arange(1700), rng.normal(size=(1700, 56))])
    searched(X[1300:], X[:1300], k=1)
    assert plans() == [Plan.TREE]


@pytest.mark.slow
def test_far_queries_leave_the_cells_for_the_float_filter(rng, plans):
    X = frozen(blobs(rng, 2 * N_POINTS))
    index = Index(X, "euclidean")
    index.nearest(X, K, 2)
    queries = X[:500] + np.where(np.arange(500)[:, None] % 2, 0, 1e4 * np.eye(24, dtype="f4")[3])
    found = KNearest(len(queries), K)
    index.search(frozen(queries, np.float32), found, 2)
    assert plans() == [Plan.CELLS] * 2
    assert found.evaluated < 250 * len(X) / 8
    expected = reference.nearest_neighbors(queries[::25].astype(np.float32), X, K)
    assert_array_equal([part[::25] for part in found.result()], expected)


@pytest.mark.slow
def test_each_pair_once_evaluates_few_where_short_rows_are_everyones_neighbours(rng):
    X = (rng.normal(size=(N_POINTS, 64)) * rng.lognormal(0, 0.5, (N_POINTS, 1))).astype(np.float32)
    found = by_plan.search(Plan.PAIRS, X, X, "euclidean", KNearest(len(X), 10), threads=2)
    assert found.evaluated < 100 * len(X)


def test_a_small_search_of_rows_sorted_by_time_evaluates_few(rng, plans):
    X = np.column_stack([np.arange(1400), rng.normal(size=(1400, 10))])
    assert searched(X[1100:], X[:1100]).evaluated < 300 * 100
    assert plans() == [Plan.DIRECT]
