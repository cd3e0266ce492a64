import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.metrics import get_scorer_names, log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import fastcls
from fastcls import LinearSVMClassifierCV, SoftmaxClassifier, SoftmaxClassifierCV
from fastcls._training.reg_range import extensions

MODELS = [LinearSVMClassifierCV, SoftmaxClassifierCV]
IRIS = load_iris(return_X_y=True)


@pytest.mark.filterwarnings("ignore:The best reg")  # which of these wins is not the point
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_path_scores_as_a_grid_search_does(rng, kind, is_weighted):
    regs, weights = [1e-3, 3, 1e-7, 0.05], rng.exponential(size=150) if is_weighted else None
    ours = kind(regs).fit(*IRIS, sample_weight=weights)
    plain = getattr(fastcls, kind.__name__.removesuffix("CV"))()
    if is_weighted:
        with config_context(enable_metadata_routing=True):
            plain.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            grid = GridSearchCV(plain, {"reg": regs}).fit(*IRIS, sample_weight=weights)
    else:
        grid = GridSearchCV(plain, {"reg": regs}).fit(*IRIS)
    assert_allclose(ours.cv_results_["mean_test_score"], grid.cv_results_["mean_test_score"])
    assert ours.best_params_ == grid.best_params_
    assert_allclose(ours.coef_, grid.best_estimator_.coef_)


def test_weights_reach_a_named_scorer(rng):
    (X, y), weights = IRIS, rng.exponential(size=150)
    train, test = next(StratifiedKFold(3).split(X, y))
    model = SoftmaxClassifierCV([0.01], cv=[(train, test)], scoring="neg_log_loss")
    plain = SoftmaxClassifier(0.01).fit(X[train], y[train], weights[train])
    expected = -log_loss(y[test], plain.predict_proba(X[test]), sample_weight=weights[test])
    assert model.fit(X, y, sample_weight=weights).best_score_ == pytest.approx(expected)


def test_the_regs_follow_the_scale_of_the_data():
    small, large = (SoftmaxClassifierCV().fit(IRIS[0] * s, IRIS[1]) for s in (1, 1000))
    assert large.best_params_["reg"] == pytest.approx(1e6 * small.best_params_["reg"])


def test_a_best_reg_at_the_end_of_the_range_is_reported():
    with pytest.warns(UserWarning, match="end of the range: try smaller"):
        SoftmaxClassifierCV([10, 1, 0.01]).fit(*IRIS)


@pytest.mark.parametrize("kind", MODELS)
def test_a_small_telling_column_among_sums_of_money(rng, kind):
    y = rng.integers(2, size=500)
    X = np.column_stack([rng.normal(8e4, 2e4, (500, 4)), 4 * y + rng.normal(size=500)])
    assert kind().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95


@pytest.mark.slow
def test_the_range_finds_the_peak_with_many_classes(rng):
    y = np.arange(1200) % 200
    X = rng.normal(size=(200, 16))[y] + 0.5 * rng.normal(size=(1200, 16))
    model = SoftmaxClassifierCV(4, cv=2, scoring="neg_log_loss").fit(X, y)
    regs = model.cv_results_["param_reg"]
    assert len(regs) > 4
    assert regs.min() < model.best_params_["reg"] < regs.max()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1, 2, 1], []),
        ([2, 1, 1], [[1e3, 1e4]]),
        ([1, 1, 2], [[0.1, 0.01]]),
        ([1, 1, 1], [[1e3, 1e4], [0.1, 0.01]]),
    ],
)
def test_the_range_grows_where_the_peak_may_lie(scores, expected):
    assert_allclose(extensions([100, 10, 1], np.array(scores), 3), expected)


def test_the_range_stops_at_three_times_the_count():
    with pytest.warns(UserWarning, match="try larger"):
        model = SoftmaxClassifierCV(3, scoring=lambda model, X, y: model.reg).fit(*IRIS)
    assert len(model.cv_results_["params"]) == 6
    assert len(SoftmaxClassifierCV(3, scoring=lambda *_: 0).fit(*IRIS).cv_results_["params"]) == 9


OF_SCORES = "roc_auc_ov", "neg_log_loss", "top_k", "d2_log_loss", "neg_brier", "d2_brier"


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("scoring", [s for s in get_scorer_names() if s.startswith(OF_SCORES)])
@pytest.mark.parametrize("n_rare", [1, 3])
@pytest.mark.parametrize("kind", [SoftmaxClassifierCV, fastcls.KNeighborsClassifierCV])
def test_scorers_when_a_fold_lacks_a_class(rng, kind, scoring, n_rare):
    if "brier" in scoring and "d2_brier_score" not in get_scorer_names():
        pytest.skip("this scikit-learn's Brier score is for two classes")
    y = np.repeat([0, 1, 2, 3], [30, 30, 30, n_rare])
    model = kind([7], scoring=scoring).fit(rng.normal(size=(len(y), 3)) + y[:, None], y)
    assert np.isfinite([model.cv_results_[f"split{i}_test_score"] for i in range(5)]).all()


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("scoring", "counts"),
    [
        ("average_precision", [30, 1, 30]),
        ("roc_auc", [59, 2]),
        ("neg_negative_likelihood_ratio", [59, 2]),
    ],
)
def test_scorers_when_a_fold_has_only_one_or_two_classes(rng, scoring, counts):
    y = np.repeat(range(len(counts)), counts)
    X = rng.normal(size=(len(y), 2)) + 9 * y[:, None]
    best = SoftmaxClassifierCV([1e-3], cv=3, scoring=scoring).fit(X, y).best_score_
    assert best == pytest.approx(0 if "ratio" in scoring else 1, abs=0.2)


def test_large_whole_weights_are_not_taken_for_copies():
    plain, heavy = (SoftmaxClassifierCV().fit(*IRIS, sample_weight=w) for w in (None, 10**6))
    assert_allclose(heavy.cv_results_["param_reg"], plain.cv_results_["param_reg"])
