"""Columns that are large, far from 0 or nearly equal: a fit reaches the optimum, and its gap holds.

Each table has a *twin* with the same optimum, whose columns are centred and turned apart.
"""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastcls
from fastcls import LinearSVMClassifier, SoftmaxClassifier, distributed
from fastcls._input import maps
from tests.training import optimum

pytestmark = pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs a long double")

MODELS = {"svm": LinearSVMClassifier, "softmax": SoftmaxClassifier}
REG = 1e-3
TWINS_ROUNDING = 1e-11  # of its objective, since its columns are rounded to float64


def true_objective(name, model, X, y, reg=REG):
    """Of the weights that the user gets, on the user's columns, in long double."""
    W = optimum.weights_of(model).astype(np.longdouble)
    scores = X.astype(np.longdouble) @ W[:-1] + W[-1]
    margins = scores - scores[np.arange(len(y)), y, None]
    if name == "svm":
        losses = np.maximum(margins + 1, 0).sum(axis=1) - 1
    else:
        losses = np.logaddexp.reduce(margins, axis=1)
    return float(losses.mean() + reg * np.sum(W[:-1] ** 2))


def twin(X, has_pair):
    """Centred, and with the last two columns turned by 45° if they are a pair."""
    cells = X.astype(np.longdouble)
    if has_pair:
        first, second = cells[:, -2:].T.copy()
        cells[:, -2:] = np.column_stack([second + first, second - first])
        cells[:, -2:] /= np.sqrt(np.longdouble(2))
    return (cells - cells.mean(axis=0)).astype(float)


def least_objective(name, Z, y, reg=REG):
    """By a solver that shares nothing with ours or, if that would be slow, by a tight fit."""
    if Z.shape[1] < 50:
        W = getattr(optimum, name)(Z, y, reg)
    else:
        W = optimum.weights_of(MODELS[name](reg, tol=1e-5, random_state=0).fit(Z, y))
    return optimum.objective(name, W, Z, y, reg)


def assert_optimal(name, model, X, y, has_pair=True):
    reg = getattr(model, "best_params_", {"reg": REG})["reg"]
    least = least_objective(name, twin(X, has_pair), y, reg)
    excess = 1 - least / true_objective(name, model, X, y, reg)
    assert excess - TWINS_ROUNDING <= model.optimality_gap_ <= model.tol


def events(rng, unit=1.0, width=3, n_classes=2, n_rows=600):
    """A category, a start and an end, within a year of Unix time. The duration gives the class."""
    start = np.round(1.7e9 + 3e7 * rng.random(n_rows), 3)
    duration = rng.exponential(1, n_rows)
    y = np.digitize(duration + 0.3 * rng.normal(size=n_rows), [0.5, 1.5][: n_classes - 1])
    category = np.eye(width)[rng.integers(width, size=n_rows)]
    return np.column_stack([category, start * unit, (start + duration) * unit]), y


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("unit", "n_classes"), [(1, 2), (1, 3), (1e3, 2), (1e9, 3)])
def test_a_start_and_an_end_time(rng, name, form, unit, n_classes):
    X, y = events(rng, unit, n_classes=n_classes)
    assert_optimal(name, MODELS[name](REG, random_state=0).fit(form(X), y), X, y)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [200, 3500])
def test_times_among_many_columns(rng, name, form, width):
    X, y = events(rng, width=width, n_rows=2000)
    assert_optimal(name, MODELS[name](REG, random_state=0).fit(form(X), y), X, y)


@pytest.mark.parametrize("name", MODELS)
def test_a_price_before_and_after(rng, name):
    before = np.round(rng.lognormal(13, 0.5, 500), 2)
    change = np.round(rng.normal(0, 2, 500), 2)
    y = (change + rng.normal(size=500) > 0).astype(int)
    X = np.column_stack([rng.normal(size=500), before, before + change])
    assert_optimal(name, MODELS[name](REG, random_state=0).fit(X, y), X, y)


@pytest.mark.parametrize("name", MODELS)
def test_times_on_dask(rng, name):
    X, y = events(rng)
    model = getattr(distributed, MODELS[name].__name__)(REG).fit(da.from_array(X, 250), y)
    assert_optimal(name, model, X, y)


@pytest.mark.parametrize("name", MODELS)
def test_times_in_a_map(rng, name, tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "CHUNK", 1000)
    X, y = events(rng)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert maps.is_large_map(mapped)
    assert_optimal(name, MODELS[name](REG, random_state=0).fit(mapped, y), X, y)


@pytest.mark.filterwarnings("ignore:The best reg")
@pytest.mark.parametrize("name", MODELS)
def test_times_on_a_path_of_regs_and_from_a_warm_start(rng, name):
    X, y = events(rng)
    chosen = getattr(fastcls, f"{MODELS[name].__name__}CV")([1, 0.1, REG], random_state=0)
    assert_optimal(name, chosen.fit(X, y), X, y)
    warm = MODELS[name](0.1, warm_start=True, random_state=0).fit(X, y)
    assert_optimal(name, warm.set_params(reg=REG).fit(X, y), X, y)


def test_times_without_a_penalty(rng):
    X, y = events(rng)
    model = SoftmaxClassifier(0).fit(X, y)
    least = least_objective("softmax", twin(X, has_pair=True), y, reg=1e-12)
    assert true_objective("softmax", model, X, y, reg=0) <= least * (1 + model.tol)


def blobs(rng, n_classes=3):
    y = np.arange(240) % n_classes
    return rng.normal(size=(240, 4)) + rng.normal(size=(n_classes, 4))[y], y


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("constant", [1.7e15, 1e16, 1e100])
def test_a_large_constant_column_changes_nothing(rng, name, form, constant):
    Z, y = blobs(rng)
    X = np.column_stack([Z, np.full(len(Z), constant)])
    model = MODELS[name](REG, random_state=0).fit(form(X), y)
    assert not model.coef_[:, -1].any()
    excess = 1 - least_objective(name, Z, y) / true_objective(name, model, X, y)
    assert excess <= model.optimality_gap_ <= model.tol


def test_sgd_on_sparse_rows_with_a_large_constant_column(rng):
    Z, y = blobs(rng)
    X = sparse.csr_array(np.column_stack([Z, np.full(len(Z), 1.7e15)]))
    model = SoftmaxClassifier(REG, solver="sgd", random_state=0).fit(X, y)
    assert true_objective("softmax", model, X.toarray(), y) < 1.1 * least_objective("softmax", Z, y)


@given(
    name=st.sampled_from(list(MODELS)),
    seed=st.integers(0, 2**16),
    n_classes=st.integers(2, 4),
    offsets=st.lists(st.sampled_from([0, 1e4, -1e8, 1.7e12, 1e15]), min_size=4, max_size=4),
    pair_spread=st.sampled_from([0, 1e3, 1e7, 1e11]),
    tol=st.sampled_from([1e-3, 1e-7]),
    is_sparse=st.booleans(),
)
def test_the_gap_bounds_the_returned_weights(
    name, seed, n_classes, offsets, pair_spread, tol, is_sparse
):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, n_classes)
    X += offsets
    X[:, -2:] += pair_spread * rng.normal(size=(len(X), 1))
    model = MODELS[name](REG, tol=tol, random_state=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(sparse.csr_array(X) if is_sparse else X, y)
    least = least_objective(name, twin(X, has_pair=pair_spread > 0), y)
    assert 1 - least / true_objective(name, model, X, y) - TWINS_ROUNDING <= model.optimality_gap_
    assert bool(caught) == (model.optimality_gap_ > tol)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("max_iter", [1, 2, 3, 5])
def test_the_gap_of_an_unfinished_fit_on_times_is_a_bound(rng, name, max_iter):
    X, y = events(rng, n_classes=3)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = MODELS[name](REG, max_iter=max_iter, tol=1e-12, random_state=0).fit(X, y)
    least = least_objective(name, twin(X, has_pair=True), y)
    assert 1 - least / true_objective(name, model, X, y) - TWINS_ROUNDING <= model.optimality_gap_


def test_weights_that_float64_cannot_hold_draw_a_warning_that_names_the_column(rng):
    X, y = blobs(rng)
    frame = pd.DataFrame(X + np.array([0, 0, 1e15, 0]), columns=["a", "b", "serial", "d"])
    with pytest.warns(ConvergenceWarning, match="Column 'serial' is too large"):
        SoftmaxClassifier(REG, tol=1e-9).fit(frame, y)


@pytest.mark.parametrize(
    "model",
    [SoftmaxClassifier(REG), LinearSVMClassifier(), fastcls.TwoLayerNetClassifier(random_state=0)],
    ids=["softmax", "svm", "net"],
)
def test_a_class_of_the_least_weight_above_zero(rng, model):
    X, y = blobs(rng)
    expected = model.fit(X, y, sample_weight=y > 0).predict(X[y > 0])
    model.fit(X, y, sample_weight=np.where(y == 0, 5e-324, 1))
    assert np.isfinite(model.loss_curve_).all()
    assert np.mean(model.predict(X[y > 0]) == expected) > 0.9


def test_a_class_too_light_to_balance_is_named(rng):
    X, y = blobs(rng)
    with pytest.raises(ValueError, match="class 0 has under 1e-150"):
        SoftmaxClassifier(class_weight="balanced").fit(X, y, np.where(y == 0, 5e-324, 1))


@pytest.mark.parametrize("name", MODELS)
def test_the_largest_regs_give_zero_weights_or_are_refused(rng, name):
    X, y = blobs(rng)
    model = MODELS[name](1e305, random_state=0).fit(X, y)
    assert abs(model.coef_).max() < 1e-300
    assert model.optimality_gap_ <= model.tol
    before = model.coef_.copy()
    with pytest.raises(ValueError, match=r"reg = 1\.7e\+308 is beyond the limit"):
        model.set_params(reg=1.7e308).fit(X, y)
    assert np.array_equal(model.coef_, before)
