"""Which way a search goes, and how little it leaves to be evaluated in float64."""

import numpy as np
import pytest

from fastcls._kernels.metric import COSINE, EUCLIDEAN, MANHATTAN
from fastcls._ops.arrays import frozen
from fastcls._search import planner
from fastcls._search.collectors import KNearest, WithinRadius
from fastcls._search.float_filter import FloatFilter
from fastcls._search.index import Index
from fastcls._search.planner import Facts, History, Plan

N_POINTS, N_QUERIES, K = 20_000, 600, 5

# For each kind: how it is made from normal rows, its metric, its plan, and the most evaluations.
KINDS = {
    "bytes": (lambda X: (40 * X).astype(np.int8), "euclidean", Plan.BYTES, 0),
    "bytes as floats": (lambda X: np.round(9 * abs(X)), "manhattan", Plan.BYTES, 0),
    "floats": (lambda X: X, "euclidean", Plan.INT8_FILTER, 20),
    "a large offset": (lambda X: X + 1e9, "sqeuclidean", Plan.INT8_FILTER, 20),
    "cosine": (lambda X: X.astype(np.float32), "cosine", Plan.INT8_FILTER, 20),
    "cosine of bytes": (lambda X: (40 * X).astype(np.int8), "cosine", Plan.INT8_FILTER, 20),
    "manhattan": (lambda X: X.astype(np.float32), "manhattan", Plan.FLOAT_FILTER, 10),
    "few features": (lambda X: X[:, :3], "euclidean", Plan.TREE, 10),
    "far clusters": (lambda X: X + 1e5 * (X[:, :1] > 0), "euclidean", Plan.INT8_FILTER, 1500),
    "copies": (lambda X: X[np.arange(len(X)) % 3], "euclidean", Plan.INT8_FILTER, 2500),
}


@pytest.fixture
def plans(monkeypatch):
    chosen, plan = [], planner.plan

    def note(facts):
        chosen.append(plan(facts))
        return chosen[-1]

    monkeypatch.setattr(planner, "plan", note)
    return chosen


@pytest.mark.parametrize("kind", KINDS)
def test_the_plan_and_the_work_for_each_kind_of_data(rng, plans, kind):
    make, metric, expected, most_evaluations = KINDS[kind]
    X = frozen(make(rng.normal(size=(N_POINTS + N_QUERIES, 40))))
    index, nearest = Index(X[N_QUERIES:], metric), KNearest(N_QUERIES, K)
    index.search(X[:N_QUERIES], nearest, 1)
    within = WithinRadius(N_QUERIES, np.median(nearest.distances[:, -1]))
    index.search(X[:N_QUERIES], within, 1)
    assert plans == [expected] * 2
    assert nearest.evaluated <= most_evaluations * N_QUERIES
    assert within.evaluated <= 2 * within.n_pairs + most_evaluations * N_QUERIES


@pytest.mark.parametrize(("gap", "hands_over"), [(0, False), (1e5, True)])
def test_the_float_filter_takes_over_only_where_eight_bits_fail(rng, monkeypatch, gap, hands_over):
    starts, run = [], FloatFilter.run

    def note(self, queries, span, *rest):
        starts.append(span.start)
        return run(self, queries, span, *rest)

    monkeypatch.setattr(FloatFilter, "run", note)
    X = frozen(rng.normal(size=(N_POINTS, 40)) + gap * rng.integers(2, size=(N_POINTS, 1)))
    Index(X, "euclidean").nearest(X[:50], K, 1)
    assert bool(starts) == hands_over
    assert max(starts, default=0) < N_POINTS / 5


def test_single_queries_pack_the_points_once_they_have_paid_for_it(rng, plans):
    X = frozen(rng.normal(size=(N_POINTS, 40)))
    index = Index(X, "euclidean")
    for query in X[:10, None]:
        index.nearest(query, K, 1)
    assert plans == [Plan.DIRECT] * 7 + [Plan.INT8_FILTER] * 3


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Plan.INT8_FILTER),
        ({"n_points": 30}, Plan.DIRECT),
        ({"n_results": 30_000}, Plan.DIRECT),
        ({"n_results": 30_000, "are_bytes": True}, Plan.BYTES),
        ({"metric": MANHATTAN, "n_queries": 1}, Plan.DIRECT),
        ({"width": 8}, Plan.TREE),
        ({"width": 9}, Plan.INT8_FILTER),
        ({"width": 8, "metric": COSINE}, Plan.INT8_FILTER),
        ({"width": 8, "algorithm": "brute"}, Plan.INT8_FILTER),
        ({"width": 8, "history": History(100, 100)}, Plan.INT8_FILTER),
        ({"algorithm": "ball_tree"}, Plan.TREE),
    ],
)
def test_the_planners_thresholds(changes, expected):
    facts = Facts(EUCLIDEAN, 100_000, 100, 1000, 5, History().after(1000))
    assert planner.plan(facts._replace(**changes)) == expected
