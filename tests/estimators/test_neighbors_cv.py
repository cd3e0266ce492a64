import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit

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
