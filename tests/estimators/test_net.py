import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

from fastcls import TwoLayerNetClassifier, reference
from fastcls._runtime.pool import parallel_map

WINE = datasets.load_wine(return_X_y=True)


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_is_sound_on_tiny_data_with_string_labels(seed):
    X, y = datasets.make_blobs(
        60, centers=[[0, 0], [5, 5], [0, 9]], cluster_std=0.5, random_state=0
    )
    y = np.array(["cat", "dog", "eel"])[y]
    assert (
        TwoLayerNetClassifier(early_stopping=True, random_state=seed).fit(X, y).score(X, y) > 0.98
    )


def test_early_stopping_restores_the_best_epoch(rng):
    X = rng.normal(size=(600, 50))
    y = X[:, 0] + 2 * rng.normal(size=600) > 0
    net = TwoLayerNetClassifier(early_stopping=True, n_iter_no_change=30, tol=0, random_state=0)
    best, n_epochs = net.fit(X, y).params_, net.n_iter_
    assert len(net.validation_scores_) == len(net.loss_curve_) == n_epochs
    with pytest.warns(ConvergenceWarning):
        net.set_params(max_iter=n_epochs - 30).fit(X, y)
    assert_array_equal(net.params_["W1"], best["W1"])


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_an_unscaled_table_with_a_constant_feature_needs_no_tuning(solver):
    X, y = np.column_stack([WINE[0], np.full(178, 1e9 / 3)]), WINE[1]
    assert cross_val_score(TwoLayerNetClassifier(solver=solver, random_state=0), X, y).mean() > 0.96


def test_the_params_apply_to_the_raw_features():
    net, (X, y) = TwoLayerNetClassifier(random_state=0).fit(*WINE), WINE
    loss = -net.predict_log_proba(X)[np.arange(len(y)), y].mean()
    assert_allclose(reference.two_layer_loss(net.params_, X, y)[0], loss)
    assert loss < 0.05


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_threads_change_no_bit_and_x_is_not_widened(rng):
    X, y = rng.integers(0, 256, (50_000, 400), np.uint8), rng.integers(0, 3, 50_000)
    one, two = (TwoLayerNetClassifier(51, max_iter=2, random_state=0, n_jobs=n) for n in (1, 2))
    one.fit(X, y)
    two.fit(X, y)  # two threads have a kernel of their own, and compiling it allocates
    tracemalloc.start()
    two.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert one.loss_curve_ == two.loss_curve_
    for name, values in one.params_.items():
        assert_array_equal(two.params_[name], values)
    assert peak < X.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_size": 0}, "hidden_size"),
        ({"batch_size": 0}, "batch_size"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "too few to hold any out"),
        ({"solver": "sgd", "learning_rate": 1e6}, r"diverged at learning_rate = 1e\+06"),
        ({"solver": "sgd", "learning_rate": 10, "standardize": False}, "learning_rate = 10"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        TwoLayerNetClassifier(random_state=0, **options).fit(*WINE)


def test_a_held_out_outlier_does_not_choose_the_weights(rng, monkeypatch):
    X = rng.normal(size=(4000, 4))
    y = (X[:, 0] * X[:, 1] * X[:, 2] > 0).astype(int)
    X[:2], y[:2] = [0, 0, 0, 1e8], [0, 1]  # one of the two must be wrong, by far
    monkeypatch.setattr(
        "fastcls._training.minibatch.net.hold_out", lambda *_: np.arange(4000) < 400
    )
    model = TwoLayerNetClassifier(random_state=0).fit(X, y)
    assert model.score(X[:400], y[:400]) > max(model.validation_scores_) - 0.02 > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The loss still fell")
@pytest.mark.parametrize("n_jobs", [3, 4])
def test_three_and_four_threads_change_no_bit(rng, monkeypatch, n_jobs):
    monkeypatch.setattr(
        "fastcls._training.minibatch.net_learner.thread_count", lambda _: 4
    )  # whatever the cores
    counts = set()
    monkeypatch.setattr(
        "fastcls._training.minibatch.net_learner.parallel_map",
        lambda task, items, n: counts.add(n) or parallel_map(task, items, n),
    )
    X = rng.integers(0, 256, (500, 400), np.uint8)
    one, many = (
        TwoLayerNetClassifier(101, max_iter=3, random_state=0, n_jobs=n).fit(X, X[:, 0] > 99)
        for n in (1, n_jobs)
    )
    assert counts == {1, n_jobs}
    assert (one.loss_curve_, one.training_scores_) == (many.loss_curve_, many.training_scores_)
    assert_array_equal(one.params_["W1"], many.params_["W1"])
