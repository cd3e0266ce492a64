"""A linear model of two classes has scikit-learn's weights, for scikit-learn's C."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import fastcls

X, y = (part[50:] for part in load_iris(return_X_y=True))


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 4, 100)])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (fastcls.SoftmaxClassifier(tol=1e-11), LogisticRegression(solver="newton-cg", tol=1e-10)),
        (
            fastcls.SoftmaxClassifier(C=0.05, class_weight={1: 3}, tol=1e-11),
            LogisticRegression(C=0.05, class_weight={1: 3}, solver="newton-cg", tol=1e-10),
        ),
        (fastcls.LinearSVMClassifier(C=0.5, tol=1e-10), SVC(kernel="linear", C=0.5, tol=1e-8)),
    ],
)
def test_the_same_C_gives_the_same_weights(ours, theirs, weights):
    ours.fit(X, y, weights)
    theirs.fit(X, y, weights)
    assert (ours.coef_.shape, ours.intercept_.shape) == ((1, 4), (1,))
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        fastcls.LinearSVMClassifier(),
        fastcls.SoftmaxClassifier(solver="sgd", random_state=0),
        fastcls.SoftmaxClassifierCV([0.01]),
    ],
)
def test_the_decision_is_the_one_row_of_weights(model, form):
    decisions = model.fit(form(X), y).decision_function(form(X))
    assert_allclose(decisions, X @ model.coef_[0] + model.intercept_[0])
    assert (model.predict(form(X)) == np.where(decisions > 0, 2, 1)).all()
    assert model.score(X, y) > 0.9


def test_a_warm_start_begins_at_the_one_row():
    model = fastcls.SoftmaxClassifier(warm_start=True, tol=1e-9).fit(X, y)
    coef = model.coef_
    assert model.set_params(tol=1e-3).fit(X, y).n_iter_ == 1
    assert_allclose(model.coef_, coef)


def test_the_svm_takes_reg_or_C():
    with pytest.raises(ValueError, match="reg or C, not both"):
        fastcls.LinearSVMClassifier(0.1, C=1).fit(X, y)
