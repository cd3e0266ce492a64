"""What needs no cluster: the answers, and the forms of the input."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import fastcls
from fastcls import distributed, reference
from fastcls.distributed._tasks import compute
from tests.methods import general_only

pytestmark = pytest.mark.slow

LENGTHS = (700, 0, 3, 297, *[20] * 10)  # one is empty, one is shorter than k, and they fill a tree


@pytest.fixture
def ties(rng):
    X = rng.integers(0, 3, (sum(LENGTHS), 5)).astype(np.float32) / 10
    return X, np.array(["a", "bb", "ccc"])[rng.integers(0, 3, len(X))]


@pytest.fixture
def blobs(rng):
    y = np.sort(rng.integers(0, 4, sum(LENGTHS)))  # so most chunks lack most classes
    return 100 + rng.normal(size=(len(y), 6)) + rng.normal(size=(4, 6))[y], y


def uneven(X):
    return da.from_array(X, (LENGTHS, *X.shape[1:]))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_neighbours_and_votes_are_those_of_one_machine(ties, metric):
    (X, y), options = ties, {"metric": metric, "weights": "distance", "class_weight": "balanced"}
    ours = distributed.KNeighborsClassifier(9, **options).fit(uneven(X), uneven(y))
    local, queries = fastcls.KNeighborsClassifier(9, **options).fit(X, y), X[:50] + 0.05
    assert_array_equal(ours.kneighbors(queries), reference.nearest_neighbors(queries, X, 9, metric))
    assert_array_equal(ours.predict(queries), local.predict(queries), strict=True)
    assert_array_equal(ours.predict_proba(queries), local.predict_proba(queries), strict=True)


def test_dask_queries_give_lazy_arrays(ties):
    X, y = ties
    ours = distributed.KNeighborsClassifier().fit(da.from_array(X, 500), y)
    local, queries = fastcls.KNeighborsClassifier().fit(X, y), da.from_array(X[:50], (20, 2))
    for method in ("predict", "predict_proba"):
        lazy, expected = getattr(ours, method)(queries), getattr(local, method)(X[:50])
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_array_equal(lazy.compute(), expected)
    assert_array_equal(da.compute(*ours.kneighbors(queries, 3)), local.kneighbors(X[:50], 3))
    assert_array_equal(da.compute(*ours.kneighbors()), local.kneighbors())
    assert (ours.kneighbors_graph(queries) != local.kneighbors_graph(X[:50])).nnz == 0
    assert ours.score(queries, da.from_array(y[:50])) == local.score(X[:50], y[:50])


@pytest.mark.parametrize(
    ("name", "loss"), [("SoftmaxClassifier", "softmax_loss"), ("LinearSVMClassifier", "hinge_loss")]
)
def test_linear_fits_reach_the_objective_of_one_machine(rng, blobs, name, loss):
    (X, y), weights = blobs, rng.random(sum(LENGTHS))
    weights[700:703] = 0  # a whole chunk
    options = {"reg": 1e-3, "class_weight": {0: 3}}
    ours = getattr(distributed, name)(**options).fit(uneven(X), y, da.from_array(weights, 77))
    local = getattr(fastcls, name)(**options).fit(X, y, weights)

    def objective(model):
        W, weighted = np.vstack([model.coef_.T, model.intercept_]), weights * np.where(y, 1, 3)
        return getattr(reference, loss)(W, X, y, 1e-3, intercept=True, sample_weight=weighted)[0]

    assert objective(ours) == pytest.approx(objective(local), rel=1e-3)
    assert 1 - objective(local) / objective(ours) <= ours.optimality_gap_ <= ours.tol


def test_a_linear_model_predicts_lazily_and_saves_as_a_plain_one(blobs, tmp_path):
    X, y = blobs
    model = distributed.SoftmaxClassifier(C=0.01).fit(da.from_array(X, 400), y)
    with general_only():
        assert_allclose(model.coef_, fastcls.SoftmaxClassifier(C=0.01).fit(X, y).coef_, atol=1e-6)
    fastcls.save(model, tmp_path / "model")
    loaded = fastcls.load(tmp_path / "model")
    assert type(loaded) is fastcls.SoftmaxClassifier
    assert_array_equal(model.predict(X), loaded.predict(X))
    labels, shares = model.predict(uneven(X)), model.predict_proba(uneven(X))
    model.fit(X[:, :2], y > 1)  # which must not change what was asked before
    assert_array_equal(labels.compute(), loaded.predict(X))
    assert_allclose(shares.compute(), loaded.predict_proba(X))
    assert model.decision_function(uneven(X[:, :2])).shape == (len(X),)


def test_awkward_chunks_are_put_right(ties):
    X, y = ties
    expected = fastcls.KNeighborsClassifier().fit(X[y != "a"], y[y != "a"]).predict(X[:40])
    rows, labels = da.from_array(X, (500, 2)), da.from_array(y, 500)
    forms = [
        (rows[labels != "a"], labels[labels != "a"]),  # of unknown sizes
        (da.from_array(X[y != "a"], (300, 3)), da.from_array(y[y != "a", None], 170)),
        (da.from_array(X[y != "a"].reshape(-1, 5, 1), 300), pd.Series(y[y != "a"])),
    ]
    for form in forms:
        assert_array_equal(distributed.KNeighborsClassifier().fit(*form).predict(X[:40]), expected)


def test_short_chunks_of_many_classes_draw_no_warning(rng):
    X, y = rng.normal(size=(120, 3)), np.arange(120) % 20
    model = distributed.KNeighborsClassifier(1).fit(da.from_array(X, 30), y)
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("kind", ["Int64", "string"])
def test_a_dask_table(blobs, kind):
    table = pd.DataFrame(blobs[0][:, :2], columns=["a", "b"]).assign(y=blobs[1]).astype({"y": kind})
    lazy, columns = dd.from_pandas(table, npartitions=3), ["a", "b"]
    ours = distributed.KNeighborsClassifier().fit(lazy[columns], lazy.y)
    local = fastcls.KNeighborsClassifier().fit(table[columns], table.y)
    assert_array_equal(ours.predict(lazy[columns]).compute(), local.predict(table[columns]))
    assert list(ours.feature_names_in_) == columns


def test_bad_input_is_named(blobs, tmp_path):
    X, y = blobs
    knn = distributed.KNeighborsClassifier().fit(uneven(X), y)
    weights = np.where(np.arange(len(X)) == 777, np.nan, 1)
    narrowed = uneven(X).map_blocks(lambda rows: rows[:, :4])
    refused = {
        "1200 rows, but y has shape": lambda: distributed.SoftmaxClassifier().fit(uneven(X), y[1:]),
        "must be a 2D array": lambda: distributed.SoftmaxClassifier().fit(uneven(X[:, 0]), y),
        "two classes": lambda: distributed.SoftmaxClassifier().fit(uneven(X), 0 * y),
        'use "auto"': lambda: distributed.SoftmaxClassifier(solver="sgd").fit(X, y),
        "sum to zero": lambda: distributed.SoftmaxClassifier().fit(X, y, 0),
        "row is 777": lambda: distributed.SoftmaxClassifier().fit(uneven(X), y, weights),
        "masked": lambda: distributed.SoftmaxClassifier().fit(np.ma.masked_greater(X, 101), y),
        r"shape \(\d+, 4\), but X declares": lambda: knn.predict(narrowed).compute(),
        "give it chunks=": lambda: distributed.KNeighborsClassifier().fit(narrowed, y),
        "standardize first": lambda: distributed.KNeighborsClassifier(standardize=True).fit(X, y),
        "n_jobs": lambda: distributed.KNeighborsClassifier(n_jobs=0).fit(X, y),
        "expecting 6 features": lambda: knn.predict(uneven(X[:, :5])),
        "n_neighbors = 1201": lambda: knn.kneighbors(X, 1201),
    }
    for message, call in refused.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="cannot be saved"):
        fastcls.save(knn, tmp_path / "model")
    with pytest.raises(TypeError, match="on its workers"):
        fastcls.plot.neighbors(knn, X[:2])


def test_overlapping_calls_leave_dasks_settings_alone():
    name = "distributed.admin.large-graph-warning-threshold"
    before = dask.config.get(name)
    with ThreadPoolExecutor(2) as pool:
        for seconds in 0.1, 0.3:  # the first one in is the first one out
            pool.submit(compute, dask.delayed(time.sleep)(seconds))
            time.sleep(0.03)
    assert dask.config.get(name) == before


@pytest.mark.parametrize("name", distributed.__all__)
def test_a_refused_refit_changes_nothing_and_a_pickle_predicts_alike(blobs, name):
    X, y = blobs
    model = getattr(distributed, name)().fit(da.from_array(X, 600), y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="class_weight"):
        model.set_params(class_weight={"none": 1}).fit(X[:, :2], y + 10)
    assert_array_equal(model.predict(X), expected)
    copy = pickle.loads(pickle.dumps(model))
    assert type(copy) is type(model)
    assert_array_equal(copy.predict(X), expected)


@pytest.mark.parametrize("is_chunked", [True, False])
def test_sparse_chunks_give_the_dense_answers(blobs, is_chunked):
    X, y = np.where(blobs[0] > 101, blobs[0] - 101, 0), blobs[1]
    rows = uneven(X).map_blocks(csr_array, meta=csr_array((0, 0))) if is_chunked else csr_array(X)
    linear = distributed.SoftmaxClassifier().fit(rows, y)
    assert_allclose(
        linear.loss_curve_[-1], fastcls.SoftmaxClassifier().fit(X, y).loss_curve_[-1], 1e-3
    )
    assert_array_equal(np.asarray(linear.predict(rows)), linear.predict(X))
    knn = distributed.KNeighborsClassifier().fit(rows, y)
    expected = fastcls.KNeighborsClassifier().fit(X, y).predict(X)
    assert_array_equal(np.asarray(knn.predict(rows)), expected)
    assert_array_equal(pickle.loads(pickle.dumps(knn)).predict(csr_array(X)), expected)


def test_bits_are_searched_and_other_values_are_named_by_their_row(rng):
    X, y = rng.integers(2, size=(600, 20)), np.arange(600) % 2
    model = distributed.KNeighborsClassifier(3, metric="jaccard").fit(da.from_array(X, 250), y)
    assert_array_equal(model.kneighbors(X[:9]), reference.nearest_neighbors(X[:9], X, 3, "jaccard"))
    X[550, 0] = 2
    with pytest.raises(ValueError, match=r"contains 2 \(the first bad row is 550"):
        model.fit(da.from_array(X, 250), y)
