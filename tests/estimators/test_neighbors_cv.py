import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, PredefinedSplit

from fastcls import KNeighborsClassifier, KNeighborsClassifierCV

X, y = load_wine(return_X_y=True)
y = np.array(["a", "b", "c"])[y]
KS = [9, 1, 4, 30]


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({}, None),
        ({"scoring": "neg_log_loss", "cv": 3}, None),
        ({"scoring": lambda model, X, y: model.score(X[::2], y[::2])}, None),
        ({"scoring": "f1_macro", "cv": GroupKFold(3)}, np.arange(len(y)) % 7),
        ({"cv": PredefinedSplit(np.arange(len(y)) % 2 - 1)}, None),
    ],
)
def test_the_results_are_those_of_a_grid_search(options, groups):
    ours = KNeighborsClassifierCV(KS, weights="distance", **options).fit(X, y, groups)
    grid = GridSearchCV(KNeighborsClassifier(weights="distance"), {"n_neighbors": KS}, **options)
    grid.fit(X, y, groups=groups)
    assert ours.cv_results_["params"] == grid.cv_results_["params"]
    for name in ours.cv_results_.keys() - {"params"}:
        assert_allclose(ours.cv_results_[name], grid.cv_results_[name], err_msg=name)
    assert (ours.best_params_, ours.best_score_) == (
        grid.best_params_,
        pytest.approx(grid.best_score_),
    )
    assert_array_equal(ours.predict_proba(X + 1), grid.predict_proba(X + 1))


def test_a_k_too_large_for_a_fold_names_both_numbers():
    with pytest.raises(ValueError, match=r"150 .* 142"):
        KNeighborsClassifierCV([1, 150]).fit(X, y)


def test_the_default_values_fit_small_data():
    model = KNeighborsClassifierCV().fit(X[::4], y[::4])
    assert model.cv_results_["param_n_neighbors"].max() == 20


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_one_search_scores_as_a_fold_for_each_row_does(rng, n_outputs):
    rows = rng.integers(0, 2, (30, 2)).astype(float)  # many are equal
    labels = rng.integers(0, 3, (30, n_outputs)).squeeze()
    ours = KNeighborsClassifierCV([1, 2, 4], cv="leave-one-out").fit(rows, labels)
    folds = KNeighborsClassifierCV([1, 2, 4], cv=LeaveOneOut()).fit(rows, labels)
    assert_allclose(*(model.cv_results_["mean_test_score"] for model in (ours, folds)))
    assert ours.n_splits_ == 1


def test_leaving_out_a_share_of_each_class():
    seen = []
    model = KNeighborsClassifierCV([1], cv="leave-one-out", n_left_out=30)
    model.set_params(scoring=lambda model, X, y: seen.append(y) or 0).fit(X, y)
    assert np.unique(seen[0], return_counts=True)[1].tolist() == [10, 12, 8]
    with pytest.raises(ValueError, match="cannot keep groups"):
        model.fit(X, y, groups=np.arange(len(y)))


def test_sample_weights_reach_the_votes_and_the_scores(rng):
    weights = rng.exponential(size=len(y))
    ours = KNeighborsClassifierCV([7], cv="leave-one-out").fit(X, y, sample_weight=weights)
    plain = KNeighborsClassifier(7).fit(X, y, weights)
    assert ours.best_score_ == pytest.approx(plain.score(None, y, weights))
    assert_array_equal(ours.predict_proba(X), plain.predict_proba(X))


def test_several_outputs_score_as_in_a_grid_search():
    labels = np.column_stack([y == "a", X[:, 0] > 13, X[:, 1] > 2]).astype(int)
    ours = KNeighborsClassifierCV(KS, scoring="f1_micro").fit(X, labels)
    grid = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": KS}, scoring="f1_micro")
    expected = grid.fit(X, labels).cv_results_["mean_test_score"]
    assert_allclose(ours.cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize("cv", [3, "leave-one-out"])
def test_outputs_of_different_types(cv):
    table = pd.DataFrame({"text": y, "id": 2**60 + (X[:, 0] > 13), "level": 1.0 * (X[:, 1] > 2)})
    model = KNeighborsClassifierCV([1], cv=cv).fit(X, table)
    assert model.predict(X).tolist() == table.to_numpy(object).tolist()
    codes = table.apply(lambda column: np.unique(column, return_inverse=True)[1])
    assert model.best_score_ == KNeighborsClassifierCV([1], cv=cv).fit(X, codes).best_score_


def test_a_scorer_cannot_let_a_left_out_row_find_itself():
    model = KNeighborsClassifierCV(
        cv="leave-one-out", scoring=lambda m, X, y: m.score(X[1:], y[1:])
    )
    with pytest.raises(ValueError, match="as it is given"):
        model.fit(X, y)
