"""`partial_fit` of the models that learn by minibatches."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits

import fastcls
from fastcls import reference
from fastcls._training.minibatch import stream

SOFTMAX = fastcls.SoftmaxClassifier(solver="sgd", random_state=0)
MODELS = [
    SOFTMAX,
    fastcls.LinearSVMClassifier(solver="sgd", random_state=0),
    fastcls.TwoLayerNetClassifier(random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)

X, y = load_digits(return_X_y=True)
_order = np.random.default_rng(0).permutation(len(X))
X, y = X[_order], y[_order]
TRAIN = 1400


def feed(model, X, y, size, passes=1):
    for _ in range(passes):
        for start in range(0, len(y), size):
            model.partial_fit(X[start : start + size], y[start : start + size], classes=range(10))
    return model


@each_model
@pytest.mark.parametrize(("size", "passes"), [(100, 5), (1, 1)])
def test_it_learns_from_unscaled_features(model, size, passes):
    """Some pixels are 0 in all of the first rows."""
    unscaled = X * np.geomspace(1, 1e6, 64) + 1e7
    model = feed(clone(model), unscaled[:TRAIN], y[:TRAIN], size, passes)
    assert model.score(unscaled[TRAIN:], y[TRAIN:]) > 0.92
    assert model.n_iter_ == passes * TRAIN // size
    assert len(model.loss_curve_) == min(model.n_iter_, 1000)


def test_a_given_rate_takes_the_step_of_the_reference():
    model = clone(SOFTMAX).set_params(reg=0.1, learning_rate=0.01)
    model.set_params(learning_rate_schedule="constant", fit_intercept=False)
    W = np.zeros((64, 10))
    for batch in slice(0, 50), slice(50, 80):
        model.partial_fit(X[batch], y[batch], classes=range(10))
        W -= 0.01 * reference.softmax_loss(W, X[batch], y[batch], 0.1)[1]
    assert_allclose(model.coef_, W.T, atol=1e-12)


def test_the_spread_is_that_of_all_the_rows(rng):
    rows = 1e9 + rng.normal(size=(90, 3)) * [1, 0, 50]
    weights = rng.random(90)
    model = clone(SOFTMAX)
    for batch in np.split(np.arange(90), [1, 3, 40]):
        model.partial_fit(rows[batch], batch % 2, classes=[0, 1], sample_weight=weights[batch])
    spread = model._stream.spread
    assert_allclose(spread.mean, np.average(rows, 0, weights), rtol=1e-14)
    variances = np.cov(rows.T - 1e9, aweights=weights, bias=True).diagonal()
    assert_allclose(spread.variances, variances, rtol=1e-6)


@each_model
@pytest.mark.parametrize("layout", [np.float32, sparse.csr_array])
def test_it_goes_on_after_a_save_as_if_there_had_been_none(model, layout, tmp_path):
    rows = layout(X)
    model = feed(clone(model), rows[:300], y[:300], 100)
    fastcls.save(model, tmp_path / "model")
    copies = fastcls.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    feed(model, rows[300:600], y[300:600], 100)
    for each in copies:
        assert_equal(feed(each, rows[300:600], y[300:600], 100)._state(), model._state())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [*MODELS, fastcls.SoftmaxClassifier()], ids=str)
def test_single_rows_do_not_undo_a_fit(model):
    model = clone(model).fit(X[:1000], y[:1000])
    before = model.score(X[TRAIN:], y[TRAIN:])
    if model.solver == "auto":
        model.set_params(solver="sgd", random_state=0)
    for stop in range(1001, 1040):
        model.partial_fit(X[stop - 1 : stop], y[stop - 1 : stop])
        assert model.score(X[TRAIN:], y[TRAIN:]) > before - 0.02


@pytest.mark.parametrize("name", ["softmax", "net"])
def test_a_model_of_version_5_opens_and_goes_on(name):
    """Those of cf7817f, fitted on the first 1,000 rows. They kept nothing about them."""
    folder = Path(__file__).parents[1] / "store" / "version-5"
    unpickled = pickle.loads((folder / f"{name}.pickle").read_bytes())
    for model in fastcls.load(folder / f"{name}.npz"), unpickled:
        assert_allclose(model.predict_proba(X[-3:]), np.load(folder / f"{name}.npy"), atol=1e-12)
        before = model.score(X[TRAIN:], y[TRAIN:])
        feed(model, X[1000:1020], y[1000:1020], 1)
        assert model.score(X[TRAIN:], y[TRAIN:]) > before - 0.02


def test_sparse_rows_learn_what_dense_ones_do_on_their_own_columns():
    wide = sparse.hstack([sparse.csr_array((len(X), 5000)), sparse.csr_array(X)], format="csr")
    model = feed(clone(SOFTMAX), wide[:40], y[:40], 4)
    assert len(model._stream.columns) <= 1 + 64
    model.partial_fit(wide[40:50].toarray(), y[40:50])
    model.partial_fit(wide[50:60], y[50:60])
    expected = feed(feed(clone(SOFTMAX), X[:40], y[:40], 4), X[40:60], y[40:60], 10)
    assert_allclose(model.coef_[:, 5000:], expected.coef_, atol=1e-9)
    assert not model.coef_[:, :5000].any()


def test_weights_count_across_batches_and_zero_is_no_row():
    model = clone(SOFTMAX)
    for label, weight in [(0, 1), (1, 4)] * 300:
        model.partial_fit([[0.0]], [label], classes=[0, 1], sample_weight=[weight])
    assert model.predict_proba([[0.0]])[0, 1] == pytest.approx(0.8, abs=0.02)
    before = copy.deepcopy(model._state())
    assert_equal(model.partial_fit([[5.0]], [0], sample_weight=[0])._state(), before)


@each_model
@pytest.mark.parametrize(
    ("rows", "labels", "classes", "cause"),
    [
        (X[:1, :9], [0], None, "X has 9 features"),
        (X[:1] * np.nan, [0], None, "NaN"),
        (X[:1], [0, 1], None, "1 rows, but y has 2"),
        (X[:1], [10], None, "label 10, which is not in classes"),
        (X[:1], ["0"], None, "all text or all numbers"),
        (X[:1], [0], [0, 1], "not the same"),
        (X[:1], [0], None, "interrupted"),
    ],
)
def test_a_bad_batch_or_an_interrupt_leaves_the_model_as_it_was(
    monkeypatch, model, rows, labels, classes, cause
):
    def interrupt(*arguments):
        run_epoch(*arguments)
        raise KeyboardInterrupt("interrupted")

    model = feed(clone(model), X[:100], y[:100], 50)
    before = copy.deepcopy(model._state())
    run_epoch = stream.run_epoch
    monkeypatch.setattr(stream, "run_epoch", interrupt)
    with pytest.raises((ValueError, KeyboardInterrupt), match=cause):
        model.partial_fit(rows, labels, classes=classes)
    assert_equal(model._state(), before)


@each_model
def test_what_a_first_call_needs(model):
    model = clone(model)
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="takes a dict"):
        model.set_params(class_weight="balanced").partial_fit(X, y, classes=range(10))
    assert not hasattr(model, "classes_")


def test_a_stream_that_diverges_says_so():
    model = clone(SOFTMAX).set_params(learning_rate=10.0, reg=1.0, batch_size=20)
    with pytest.raises(ValueError, match="diverged"):
        model.partial_fit(X, y, classes=range(10))


def test_only_minibatch_models_have_it():
    for model in (
        fastcls.SoftmaxClassifier(),
        fastcls.LogisticRegression(),
        fastcls.SoftmaxClassifierCV(solver="sgd"),
    ):
        assert not hasattr(model, "partial_fit")


def test_a_fit_starts_again():
    model = feed(clone(SOFTMAX), X[:100] * 50, y[:100], 50).fit(X[:300], y[:300])
    fresh = clone(SOFTMAX).fit(X[:300], y[:300])
    assert_array_equal(*(feed(each, X[:9], y[:9], 9).coef_ for each in (model, fresh)))


@pytest.fixture
def planes(rng):
    rows = rng.normal(size=(5000, 20))
    return rows, (rows @ rng.normal(size=(20, 3))).argmax(axis=1)


@each_model
@pytest.mark.parametrize("value", [-9999, 1e30])
@pytest.mark.parametrize("layout", [np.float32, sparse.csr_array])
def test_one_wild_row_does_not_undo_a_stream(model, planes, value, layout):
    rows, labels = planes
    model = feed(clone(model), layout(rows[:3000]), labels[:3000], 100, passes=3)
    before = model.score(rows[4000:], labels[4000:])
    for label in range(3):
        model.partial_fit(layout(np.full((1, 20), float(value))), [label])
        assert model.score(rows[4000:], labels[4000:]) > before - 0.03
        feed(model, layout(rows[:3000]), labels[:3000], 100)
    assert model.score(rows[4000:], labels[4000:]) > max(before - 0.01, 0.93)


@each_model
def test_a_lasting_change_of_unit_is_learned(model, planes):
    rows, labels = planes
    model = feed(clone(model), rows[:3000], labels[:3000], 100)
    rows = rows * np.repeat([1, 1000], 10)
    assert feed(model, rows[:4000], labels[:4000], 100, 3).score(rows[4000:], labels[4000:]) > 0.9


@each_model
@pytest.mark.parametrize("later", [1, np.float32(0.1)], ids=["a new flag", "a rounding"])
def test_a_column_that_begins_to_vary_does_not_undo_a_stream(model, planes, later):
    rows, labels = planes
    rows = np.column_stack([rows, np.where(np.arange(5000) < 3000, 0.1, later)])
    model = feed(clone(model), rows[:3000], labels[:3000], 100, passes=3)
    before = model.score(rows[4000:], labels[4000:])
    for size in 1, 50:
        feed(model, rows[3000 : 3000 + 2 * size], labels[3000 : 3000 + 2 * size], size)
        assert model.score(rows[4000:], labels[4000:]) > before - 0.05


def test_a_net_whose_parameters_change(planes):
    rows, labels = planes
    net = feed(fastcls.TwoLayerNetClassifier(solver="sgd", random_state=0), rows, labels, 200, 3)
    before = net.score(rows, labels)
    net.set_params(solver="adam").partial_fit(rows[:200], labels[:200])
    assert net.score(rows, labels) > before - 0.03
    with pytest.raises(ValueError, match="hidden_size is 7, but the net has 100 units"):
        net.set_params(hidden_size=7).partial_fit(rows, labels)
