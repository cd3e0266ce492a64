"""Every CV estimator, with classes and folds that have no weight or no rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection

import fastcls

pytestmark = pytest.mark.filterwarnings("ignore:The least populated", "ignore:The best reg")

MODELS = {
    "knn": lambda **options: fastcls.KNeighborsClassifierCV((1, 3), **options),
    "svm": lambda **options: fastcls.LinearSVMClassifierCV([0.1, 0.01], random_state=0, **options),
    "softmax": lambda **options: fastcls.SoftmaxClassifierCV([0.1, 0.01], **options),
}
SPLITTERS = {
    "count": 3,
    "unshuffled": model_selection.KFold(3),
    "time": model_selection.TimeSeriesSplit(4),
    "groups": model_selection.GroupKFold(3),
    "each row": model_selection.LeaveOneOut(),
    "pairs": [(np.arange(1, 30), np.arange(30, 46)), (np.arange(46) % 2 == 0, np.arange(1, 46, 2))],
    "one search": "leave-one-out",
}
CLASS_WEIGHTS = {"a": 0}, {"rare": 5}, {"rare": 0, "b": 2}, "balanced"


@pytest.fixture
def data(rng):
    """Sorted by class, so that unshuffled folds lack some."""
    codes = np.repeat([0, 1, 2, 3], [1, 15, 15, 15])
    return rng.normal(size=(46, 4)) + 9 * np.eye(4)[codes], np.array(["rare", *"abc"])[codes]


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "f1_macro"])
@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize("name", MODELS)
def test_a_class_of_weight_zero_or_that_a_fold_lacks(data, name, cv, scoring):
    if (cv == "one search" and name != "knn") or (scoring == "neg_log_loss" and name == "svm"):
        pytest.skip("this model does not have it")
    if scoring and cv == "each row":
        pytest.skip("one row has no such score")
    X, y = data
    groups = np.arange(len(y)) // 8 if cv == "groups" else None
    for class_weight in CLASS_WEIGHTS:
        model = MODELS[name](cv=SPLITTERS[cv], class_weight=class_weight, scoring=scoring)
        predicted = model.fit(X, y, groups).predict(X)
        assert np.isfinite(model.best_score_)
        assert ("a" in predicted) == (class_weight != {"a": 0})
        assert_array_equal(predicted[y == "c"], "c")


@pytest.mark.parametrize("name", MODELS)
def test_a_fold_whose_training_rows_have_no_weight_is_left_out(data, name):
    X, y = data
    weights = np.arange(len(y)) % 2
    odd = np.flatnonzero(weights)
    empty, usable = (np.flatnonzero(weights == 0), odd), (odd[::2], odd[1::2])
    model = MODELS[name](cv=[empty, usable]).fit(X, y, sample_weight=weights)
    alone = MODELS[name](cv=[usable]).fit(X, y, sample_weight=weights)
    assert np.isnan(model.cv_results_["split0_test_score"]).all()
    assert_array_equal(model.cv_results_["mean_test_score"], alone.cv_results_["mean_test_score"])
    with pytest.raises(ValueError, match="In every fold"):
        MODELS[name](cv=[empty]).fit(X, y, sample_weight=weights)


@pytest.mark.parametrize("rule", ["uniform", "distance", "softmax"])
@pytest.mark.filterwarnings("ignore:At temperature")
def test_a_class_of_weight_zero_votes_as_rows_of_weight_zero_do(data, rule):
    X, y = data
    by_class = fastcls.KNeighborsClassifier(3, weights=rule, class_weight={"a": 0}).fit(X, y)
    by_row = fastcls.KNeighborsClassifier(3, weights=rule).fit(X, y, y != "a")
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    assert not by_class.predict_proba(X)[:, 0].any()


def test_a_class_of_weight_zero_in_one_of_two_outputs(data):
    X, y = data
    model = MODELS["knn"](cv="leave-one-out", class_weight=[{"a": 0}, {"rare": 2}])
    first, second = model.fit(X, np.column_stack([y, y])).predict(X[1:]).T
    assert "a" not in first
    assert_array_equal(second, y[1:])
