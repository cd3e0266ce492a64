"""Full-batch fits end at the optimum, and say truly how near they are."""

import math
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize, scale

from benchmarks.survey.workloads import KINDS, SMALL, Limits, draw
from fastcls import LinearSVMClassifier, SoftmaxClassifier
from fastcls._runtime.progress import QUIET, Progress
from fastcls._training.features import describe
from fastcls._training.fits import Goal
from fastcls._training.full_batch import newton_system
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.full_batch.svm import solver
from fastcls._training.full_batch.svm.coordinate_ascent import CoordinateAscent
from fastcls._training.losses import Hinge
from fastcls._training.shard import Shard
from tests.methods import general_only
from tests.training import optimum

pytestmark = pytest.mark.slow

MODELS = {"svm": LinearSVMClassifier, "softmax": SoftmaxClassifier}
QUICK = Limits((40, 300), 40, SMALL.classes, 2e5)
IRIS, DIGITS = load_iris(return_X_y=True), load_digits(return_X_y=True)


def objective(name, model, X, y):
    return optimum.objective(name, optimum.weights_of(model), X, y, model.reg)


def assert_proven(name, X, y, reg):
    """By the way that the data takes, and by the general one."""
    models = [MODELS[name](reg).fit(X, y)]
    with general_only():
        models.append(MODELS[name](reg).fit(X, y))
    for model, excess in zip(models, optimum.excesses(name, models, X, y, reg)):
        assert excess <= model.optimality_gap_ <= model.tol


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("number", range(3 * len(KINDS)))
def test_random_workloads_against_an_independent_solver(name, number):
    workload = draw(QUICK, 0, number)
    assert_proven(name, workload.X, workload.y, workload.reg)


@pytest.mark.parametrize("number", range(len(KINDS) - 1))
def test_smoothing_alone_proves_its_fit(methods, number):
    methods.sum_only()
    workload = draw(QUICK, 0, number)
    assert_proven("svm", workload.X, workload.y, workload.reg)
    assert "smoothing" in methods.used


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("number", [135, 263, 479])  # these stalled the interior-point method
def test_wild_cells_in_a_tiny_table(name, number):
    workload = draw(SMALL, 0, number)
    assert workload.X.max() > 1e6
    assert_proven(name, workload.X, workload.y, workload.reg)


def with_a_wild_cell(rng):
    X = rng.normal(size=(900, 4))
    y = (2 * X[:, 2] + rng.logistic(size=900) > 0).astype(int)
    X[5, 2], y[5] = 99_999_999, 1
    return X, y


@pytest.mark.parametrize("name", MODELS)
def test_a_wild_cell_does_not_hide_its_column(rng, name):
    assert_proven(name, *with_a_wild_cell(rng), 1e-3)


def test_an_svm_that_all_but_separates_many_classes(rng):
    X = rng.normal(size=(200, 30))
    y = (X @ rng.normal(size=(30, 12)) / 2 + rng.gumbel(size=(200, 12))).argmax(axis=1)
    assert_proven("svm", X, y, 1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(st.sampled_from(list(MODELS)), st.integers(0, 99), st.integers(1, 8), st.booleans())
def test_the_bound_of_any_unfinished_fit_lies_under_a_finished_one(name, number, steps, has_bias):
    _, X, y, C = draw(SMALL, 1, number)
    weights = np.random.default_rng(number).exponential(size=len(y))
    model = MODELS[name](C / len(y), fit_intercept=has_bias, tol=1e-6)
    least = model.fit(X, y, weights).loss_curve_[-1]
    model.set_params(max_iter=steps).fit(X, y, weights)
    assert model.n_iter_ <= steps
    assert model.loss_curve_[-1] * (1 - model.optimality_gap_) <= least


def features(rng, n, d, n_classes, decay=0.0):
    X = rng.normal(size=(n, d))
    y = (X[:, :n_classes] + rng.gumbel(size=(n, n_classes))).argmax(axis=1)
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return X / np.arange(1, d + 1) ** decay @ rotation, y


@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [
        ("softmax", (3000, 200, 2), set()),
        ("softmax", (3000, 100, 10, 1.0), {"covariance"}),
        ("softmax", (1500, 1100, 3, 0.7), {"sketch"}),
        ("softmax", (300, 20, 2, 1.0), {"Hessian"}),
        ("svm", (20_000, 50, 5), {"coordinate ascent"}),
        ("svm", (400, 200, 2), {"coordinate ascent", "interior point"}),
    ],
)
def test_a_dear_method_runs_only_where_it_pays(rng, methods, name, shape, expected):
    methods.take_no_shortcut()
    model = MODELS[name](1e-5).fit(*features(rng, *shape))
    assert methods.used == expected
    assert model.optimality_gap_ <= model.tol


@pytest.mark.parametrize("name", MODELS)
def test_the_curve_is_the_true_objective_and_never_rises(name):
    model = MODELS[name](1e-2).fit(*DIGITS)
    assert len(model.loss_curve_) == model.n_iter_ > 3
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert model.loss_curve_[-1] == pytest.approx(objective(name, model, *DIGITS), 1e-9)
    with pytest.warns(ConvergenceWarning):
        early = MODELS[name](1e-2, max_iter=3).fit(*DIGITS)
    assert model.loss_curve_[2] == pytest.approx(objective(name, early, *DIGITS), 1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_the_bar_follows_the_gap(monkeypatch, name):
    shares = []
    monkeypatch.setattr(Progress, "reach", lambda self, done, note: shares.append(done))
    model = MODELS[name](1e-2, verbose=True, max_iter=10**6).fit(*DIGITS)
    assert len(shares) == model.n_iter_
    assert shares[0] < 0.5 < 0.9 < shares[-1]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("options", [{"reg": 0}, {"solver": "sgd", "random_state": 0}])
def test_no_penalty_and_sgd_prove_nothing(rng, name, options):
    assert MODELS[name](**options).fit(*features(rng, 500, 4, 3)).optimality_gap_ == math.inf


@pytest.mark.parametrize("name", MODELS)
def test_a_warning_gives_the_gap_and_names_a_wild_column(rng, name):
    X, y = with_a_wild_cell(rng)
    with pytest.warns(ConvergenceWarning, match="wild value.* column 'c'") as caught:
        model = MODELS[name](max_iter=1, tol=1e-9).fit(pd.DataFrame(X, columns=list("abcd")), y)
    gap = float(re.search(r"gap of (\S+),", str(caught[0].message))[1])
    assert gap == pytest.approx(model.optimality_gap_, 0.06)


@pytest.mark.parametrize("name", MODELS)
def test_a_class_of_no_weight_changes_no_other(name):
    X, y = IRIS
    model, without = MODELS[name](0.01).fit(X, y, y > 0), MODELS[name](0.01).fit(X[50:], y[50:])
    assert_allclose(model.coef_[2:] - model.coef_[1], without.coef_)
    assert 0 not in model.predict(X)


@pytest.mark.parametrize("name", MODELS)
def test_a_class_whose_rows_are_all_wild(rng, name):
    X, y = with_a_wild_cell(rng)
    y[5] = 2
    assert_proven(name, X, y, 1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_warm_start_is_never_lost_and_a_far_one_is_dropped(rng, name):
    X, y = features(rng, 90, 4, 3)
    model = MODELS[name](1e-3, warm_start=True).fit(X, y)
    least = model.loss_curve_[-1]
    with warnings.catch_warnings(action="ignore"):
        for steps in 1, 40:
            assert model.set_params(max_iter=steps).fit(X, y).loss_curve_[-1] <= least + 1e-12
    model.set_params(reg=0, max_iter=1000).fit(1e-8 * X, y)
    assert model.fit(X, y).loss_curve_[-1] < 1.001 * least


@pytest.mark.parametrize("name", MODELS)
def test_a_tol_beyond_rounding_ends_soon_with_a_warning(name):
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        model = MODELS[name](0.01, tol=0).fit(*IRIS)
    assert model.optimality_gap_ < 1e-9
    assert model.n_iter_ < 300


def test_a_tol_of_zero_proves_no_less_than_a_tiny_one():
    X, y = load_digits(return_X_y=True)  # which are separable, so that every kink counts
    with pytest.warns(ConvergenceWarning):
        model = LinearSVMClassifier(tol=0).fit(X, y)
    assert model.optimality_gap_ <= 1e-12


def test_a_tight_fit_of_one_hot_columns_does_not_stall(rng):
    """Their covariance is singular. A shift of all classes grew there, and held the gap at 5e-6."""
    codes = rng.choice(5, (3000, 40), p=[0.25, 0.25, 0.25, 0.248, 0.002])
    X = scale(np.eye(5)[codes].reshape(3000, -1))
    y = (3 * X[:, :30] @ rng.normal(size=(30, 3)) + rng.gumbel(size=(3000, 3))).argmax(axis=1)
    assert SoftmaxClassifier(tol=1e-10).fit(X, y).optimality_gap_ <= 1e-10


def test_an_objective_that_underflows_proves_nothing():
    with pytest.warns(ConvergenceWarning):
        model = LinearSVMClassifier(delta=1e-170, max_iter=50).fit(IRIS[0][:100], IRIS[1][:100])
    assert model.optimality_gap_ == 1


def test_a_bound_far_above_the_objective_is_not_believed(rng):
    X, y = features(rng, 40, 3, 2)
    shard = Shard(1e6 * X, y, np.ones(40), 1)
    hinge = LinearObjective(shard, describe(shard, 2), Hinge(), has_bias=True)
    rule = StoppingRule(hinge, Goal(1e-6, 1e-3, 10), np.zeros((1, 4)), QUIET, lambda *_: False)
    rule.offer(rule.weights, 1.0)
    rule.balancer.bound = lambda *_: 1e75
    rule.prove_by_balancing(None, None, is_last=True)
    assert rule.gap == 1


def test_an_ascent_that_is_stuck_hands_over(rng, monkeypatch, methods):
    """Too many weights to factor, and rounds that visit no row."""
    monkeypatch.setattr(newton_system, "MOST_WEIGHTS", 0)
    methods.take_no_shortcut()
    ascend = CoordinateAscent._ascend

    def stall(self, order, reg):
        return ascend(self, order[:0] if self.n_rounds else order, reg)

    monkeypatch.setattr(CoordinateAscent, "_ascend", stall)
    monkeypatch.setattr(solver, "_HOPELESS_GAP", 2)
    model = LinearSVMClassifier(1e-4).fit(*features(rng, 2000, 30, 5, decay=1))
    assert "smoothing" in methods.used
    assert model.optimality_gap_ <= model.tol


def test_the_ascent_does_not_circle_when_one_class_has_nearly_all_rows(rng, debug_log):
    """Under a strong penalty, a rare class's bias swung to and fro while its pairs were dropped."""
    y = rng.permutation(np.repeat([0, 1, 2], [1400, 25, 75]))
    words = (6000 * rng.random((1500, 30)) ** 4).astype(int)
    words[:, 0] = y + 20
    cells = np.repeat(np.arange(1500), 30), words.ravel()
    X = normalize(sparse.csr_array((np.ones(words.size), cells), (1500, 6000)))
    assert LinearSVMClassifier(0.05).fit(X, y).optimality_gap_ <= 1e-3
    assert not any("smoothing" in line for line in debug_log())
