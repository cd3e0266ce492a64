"""After `warm_up`, no call compiles or loads a kernel, and no search packs the points again."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fastcls
from fastcls import reference
from fastcls._search import planner
from fastcls._search.engine import Engine
from fastcls._search.facts import Facts, History, Plan, Prospects
from fastcls._search.kernels.metric import METRICS
from fastcls._search.sparse_engine import SparseEngine
from tests.store.test_files import MODELS, X, y

# In a new process, which has loaded no kernel. It prints those that are asked for too late.
WATCHED = """
import numpy as np
from scipy import sparse
import fastcls
from fastcls._runtime.cache import KernelCache

def watch():
    load = KernelCache.load_overload
    KernelCache.load_overload = lambda self, *more: print(self.name, more[0]) or load(self, *more)

rng = np.random.default_rng(0)
TYPES = "f2", "f4", "f8", "u1", "i2", "i8", "?"
"""

SEARCHES = """
def kinds(n, width=160):
    few = rng.normal(size=(n, 3))
    yield few @ rng.normal(size=(3, width)) * 9 + 50  # for projections and cells
    yield np.pad(few * 30 + 100, ((0, 0), (0, width - 3)))  # for a tree
    yield rng.integers(100, size=(n, width))  # for bytes
    yield rng.integers(100, size=(50, width))[rng.integers(50, size=n)]  # copies
    yield np.eye(width)[rng.integers(width, size=(n, 3))].sum(axis=1) * 7  # ties

def as_given(rows):
    rows = abs(rows) > 50 if metric == "jaccard" else abs(rows)
    return layout(rows.astype(dtype))

first, *others = map(as_given, kinds(6000))
model = fastcls.NearestNeighbors(metric=metric).fit(first).warm_up()
watch()
for rows in first, *others:
    model = model if rows is first else model.fit(rows)
    dense = rows.toarray() if sparse.issparse(rows) else rows
    for length in 1, 9, 2000:
        for kind in TYPES:
            distances = model.kneighbors(dense[:length].astype(kind))[0]
        model.radius_neighbors(rows[:length], distances[:, 0] - (metric == "inner_product") * 1e9)
        model.kneighbors(rows[:length], 300)
        model.kneighbors(rows[:length], among=range(0, 6000, 2))
    model.partial_fit(rows[:900]).kneighbors(rows[:50])
    model.kneighbors()
    if metric != "jaccard":  # as from JSON, with more digits than the fitted type has
        model.partial_fit((dense[:700] + 0.1).tolist()).kneighbors(rows[:50])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        '"euclidean", "f4", np.asarray',
        '"manhattan", "u1", np.asarray',
        '"jaccard", "?", np.asarray',
        '"cosine", "f8", sparse.csr_array',
    ],
)
def test_no_search_needs_another_kernel(python, setting):
    assert python(f"{WATCHED}\nmetric, dtype, layout = {setting}\n{SEARCHES}") == ""


@pytest.mark.slow
@pytest.mark.parametrize("model", ['SoftmaxClassifier(solver="sgd")', "TwoLayerNetClassifier(8)"])
def test_no_prediction_or_batch_needs_another_kernel(python, model):
    program = f"""
X = rng.integers(9, size=(500, 6))
y = X[:, 0] % 3
model = fastcls.{model}.partial_fit(X, y, classes=[0, 1, 2]).warm_up()
watch()
for rows in *map(X.astype, TYPES), sparse.csr_array(X), sparse.csc_matrix(X.astype("f4")):
    model.partial_fit(rows, y).predict(rows[:1])
    model.partial_fit(rows[:1], y[:1]).predict_proba(rows)
"""
    assert python(WATCHED + program) == ""


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "inner_product"])
def test_every_route_that_the_planner_can_choose_is_rehearsed(metric):
    metric = METRICS[metric]
    facts = Facts(metric, 10**5, 200, 5, History(), is_self=True, exponents={16: 0.5})
    facts = facts._replace(prospects=Prospects(64, 3, 0, 0, 0))
    possible = set(planner.routes(facts))
    if metric.sums_differences:
        possible |= set(planner.routes(facts._replace(are_bytes=True, n_boxed=9)))
    assert possible == set(planner.every_route(metric, 16))
    assert Plan.DIRECT not in {route.plan for route in possible}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["floats", "bytes", "copies", "sparse"])
def test_single_queries_find_all_prepared(rng, monkeypatch, debug_log, kind):
    points = rng.normal(size=(20_000, 8)) @ rng.normal(size=(8, 200))
    points = points.astype(np.float32)
    if kind == "bytes":
        points = (points * 9 + 128).clip(0, 255).astype(np.uint8)
    elif kind == "copies":
        points = points[rng.integers(3000, size=len(points))] * (rng.random((20_000, 1)) < 0.6)
    elif kind == "sparse":
        points = sparse.csr_array(points * (rng.random(points.shape) < 0.02), dtype=float)
    search = fastcls.NearestNeighbors().fit(points).warm_up()
    for owner, method in (Engine, "_pack"), (Engine, "_investigated"), (SparseEngine, "_listed"):
        monkeypatch.delattr(owner, method)
    queries = points[:150] if kind == "sparse" else np.vstack([points[:75], points[:75] + 0.5])
    found = [search.kneighbors(queries[at : at + 1]) for at in range(150)]
    expected = reference.nearest_neighbors(queries, points, 5)
    assert_array_equal(np.concatenate(found, axis=1), expected)
    assert not any(Plan.DIRECT.value in line for line in debug_log())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The best reg")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_it_changes_nothing(model):
    model = clone(model)
    with pytest.raises(NotFittedError):
        model.warm_up()
    before = model.fit(X, y)._state()
    assert model.warm_up() is model
    assert_equal(model._state(), before)
