"""A fit is all or nothing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fastcls
from fastcls._runtime.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore:The best reg")

X = np.random.default_rng(0).normal(size=(60, 4)) + 3 * np.eye(4)[np.arange(60) % 3]
Y = np.array(["a", "b", "c"])[np.arange(60) % 3]
OTHER = np.tile(X, 3), np.arange(60) % 2
KNN = fastcls.KNeighborsClassifier(standardize=True)
ITERATIVE = [
    fastcls.KNeighborsClassifierCV([1, 3]),
    fastcls.LinearSVMClassifier(0.1),
    fastcls.SoftmaxClassifier(),
    fastcls.LinearSVMClassifierCV([0.1, 1]),
    fastcls.LogisticRegression(),
    fastcls.SoftmaxClassifierCV([0.1, 1]),
    fastcls.TwoLayerNetClassifier(8, random_state=0),
]


def assert_survives(model, error, **changes):
    expected = model.predict(X)
    before = dict(vars(model.set_params(**changes)))
    with pytest.raises(error):
        model.fit(*OTHER)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("model", [KNN, *ITERATIVE], ids=repr)
def test_a_refusal(model):
    assert_survives(clone(model).fit(X, Y), ValueError, class_weight={"no such class": 2})


@pytest.mark.parametrize("model", ITERATIVE, ids=repr)
def test_an_interruption(model, monkeypatch):
    def interrupt(progress, *_):
        if progress.label != "Searching":
            raise KeyboardInterrupt

    model = clone(model).fit(X, Y)
    monkeypatch.setattr(Progress, "__exit__", interrupt)
    assert_survives(model, KeyboardInterrupt)


@pytest.mark.parametrize("model", [fastcls.SoftmaxClassifier(), ITERATIVE[-1]], ids=repr)
def test_a_divergence(model):
    assert_survives(clone(model).fit(X, Y), ValueError, solver="sgd", learning_rate=1e30)


def test_a_first_fit_that_fails_leaves_no_model():
    model = fastcls.KNeighborsClassifier(p=3)
    with pytest.raises(ValueError, match="p = 1 or 2"):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_warning_points_at_the_call_of_fit():
    with pytest.warns(ConvergenceWarning) as caught:
        fastcls.SoftmaxClassifier(max_iter=1).fit(X, Y)
    assert caught[0].filename == __file__
