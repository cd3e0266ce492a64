"""Sparse X in every estimator: the dense array's answers, from the matrix as it lies."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import fastcls
from fastcls import LinearSVMClassifier, SoftmaxClassifier, reference
from fastcls._input.checks import as_matrix
from fastcls._search import sizes
from fastcls._training.shard import Shard
from tests.training.optimum import weights_of

LINEAR = [LinearSVMClassifier(1e-3), SoftmaxClassifier(1e-3)]


def text(rng, n, d, n_classes, words=12):
    """Unit rows of counts, with common words and some that belong to each class."""
    y = rng.permutation(n) % n_classes
    columns = (d * rng.random((n, words)) ** 3).astype(np.int32)
    columns[:, :2] = (columns[:, :2] % 20 + 31 * y[:, None]) % d
    starts = np.arange(0, columns.size + 1, words, dtype=np.int32)
    X = sparse.csr_array((np.full(columns.size, words**-0.5), columns.ravel(), starts), (n, d))
    X.sum_duplicates()
    return X, y


def table(rng, n, n_classes, offset):
    """One-hot columns beside a number that is stored in nearly every row."""
    X, y = text(rng, n, 30, n_classes, words=4)
    return sparse.csr_array(np.column_stack([X.toarray(), offset + y + rng.normal(size=n)])), y


def with_a_wild_cell(X, y):
    X.data[np.flatnonzero(X.indices == 0)[0]] = 1e7
    return X, y


DATA = {
    "text": lambda rng: text(rng, 900, 1500, 5),
    "two classes": lambda rng: text(rng, 1200, 3500, 2),
    "table": lambda rng: table(rng, 3000, 3, offset=2000),
    "timestamps": lambda rng: table(rng, 3000, 2, offset=1.7e9),
    "a wild cell": lambda rng: with_a_wild_cell(*text(rng, 400, 1100, 3)),
}


@pytest.mark.slow
@pytest.mark.parametrize("model", LINEAR, ids=["svm", "softmax"])
@pytest.mark.parametrize(
    ("kind", "fit_intercept"), [*((kind, True) for kind in DATA), ("text", False), ("table", False)]
)
def test_a_linear_fit_reaches_the_dense_objective(rng, model, kind, fit_intercept):
    (X, y), model = DATA[kind](rng), clone(model).set_params(fit_intercept=fit_intercept)
    ours, dense = clone(model).fit(X, y), model.fit(X.toarray(), y)
    loss = reference.hinge_loss if hasattr(model, "delta") else reference.softmax_loss
    W = weights_of(ours)
    objective = loss(W, X.toarray(), y, model.reg, intercept=True)[0]
    assert_allclose(ours.loss_curve_[-1], objective, 1e-6)
    assert_allclose(objective, dense.loss_curve_[-1], model.tol)
    assert ours.optimality_gap_ <= model.tol
    assert objective * (1 - ours.optimality_gap_) <= dense.loss_curve_[-1] * (1 + 1e-6)
    assert_allclose(ours.decision_function(X), ours.decision_function(X.toarray()), 0, 1e-5)
    assert_allclose(ours.decision_function(X[:2]), ours.decision_function(X)[:2], 0, 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("model", LINEAR, ids=["svm", "softmax"])
def test_text_is_fitted_in_place_and_alike_on_any_threads(rng, monkeypatch, model):
    X, y = text(rng, 30_000, 4000, 3)
    assert np.shares_memory(as_matrix(X, "X").csr.values, X.data)
    assert np.shares_memory(as_matrix(X, "X").csr.columns, X.indices)
    monkeypatch.delattr(Shard, "staged")
    monkeypatch.delattr(Shard, "sum")
    first, second = (clone(model).set_params(n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(first.coef_, second.coef_)
    tracemalloc.start()
    second.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] * 8 / 50


@pytest.mark.slow
def test_sgd_takes_the_dense_steps(rng):
    X, y = text(rng, 500, 60, 3)
    model = SoftmaxClassifier(1e-2, solver="sgd", random_state=0)
    assert_allclose(clone(model).fit(X, y).coef_, model.fit(X.toarray(), y).coef_, 0, 1e-9)


@pytest.mark.slow
def test_the_net_is_the_dense_one_to_the_bit(rng):
    X, y = text(rng, 300, 70, 3)
    net = fastcls.TwoLayerNetClassifier(8, early_stopping=True, random_state=0)
    assert_array_equal(
        clone(net).fit(X, y).predict_proba(X), net.fit(X.toarray(), y).predict_proba(X.toarray())
    )


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("dense_values", [sizes.DENSE_VALUES, 70 * 64])
def test_the_neighbours_are_the_dense_ones(rng, monkeypatch, metric, standardize, dense_values):
    monkeypatch.setattr(sizes, "DENSE_VALUES", dense_values)
    (X, y), queries = text(rng, 300, 40, 3, words=3), text(rng, 130, 40, 3, words=3)[0]
    weights = np.arange(300) % 3 == 0
    model = fastcls.KNeighborsClassifier(2, metric=metric, standardize=standardize)
    ours, dense = clone(model).fit(X, y, weights), model.fit(X.toarray(), y, weights)
    expected = dense.kneighbors(queries.toarray())
    assert_array_equal(ours.kneighbors(queries), expected)
    assert_array_equal(ours.kneighbors(queries.toarray()), expected)
    assert_array_equal(dense.kneighbors(queries), expected)
    assert_array_equal(ours.predict_proba(None), dense.predict_proba(None))


def test_a_radius_search_over_blocks_leaves_each_row_out(rng, monkeypatch):
    monkeypatch.setattr(sizes, "DENSE_VALUES", 70 * 64)
    X, model = text(rng, 300, 40, 3, words=3)[0], fastcls.NearestNeighbors(radius=0.9)
    ours, dense = (model.fit(rows).radius_neighbors_graph() for rows in (X, X.toarray()))
    assert dense.nnz > 300
    assert_array_equal(ours.toarray(), dense.toarray())


@pytest.mark.parametrize("cv", [3, "leave-one-out"])
def test_k_is_chosen_as_on_dense_rows(rng, cv):
    (X, y), model = text(rng, 200, 40, 3), fastcls.KNeighborsClassifierCV(cv=cv, scoring="f1_macro")
    scores = [model.fit(rows, y).cv_results_["mean_test_score"] for rows in (X, X.toarray())]
    assert_array_equal(*scores)


def test_a_sparse_knn_model_is_saved_and_pickled_sparse(rng, tmp_path):
    X, y = text(rng, 200, 5000, 3)
    model = fastcls.KNeighborsClassifier().fit(X, y)
    fastcls.save(model, tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 100_000
    for copy in fastcls.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.kneighbors(X[:9]), model.kneighbors(X[:9]))


cells = st.lists(st.tuples(st.integers(0, 4), st.integers(-2, 2)), max_size=7)


@given(st.lists(cells, min_size=1, max_size=6))
def test_unsorted_and_repeated_cells_and_zeros_add_up_and_stay_as_they_were(rows):
    columns, values = np.array([cell for row in rows for cell in row], int).reshape(-1, 2).T
    starts = np.cumsum([0, *map(len, rows)])
    parts = values.astype(float), columns.astype("i4"), starts.astype("i4")
    X = sparse.csr_array(tuple(part.copy() for part in parts), (len(rows), 5))
    W, y = np.arange(15.0).reshape(5, 3) % 4, np.arange(len(rows)) % 3
    assert_allclose(
        fastcls.softmax_loss(W, X, y)[1], reference.softmax_loss(W, X.toarray(), y)[1], 0, 1e-12
    )
    assert as_matrix(X, "X").size == sum(len(dict(row)) for row in rows)
    for part, before in zip((X.data, X.indices, X.indptr), parts):
        assert_array_equal(part, before)
        assert part.flags.writeable


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("dtype", [bool, np.longdouble])
def test_every_format_is_read(rng, kind, dtype):
    X = (rng.random((6, 4)) < 0.5).astype(dtype)
    for make in sparse.csr_array, sparse.csr_matrix:
        assert_array_equal(as_matrix(make(X).asformat(kind), "X").matrix.toarray(), X)


@pytest.mark.parametrize("kind", ["csr", "csc", "bsr"])
@pytest.mark.parametrize(
    ("part", "values", "message"),
    [
        ("indices", [0, 1, 3], "index 3 is out of the range from 0 to 2"),
        ("indices", [0, -1, 2], "index -1 is out of"),
        ("indices", [0, 1], "indices has shape"),
        ("indices", [0.0, 1.0, 2.0], "integers"),
        ("indptr", [0, 2, 1, 3], "never fall"),
        ("indptr", [0, 9, 0, 0], "never fall"),
        ("indptr", [0, 1, 2, 4], "end within 3"),
        ("indptr", [1, 1, 2, 3], "start at 0"),
        ("indptr", [0, 1, 3], "should have 4 entries"),
    ],
)
def test_a_malformed_matrix_is_refused(kind, part, values, message):
    X = sparse.csr_array(np.eye(3)).asformat(kind)
    setattr(X, part, np.array(values))
    with pytest.raises(ValueError, match=f"X is a malformed sparse matrix: .*{message}"):
        SoftmaxClassifier().fit(X, [0, 1, 2])


def test_a_coordinate_out_of_range_is_refused():
    X = sparse.coo_array(np.eye(3))
    X.row[1] = 10**6
    with pytest.raises(ValueError, match="malformed"):
        fastcls.KNeighborsClassifier(1).fit(X, [0, 1, 2])


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_value_is_named_with_its_row(value, name):
    X = sparse.csr_array([[1.0, 1], [0, 0], [value, 1]])
    for call in SoftmaxClassifier().fit, lambda X, y: fastcls.hinge_loss(np.ones((2, 2)), X, y):
        with pytest.raises(ValueError, match=rf"{name} \(the first bad row is 2\)"):
            call(X, [0, 1, 0])


@pytest.mark.parametrize(
    ("model", "job"),
    [
        (SoftmaxClassifier(), "1,000 classes × 1,000,000,000 features"),
        (fastcls.LinearSVMClassifierCV(), "1,000 classes × 1,000,000,000 features"),
        (fastcls.TwoLayerNetClassifier(), "100 units × 1,000,000,000 features"),
    ],
)
def test_weights_beyond_memory_are_refused_with_their_size(model, job):
    with pytest.raises(MemoryError, match=rf"{job} needs about [\d,.]+ GB"):
        model.fit(sparse.csr_array((5000, 10**9)), np.arange(5000) % 1000)


@pytest.mark.slow
def test_text_takes_the_diagonal_and_a_rare_class_leaves_the_gap_small(rng, methods):
    X, y = text(rng, 6000, 4000, 12)
    y[:2] = 12
    model = SoftmaxClassifier(C=10).fit(X, y)
    assert methods.used == {"diagonal with a floor"}
    assert model.optimality_gap_ <= model.tol
    assert model.n_iter_ < 40
