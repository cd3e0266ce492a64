"""Small fits take a compiled loop or the rows' span, and prove their gaps all the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from fastcls import LinearSVMClassifier, LinearSVMClassifierCV, SoftmaxClassifier
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.svm import interior_point
from tests.methods import general_only
from tests.training import optimum

MODELS = {"svm": LinearSVMClassifier, "softmax": SoftmaxClassifier}
LOOPS = {"svm": "interior point", "softmax": "Newton"}
IRIS = load_iris(return_X_y=True)


@pytest.fixture
def ways(debug_log):
    """Those that the fits so far have begun on."""
    marks = {"in the span": "span", "by Newton": "Newton", "by interior": "interior point"}
    marks[", in float"] = "general"
    return lambda: [way for line in debug_log() for mark, way in marks.items() if mark in line]


def blobs(rng, n_rows, width, n_classes, distance=1.0):
    y = np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, width)) + distance * rng.normal(size=(n_classes, width))[y], y


def separable(rng):
    return blobs(rng, 90, 4, 3, distance=100)


def a_class_of_one_row(rng):
    X, y = blobs(rng, 90, 4, 2)
    y[0] = 2
    return X, y


def equal_and_constant_columns(rng):
    X, y = blobs(rng, 90, 3, 3)
    return np.column_stack([X, X[:, 0], np.full(90, 7.0), np.zeros(90)]), y


def equal_rows_with_different_labels(rng):
    X, y = blobs(rng, 30, 4, 3)
    return np.tile(X, (3, 1)), np.concatenate([y, y, (y + 1) % 3])


def nothing_but_equal_rows(rng):
    return np.ones((10, 3)), np.arange(10) % 3


def a_cholesky_that_fails(rng):
    """Equal columns, so large that the penalty is lost in the rounding of their Hessian."""
    X, y = blobs(rng, 90, 3, 2)
    X = np.column_stack([X, 3e7 * X[:, [0, 0, 0]] + 1e7 * X[:, [1]]])
    with pytest.raises(np.linalg.LinAlgError):
        np.linalg.cholesky(np.cov(X.T)[3:, 3:] + 1e-3 * np.eye(3))
    return X, y


HARD_CASES = [
    separable,
    a_class_of_one_row,
    equal_and_constant_columns,
    equal_rows_with_different_labels,
    nothing_but_equal_rows,
    a_cholesky_that_fails,
]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("make", HARD_CASES)
def test_the_loop_alone_reaches_the_optimum(rng, ways, name, make):
    X, y = make(rng)
    model = MODELS[name](1e-3).fit(X, y)
    assert ways() == [LOOPS[name]]
    assert optimum.excess(name, model, X, y, 1e-3) <= model.optimality_gap_ <= model.tol


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("make", HARD_CASES[:-1])
def test_so_does_the_span(rng, ways, name, make):
    """Turned into more features, the rows keep their optimum."""
    X, y = (each[:30] for each in make(rng))
    turn = np.linalg.qr(rng.normal(size=(200, X.shape[1])))[0]
    model = MODELS[name](1e-3).fit(X @ turn.T, y)
    assert ways() == ["span", LOOPS[name]]
    assert_allclose(model.coef_ @ turn @ turn.T, model.coef_, atol=1e-9)
    model.coef_ = model.coef_ @ turn
    assert optimum.excess(name, model, X, y, 1e-3) <= model.optimality_gap_ <= model.tol


@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("softmax", (150, 4, 3), ["Newton"]),
        ("softmax", (3000, 50, 2), ["Newton"]),
        ("softmax", (80, 700, 10), ["span", "Newton"]),
        ("softmax", (3000, 300, 2), ["general"]),
        ("svm", (1000, 20, 2), ["interior point"]),
        ("svm", (16, 700, 2), ["span", "interior point"]),
        ("svm", (80, 700, 10), ["span", "general"]),
        ("svm", (500, 600, 3), ["general"]),
        ("svm", (3000, 20, 10), ["general"]),
    ],
)
def test_the_way_for_each_shape(rng, ways, name, shape, expected):
    model = MODELS[name](1e-2).fit(*blobs(rng, *shape, distance=0.2))
    assert ways() == expected
    assert model.optimality_gap_ <= model.tol


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("width", [4, 300])
def test_what_a_shortcut_cannot_prove_goes_the_long_way(rng, ways, name, width):
    X, y = blobs(rng, 60, width, 2)
    X[:, 0] = 1.7e15 + 1e13 * X[:, 0]  # microseconds
    model = MODELS[name](1e-3).fit(X, y)
    assert ways()[-1] == "general"
    assert model.optimality_gap_ <= model.tol


@pytest.mark.parametrize("name", MODELS)
def test_a_wild_cell_is_not_spread_over_the_span(rng, ways, name):
    X, y = blobs(rng, 100, 500, 20)
    X[3, 4] = 1e4
    MODELS[name](1e-2).fit(X, y)
    assert "span" not in ways()


@given(
    st.sampled_from(list(MODELS)),
    st.tuples(st.integers(6, 60), st.integers(1, 90), st.integers(2, 5)),
    st.sampled_from([1e-5, 1e-2, 10]),
    st.booleans(),
)
def test_each_way_lies_above_the_others_bound(name, shape, reg, has_bias):
    rng = np.random.default_rng(shape)
    X, y = blobs(rng, *shape)
    X = (X + 3) * 10 ** rng.uniform(-1, 1, shape[1])
    weights = rng.exponential(size=len(y)) * (np.arange(len(y)) != 5)
    options = {"fit_intercept": has_bias, "class_weight": "balanced"}
    quick = MODELS[name](reg, **options).fit(X, y, weights)
    with general_only():
        general = MODELS[name](reg, **options).fit(X, y, weights)
    for model, other in (quick, general), (general, quick):
        assert model.optimality_gap_ <= model.tol
        assert model.loss_curve_[-1] * (1 - model.optimality_gap_) <= other.loss_curve_[-1]
    assert has_bias or not quick.intercept_.any()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("width", [4, 100])
def test_a_weight_is_so_many_copies_and_sparse_rows_are_dense_ones(rng, name, width):
    X, y = blobs(rng, 30, width, 3)
    counts = rng.integers(4, size=30)
    copied = MODELS[name](0.01).fit(X.repeat(counts, axis=0), y.repeat(counts))
    for rows in X, sparse.csr_array(X):
        assert_allclose(MODELS[name](0.01).fit(rows, y, counts).coef_, copied.coef_, atol=1e-8)


@pytest.mark.parametrize("width", [4, 100])
def test_newton_goes_on_from_a_warm_start(rng, width):
    X, y = blobs(rng, 30, width, 3)
    model = SoftmaxClassifier(1e-3, warm_start=True).fit(X + 5, y)
    assert model.n_iter_ > 3
    coef = model.coef_
    assert model.fit(X + 5, y).n_iter_ == 1
    assert_allclose(model.coef_, coef, atol=1e-9)


@pytest.mark.parametrize("width", [4, 100])
def test_a_warm_start_without_an_intercept_drops_the_earlier_one(rng, width):
    X, y = blobs(rng, 30, width, 3)
    model = SoftmaxClassifier(0.01, warm_start=True, tol=1e-11).fit(X + 5, y)
    cold = SoftmaxClassifier(0.01, fit_intercept=False, tol=1e-11).fit(X + 5, y)
    assert not model.set_params(fit_intercept=False).fit(X + 5, y).intercept_.any()
    assert_allclose(model.coef_, cold.coef_, atol=1e-4)


@pytest.mark.parametrize("weight", [1e-8, 1e-4, 100, 1000])
def test_very_unequal_weights_do_not_jam_the_interior_point(ways, weight):
    for X, y in load_wine(return_X_y=True), load_breast_cancer(return_X_y=True):
        assert LinearSVMClassifier(class_weight={0: weight}).fit(X, y).optimality_gap_ <= 1e-3
    assert ways() == ["interior point"] * 2


def test_the_folds_take_the_loop_too(ways):
    LinearSVMClassifierCV([1, 1e-2, 1e-6], cv=3, scoring=lambda model, *_: model.reg == 1e-2).fit(
        *IRIS
    )
    assert ways() == ["interior point"] * 10


@pytest.mark.parametrize("is_too_long", [False, True])
def test_no_working_set_is_opened_whose_step_would_hold_up_ctrl_c(
    monkeypatch, debug_log, is_too_long
):
    if is_too_long:
        monkeypatch.setattr(interior_point, "_MOST_STEP_WORK", costs.interior_step(0, 31, 2))
    with general_only():
        model = LinearSVMClassifier(1e-5).fit(*load_breast_cancer(return_X_y=True))
    assert any("svm: a working set of" in line for line in debug_log()) != is_too_long
    assert model.optimality_gap_ <= model.tol
