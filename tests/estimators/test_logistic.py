"""`LogisticRegression` beside scikit-learn's own."""

import inspect
import warnings

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import scale

import fastcls
from fastcls import LogisticRegression

TABLES = {
    load.__name__: load(return_X_y=True) for load in (load_iris, load_wine, load_breast_cancer)
}
IRIS = TABLES["load_iris"]
SOLVERS = ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]


def theirs(X, y, sample_weight=None, **options):
    with warnings.catch_warnings(action="ignore"):
        return linear_model.LogisticRegression(**options).fit(X, y, sample_weight)


def objective(model, X, y):
    scores = X @ model.coef_.T + model.intercept_
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores, scores])
    loss = -log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()
    return loss + np.sum(model.coef_**2) / (2 * model.C)


@pytest.mark.skipif(not sklearn.__version__.startswith("1.9."), reason="the signature is 1.9's")
def test_the_signature_is_theirs():
    def parameters(kind):
        return [(p.name, p.kind, p.default) for p in inspect.signature(kind).parameters.values()]

    assert parameters(LogisticRegression) == parameters(linear_model.LogisticRegression)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 1e-3},
        {"C": 100},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 5}},
        {"penalty": "l2", "solver": "saga", "max_iter": 5, "random_state": 0, "n_jobs": -1},
    ],
    ids=str,
)
def test_shapes_and_probabilities_are_theirs_at_a_tight_tolerance(table, options):
    X, y = TABLES[table]
    X = scale(X)
    ours = LogisticRegression(**options).fit(X, y)
    tight = theirs(X, y, **options | {"solver": "newton-cg", "tol": 1e-10, "max_iter": 1000})
    for name in "coef_", "intercept_", "n_iter_", "classes_":
        assert getattr(ours, name).shape == getattr(tight, name).shape
        assert getattr(ours, name).dtype == getattr(tight, name).dtype
    assert 0 < ours.n_iter_[0] <= ours.max_iter
    assert_allclose(ours.predict_proba(X), tight.predict_proba(X), atol=1e-4)
    assert_allclose(ours.decision_function(X), tight.decision_function(X), atol=1e-2)


def test_sample_weights_and_sparse_rows_are_theirs_too(rng):
    X, y = sparse.csr_array(IRIS[0]), np.array(["a", "b", "c"])[IRIS[1]]
    weights = 3 * rng.random(150)
    ours = LogisticRegression().fit(X, y, weights)
    tight = theirs(X, y, weights, solver="newton-cg", tol=1e-10)
    assert_allclose(ours.predict_proba(X), tight.predict_proba(X), atol=1e-4)
    assert_array_equal(ours.predict(X), tight.predict(X))


@pytest.mark.slow
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("C", [1e-4, 1, 1e4])
@pytest.mark.parametrize("max_iter", [2, 100])
def test_it_ends_as_near_the_optimum_and_does_not_warn(solver, C, max_iter):
    digits = load_digits(return_X_y=True)
    for X, y in *TABLES.values(), (scale(IRIS[0]), IRIS[1]), digits:
        y = y % 2 if solver == "liblinear" else y
        options = {"solver": solver, "C": C, "max_iter": max_iter}
        ours = LogisticRegression(**options).fit(X, y)
        assert objective(ours, X, y) <= objective(theirs(X, y, **options), X, y) * (1 + 1e-7)


def test_every_solver_name_gives_one_fit():
    fits = [LogisticRegression(solver=solver).fit(*IRIS).coef_ for solver in SOLVERS]
    assert all(np.array_equal(coef, fits[0]) for coef in fits)


@pytest.mark.parametrize(
    "options", [{"penalty": None, "C": 0.01}, {"C": np.inf, "l1_ratio": 1}, {"C": 1e42}], ids=str
)
def test_no_penalty(options):
    X, y = IRIS[0][50:], IRIS[1][50:]
    tight = theirs(X, y, C=np.inf, solver="newton-cholesky", tol=1e-12)
    ours = LogisticRegression(**options).fit(X, y)
    assert_allclose(ours.predict_proba(X), tight.predict_proba(X), atol=1e-3)
    X, y = IRIS[0][:100], IRIS[1][:100]  # which are separable
    assert LogisticRegression(**options).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "l1"},
        {"l1_ratio": 1},
        {"l1_ratio": 0.5},
        {"penalty": "elasticnet", "l1_ratio": 0.1},
    ],
    ids=str,
)
def test_an_l1_penalty_is_refused_by_name(options):
    with pytest.raises(ValueError, match="no L1 or elastic-net penalty"):
        LogisticRegression(solver="saga", **options).fit(*IRIS)


def test_a_fit_that_cannot_be_proven_warns(rng):
    X = 1e17 + 64 * rng.normal(size=(200, 1))
    y = X[:, 0] - 1e17 + 64 * rng.normal(size=200) > 0
    with pytest.warns(ConvergenceWarning, match="Column 0"):
        LogisticRegression().fit(X, y)


def test_sparse_weights_predict_save_and_start_a_fit(tmp_path):
    model = LogisticRegression(warm_start=True).fit(*IRIS)
    coef, expected = model.coef_, model.predict_proba(IRIS[0])
    assert sparse.issparse(model.sparsify().coef_)
    fastcls.save(model, tmp_path / "model")
    assert_array_equal(fastcls.load(tmp_path / "model").predict_proba(IRIS[0]), expected)
    assert_array_equal(model.densify().coef_, coef)
    assert model.sparsify().fit(*IRIS).n_iter_ == [1]


def test_weights_that_were_set_by_hand():
    model = LogisticRegression()
    with pytest.raises(NotFittedError):
        model.predict([[1, 2]])
    model.coef_, model.intercept_, model.classes_ = np.array([[1, -1]]), 0.5, np.array(["a", "b"])
    assert model.decision_function([[1, 2], [3, 0]]).tolist() == [-0.5, 3.5]
    assert model.predict([[1, 2], [3, 0]]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="do not fit 3 inputs"):
        model.predict([[1, 2, 3]])


def test_any_linear_model_predicts_with_sparse_weights():
    model = fastcls.SoftmaxClassifier().fit(*IRIS)
    expected = model.decision_function(IRIS[0])
    model.coef_ = sparse.csr_matrix(model.coef_)
    assert_array_equal(model.decision_function(IRIS[0]), expected)
