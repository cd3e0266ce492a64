"""The schedule of minibatch fits, what they report, and how they judge themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from fastcls import LinearSVMClassifier, SoftmaxClassifier, TwoLayerNetClassifier
from fastcls._training.minibatch.linear_learner import LinearLearner
from fastcls._training.minibatch.net_learner import NetLearner

X, y = load_digits(return_X_y=True)


def net(**options):
    return TwoLayerNetClassifier(**{"random_state": 0} | options)


@pytest.mark.slow
def test_a_high_objective_that_falls_has_not_diverged():
    model = net(reg=0.5, solver="sgd", learning_rate=0.005, momentum=0, max_iter=5)
    with pytest.warns(ConvergenceWarning, match="still fell"):
        model.fit(X, y)
    assert model.loss_curve_[-1] > 33


@pytest.mark.slow
def test_a_net_that_a_penalty_keeps_unsure_has_still_learned():
    model = net(reg=0.32, early_stopping=False).fit(X, y)
    assert model.loss_curve_[-1] > 0.995 * np.log(10)
    assert model.score(X, y) > 2 / 10  # twice chance


def test_the_penalty_is_not_counted_as_a_failure_to_learn():
    with pytest.warns(ConvergenceWarning, match="still fell"):
        model = net(reg=0.05, solver="sgd", learning_rate=0.01, momentum=0, max_iter=10).fit(X, y)
    assert model.loss_curve_[-1] > np.log(10)
    assert model.score(X, y) > 3 / 10


def test_a_net_at_chance_is_told_so():
    with pytest.warns(ConvergenceWarning, match="next to nothing"):
        net(reg=100).fit(X, y)


@pytest.mark.parametrize("kind", [LinearSVMClassifier, SoftmaxClassifier])
def test_a_rate_that_is_too_high_is_an_error_that_names_it(kind):
    with pytest.raises(ValueError, match="diverged at learning_rate = 300"):
        kind(1.0, solver="sgd", learning_rate=300, max_iter=3, random_state=0).fit(X, y)


@pytest.mark.filterwarnings("ignore:The loss still fell")
@pytest.mark.parametrize("schedule", ["adaptive", "constant"])
@pytest.mark.parametrize(
    ("model", "learner", "decay"),
    [
        (net(learning_rate_decay=0.5), NetLearner, 0.5),
        (SoftmaxClassifier(solver="sgd", random_state=0), LinearLearner, 1),
    ],
)
def test_a_constant_rate_stays_as_set(monkeypatch, model, learner, decay, schedule):
    rates, run = [], learner.run
    monkeypatch.setattr(learner, "run", lambda *args: rates.append(args[3]) or run(*args))
    model.set_params(learning_rate=0.01, learning_rate_schedule=schedule, tol=0.1).fit(X, y)
    as_set = [0.01 * decay**epoch for epoch in range(model.n_iter_)]
    assert (rates == as_set) == (schedule == "constant")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_rows", [5, 130, 1797])
def test_the_training_score_is_that_of_the_weights_during_the_epoch(rng, n_rows):
    rows, labels, weights = X[:n_rows], y[:n_rows], rng.uniform(0.5, 2, n_rows)
    one, two = (net(batch_size=n_rows, max_iter=n).fit(rows, labels, weights) for n in (4, 5))
    assert len(two.training_scores_) == 5
    assert_allclose(two.training_scores_[-1], one.score(rows, labels, weights))


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array])
def test_the_users_validation_rows_choose_the_weights(form):
    labels = np.array(list("abcdefghij"))[y]
    model = net().fit(np.uint8(X[:1200]), labels[:1200], X_val=form(X[1200:]), y_val=labels[1200:])
    score = model.score(X[1200:], labels[1200:])
    assert len(model.validation_scores_) == model.n_iter_
    assert np.isclose(model.validation_scores_, score).any()
    assert score > max(model.validation_scores_) - 0.01 > 0.9


def test_without_early_stopping_validation_rows_are_only_scored():
    plain = net(early_stopping=False).fit(X[:600], y[:600])
    watched = net(early_stopping=False).fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:])
    assert_array_equal(watched.params_["W1"], plain.params_["W1"])
    assert_allclose(watched.validation_scores_[-1], plain.score(X[600:], y[600:]))


@pytest.mark.parametrize(
    ("X_val", "y_val", "cause"),
    [
        (X[:2, :5], y[:2], "X_val has 5 features, but X has 64"),
        (X[:2], [0, 12], "y_val has the label 12"),
        (X[:2], y[:3], "2 rows, but y_val has 3"),
        (X[:2] * np.nan, y[:2], "X_val contains NaN"),
        (X[:2], None, "both X_val and y_val"),
    ],
)
def test_bad_validation_rows_are_named(X_val, y_val, cause):
    with pytest.raises(ValueError, match=cause):
        net().fit(X, y, X_val=X_val, y_val=y_val)
