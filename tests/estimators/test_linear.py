import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import fastcls
from fastcls import LinearSVMClassifier, SoftmaxClassifier, reference
from tests.training.optimum import weights_of

MODELS = [LinearSVMClassifier, SoftmaxClassifier]
IRIS, DIGITS = datasets.load_iris(return_X_y=True), datasets.load_digits(return_X_y=True)


def objective(model, X, y, reg):
    loss = reference.softmax_loss if hasattr(model, "predict_proba") else reference.hinge_loss
    return loss(weights_of(model), X, y, reg, intercept=True)[0]


def problem(n, d, c):
    return datasets.make_classification(n, d, n_informative=8, n_classes=c, random_state=0)


@pytest.mark.parametrize("shape", [(300, 12, 3), (40, 500, 3), (1500, 60, 20), (600, 1100, 3)])
def test_softmax_reaches_the_optimum_despite_an_offset(shape):
    X, y = problem(*shape)
    best = LogisticRegression(solver="newton-cg", tol=1e-9).fit(X, y)
    model, reg = SoftmaxClassifier().fit(X + 1e4, y), 0.5 / len(X)
    assert objective(model, X + 1e4, y, reg) == pytest.approx(objective(best, X, y, reg), 2e-3)
    assert model.loss_curve_[-1] == pytest.approx(objective(model, X + 1e4, y, reg), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(300, 12, 2), (40, 500, 2), (900, 450, 2), (600, 1100, 2)])
def test_a_binary_svm_reaches_the_optimum_of_libsvm(shape):
    (X, y), reg = problem(*shape), 1e-2
    best = SVC(kernel="linear", C=1 / (reg * len(X)), tol=1e-7).fit(X, y)
    w, b = best.coef_[0], best.intercept_[0]
    least = np.maximum(0, 1 - (2 * y - 1) * (X @ w + b)).mean() + reg * w @ w / 2
    assert objective(LinearSVMClassifier(reg).fit(X, y), X, y, reg) == pytest.approx(least, 2e-3)


def test_a_multiclass_svm_reaches_the_optimum_of_its_quadratic_programme():
    X, y = IRIS[0][::5] * [1, 100, 0.1, 1], IRIS[1][::5]
    wrong = y[:, None] != np.arange(3)

    def slack(v):  # 15 weights, then a slack for each wrong class
        scores = X @ v[:12].reshape(4, 3) + v[12:15]
        return v[15:] - (scores - scores[~wrong][:, None] + 1)[wrong]

    least = minimize(
        lambda v: v[15:].sum() / 30 + 0.01 * v[:12] @ v[:12],
        np.ones(75),
        bounds=[(None, None)] * 15 + [(0, None)] * 60,
        constraints={"type": "ineq", "fun": slack},
        options={"maxiter": 1000, "ftol": 1e-10},
    ).fun
    assert objective(LinearSVMClassifier(0.01).fit(X, y), X, y, 0.01) == pytest.approx(least, 2e-3)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_ordinary_tables_need_no_scaling_and_raise_no_warning(kind, name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert kind().fit(X, y).score(X, y) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_an_offset_is_harmless(kind, solver):
    X, y = 10_000 + np.arange(6)[:, None], [0, 0, 0, 1, 1, 1]
    assert kind(solver=solver).fit(X, y).score(X, y) == 1


def test_a_small_difference_of_large_features_is_found(rng):
    start, duration = rng.uniform(0, 1e8, 40_000), rng.normal(size=40_000)
    X = np.column_stack([start, start + duration, rng.normal(size=(40_000, 60))])
    assert SoftmaxClassifier().fit(X, duration > 0).score(X, duration > 0) > 0.99


def test_log_probabilities_stay_finite_far_from_the_data():
    assert np.isfinite(SoftmaxClassifier().fit(*IRIS).predict_log_proba(1e6 * IRIS[0])).all()


@pytest.mark.parametrize("kind", MODELS)
def test_class_weights_sample_weights_and_copies_give_one_model(kind):
    (X, y), counts = IRIS, np.where(IRIS[1] == 0, 5, 1)
    copied = kind().fit(X.repeat(counts, 0), y.repeat(counts))
    for model in (kind(class_weight={0: 5}).fit(X, y), kind().fit(X, y, counts)):
        assert_allclose(model.decision_function(X), copied.decision_function(X), atol=1e-6)


@pytest.mark.parametrize("kind", MODELS)
def test_a_warm_sweep_reaches_the_cold_fits(kind):
    (X, y), warm = datasets.load_wine(return_X_y=True), kind(warm_start=True)
    for reg in [10, 0.1, 1e-3, 1e-5, 1e-7, 1]:
        cold = objective(kind(reg).fit(X, y), X, y, reg)
        assert objective(warm.set_params(reg=reg).fit(X, y), X, y, reg) == pytest.approx(cold, 2e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_sgd_needs_no_rate_and_names_a_bad_one(kind):
    assert kind(1e-2, solver="sgd", random_state=0).fit(*DIGITS).score(*DIGITS) > 0.98
    with pytest.raises(ValueError, match="learning_rate = 10"):
        kind(solver="sgd", learning_rate=10, random_state=0).fit(16 * DIGITS[0], DIGITS[1])


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
def test_threads_change_no_bit_and_x_is_not_widened(rng, kind, methods):
    X = rng.integers(0, 256, (150_000, 100), np.uint8)
    y = (X[:, :9] + rng.normal(size=(len(X), 9)) * 100).argmax(axis=1)
    methods.buy_at_once("class_hessians")  # the softmax's dearest sums, which it would not need
    one = kind(n_jobs=1).fit(X, y)
    tracemalloc.start()
    two = kind(n_jobs=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(one.coef_, two.coef_)
    assert methods.used & {"class blocks", "coordinate ascent"}
    assert peak < 3 * X.nbytes


@pytest.mark.slow
def test_easy_stages_towards_a_tiny_reg_take_few_steps(rng):
    X = rng.integers(0, 256, (8000, 100), np.uint8)
    y = (X[:, :9] + rng.normal(size=(len(X), 9)) * 100).argmax(axis=1)
    assert SoftmaxClassifier(1e-6).fit(X, y).n_iter_ < 30


@pytest.mark.slow
def test_many_classes_need_no_table_of_all_scores(rng, methods):
    methods.buy_at_once("class_hessians")
    y = np.arange(30_000) % 300
    X = rng.normal(size=(300, 4))[y] + rng.normal(size=(len(y), 4))
    model = SoftmaxClassifier(tol=0.1, n_jobs=2).fit(X[:600], y[:600])  # to compile
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "class blocks" in methods.used
    assert peak < 8 * len(y) * 300


@pytest.mark.parametrize("kind", MODELS)
def test_running_out_of_iterations_names_the_remedy(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        kind(max_iter=2).fit(*IRIS)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SoftmaxClassifier(1, C=1), IRIS[1], "reg or C"),
        (LinearSVMClassifier(-1), IRIS[1], "reg"),
        (LinearSVMClassifier(delta=-1), IRIS[1], "delta"),
        (SoftmaxClassifier(), 0 * IRIS[1], "1 class"),
        (fastcls.SoftmaxClassifierCV([1, -1]), IRIS[1], "regs"),
    ],
)
def test_bad_input_names_its_cause(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(IRIS[0], y)


@pytest.mark.slow
def test_many_classes_converge_in_few_steps_in_float32(rng, methods, debug_log):
    """With the covariance alone, these take over 100."""
    y = np.arange(6000) % 150
    means = rng.normal(0, 1, (15, 256))[np.arange(150) % 15] + rng.normal(0.7, 0.25, (150, 256))
    X = (rng.normal(size=(6000, 256)) + means[y]) / np.sqrt(np.arange(1, 257))
    X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    model = fastcls.SoftmaxClassifier(C=100, tol=1e-4).fit(X, y)
    assert model.optimality_gap_ <= 1e-3
    assert model.n_iter_ < 60
    assert "class means" in methods.used
    assert debug_log()[0].endswith("in float32")
    assert not any("→ float64" in line for line in debug_log())
