"""The kernels of a small fit, against NumPy and the independent solvers."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcls import LinearSVMClassifier, SoftmaxClassifier
from fastcls._input.arrays import frozen
from fastcls._runtime.numba_private import NO_REFERENCE_COUNTS
from fastcls._training.full_batch.small import problem as arrays
from fastcls._training.full_batch.small.central_path import CentralPath
from fastcls._training.kernels import cholesky
from fastcls._training.kernels.bound import Classes, bound_of_plane
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.losses import SOFTMAX, LossParameters
from fastcls._training.kernels.small.gram import gram
from fastcls._training.kernels.small.rows import describe, find_wildness
from tests.training import optimum

pytestmark = pytest.mark.slow

HINGE = LossParameters(is_hinge=True, delta=0.7)
SIZES = [1, 2, 5, 15, 16, 17, 33, 100]


@numba.njit(**NO_REFERENCE_COUNTS)
def gram_and_solve(columns, factors, scratch, product, factored, x):
    gram(columns[:, 0:], factors, len(x), scratch, product)
    gram(columns[:, 0:], factors, len(x), scratch, factored)
    cholesky.factor(factored, len(x))
    cholesky.solve(factored, x)


def problem_of(X, y, weights, loss=HINGE):
    n_classes, width = y.max() + 1, X.shape[1]
    classes = Classes(np.zeros(n_classes), np.zeros((n_classes, width)), np.arange(n_classes))
    shares = weights / weights.sum()
    data = Examples(frozen(X), frozen(y), shares)
    problem = arrays.Problem(data, np.zeros(width), True, classes, loss)
    sizes = np.zeros(width)
    describe(data, True, problem.centre, classes, sizes)
    return problem, sizes


def solved(Z, factors, side):
    """The Gram matrix of the rows of Z, and the solution that its factor gives."""
    columns = np.zeros((len(Z) + 3, Z.shape[1]))
    columns[: len(Z)] = Z
    product, factored = (arrays.squares(1, len(Z))[0] for _ in range(2))
    x = side.copy()
    gram_and_solve(columns, factors, arrays.gram_scratch(), product, factored, x)
    return product[: len(Z), : len(Z)], x


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("length", [128, 400, 784])
def test_the_gram_matrix_and_its_factor_equal_numpys(rng, size, length):
    Z, factors, side = rng.normal(size=(size, length)), rng.random(length), rng.normal(size=size)
    product, x = solved(Z, factors, side)
    expected = (Z * factors) @ Z.T
    assert_allclose(np.triu(product), np.triu(expected), atol=1e-11)
    assert_allclose(x, np.linalg.solve(expected, side), atol=1e-11)


@pytest.mark.parametrize("size", [3, 20, 50])
def test_a_matrix_that_has_no_factor_still_gives_a_solution(rng, size):
    Z = rng.normal(size=(size, 64)) * 10.0 ** rng.integers(-5, 6, (size, 1))
    Z[1], Z[-1] = 0, Z[0]
    matrix = Z @ Z.T
    with pytest.raises(np.linalg.LinAlgError):
        np.linalg.cholesky(matrix)
    lengths = np.linalg.norm(Z, axis=1) + 1e-300
    side = matrix @ (rng.normal(size=size) / np.maximum(lengths, 1e-6))
    x = solved(Z, np.ones(64), side)[1]
    assert_allclose(matrix @ x / lengths, side / lengths, atol=1e-9)


def test_the_description_and_the_columns_equal_numpys(rng):
    X, y, weights = 9 + rng.normal(size=(37, 5)), np.arange(37) % 3, rng.random(37)
    problem, sizes = problem_of(X, y, weights)
    centre = np.average(X, 0, weights)
    assert_allclose(problem.centre, centre)
    assert_allclose(sizes, abs(centre) + np.average(abs(X - centre), 0, weights))
    assert_allclose(problem.classes.shares, np.bincount(y, weights) / weights.sum())
    means = [np.average(X - centre, 0, weights * (y == c)) for c in range(3)]
    assert_allclose(problem.classes.means, means)
    row_ids, signs = rng.integers(37, size=21), rng.choice([-1.0, 1.0], 21)
    expected = np.column_stack([X - centre, np.ones(37)])[row_ids].T * signs
    assert_allclose(arrays.columns_of(problem, row_ids, signs, 32)[:6, :21], expected)


def test_only_a_wild_cell_makes_a_row_wild(rng):
    X = np.column_stack([rng.normal(size=500), np.arange(500) == 3, rng.lognormal(size=500)])
    X[7, 0] = -1e6
    wildness = np.zeros(500)
    find_wildness(frozen(X), np.full(500, 1 / 500), X.mean(axis=0), wildness)
    assert_array_equal(np.flatnonzero(wildness), [7])
    offsets = np.delete(X[:, 0], 7) - X[0, 0]
    assert wildness[7] == pytest.approx((1e6 + X[0, 0]) * abs(offsets).sum() / (offsets @ offsets))


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_each_chosen_pair_is_listed_once_with_its_share(rng, n_classes):
    X, y = rng.normal(size=(45, 2)), np.arange(45) % n_classes
    problem, _ = problem_of(X, y, 1 + rng.random(45))
    is_chosen = rng.random((45, n_classes)) < 0.6
    _, row_ids, wrong, signs, shares = CentralPath(problem, is_chosen).pairs
    table = np.zeros(is_chosen.shape)
    np.add.at(table, (row_ids, wrong), shares)
    is_pair = is_chosen & (y[:, None] != np.arange(n_classes))
    assert_array_equal(table, is_pair * problem.data.weights[:, None])
    assert_array_equal(signs, np.sign(wrong - y[row_ids]))


def plain_bound(offset, gradient, loss, shares, means, reg):
    """As docs/solvers.md derives it."""
    rates = gradient[:, -1] / shares
    factors = np.maximum(rates[:, None] - rates, 0) * shares / shares.sum()
    flows = shares[:, None] * factors
    coef_gradient = gradient[:, :-1] + (flows.T - np.diag(flows.sum(axis=1))) @ means
    offset += loss.delta * flows.sum()
    kappa = factors.max() if loss.is_hinge else factors.sum(axis=1).max()
    quadratic = np.sum(coef_gradient**2) / (4 * reg)
    scale = min(1 / (1 + kappa), offset / (2 * quadratic))
    return scale * offset - scale**2 * quadratic


@pytest.mark.parametrize("loss", [HINGE, SOFTMAX])
@pytest.mark.parametrize("n_classes", [2, 3, 26])
@pytest.mark.parametrize("steepness", [1e-6, 1e-2, 1])
def test_the_bound_equals_its_formula(rng, loss, n_classes, steepness):
    gradient = steepness * rng.normal(size=(n_classes, 6))
    gradient -= gradient.mean(axis=0)
    shares, means = 0.9 * rng.dirichlet(np.ones(n_classes)), rng.normal(size=(n_classes, 5))
    outputs = gradient[1:] if n_classes == 2 else gradient
    found = bound_of_plane(0.5, outputs, loss, Classes(shares, means, np.arange(n_classes)), 0.01)
    assert found == pytest.approx(plain_bound(0.5, gradient, loss, shares, means, 0.01), 1e-12)


@pytest.mark.parametrize("name", ["svm", "softmax"])
@pytest.mark.parametrize(
    "shape", [(7, 1, 2), (33, 4, 3), (129, 13, 2), (401, 16, 2), (97, 17, 5), (65, 45, 2)]
)
def test_a_loop_ends_at_the_independent_optimum(rng, debug_log, name, shape):
    n_rows, width, n_classes = shape
    y = np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, width)) + 0.3 * y[:, None]
    model = (LinearSVMClassifier if name == "svm" else SoftmaxClassifier)(0.01, tol=1e-9).fit(X, y)
    assert all(line.startswith("shortcut") for line in debug_log())
    assert optimum.excess(name, model, X, y, 0.01) <= model.optimality_gap_ <= 1e-9
    value = optimum.objective(name, optimum.weights_of(model), X, y, 0.01)
    assert model.loss_curve_[-1] == pytest.approx(value, 1e-12)
