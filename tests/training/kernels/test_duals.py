"""The SVM's two kernels, each beside its twin in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.sparse import csr_array

from fastcls._input.checks import as_matrix
from fastcls._training.full_batch.svm.visits import Layout
from fastcls._training.kernels.ascent import CURSOR, Iterate, Problem, ascend
from fastcls._training.kernels.duals import Duals
from fastcls._training.linear_sums import full_pass
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer

pytestmark = pytest.mark.slow

SIZES = [(1, 1, 2), (67, 15, 2), (65, 16, 3), (130, 49, 7), (40, 21, 59)]
TYPES = [("u1", "f4", 1e-4), ("f8", "f8", 1e-8), ("sparse", "f8", 1e-8)]
DELTA, THRESHOLD = 0.7, 0.3


class Case:
    def __init__(self, rng, size, stored, dtype):
        n, d, c = size
        X, self.y = rng.uniform(0, 255, (n, d)), rng.integers(c, size=n)
        self.centre = np.full(d, 128.0)
        if stored == "sparse":
            X *= rng.random((n, d)) < 0.3
            self.centre[1::3] = self.centre[2::3] = 0
            rows = as_matrix(csr_array(X), "X")
        else:
            rows = X = X.astype(stored)
        self.shard = Shard(rows, self.y, rng.uniform(0.5, 2, n), 1, skips_zeros=True)
        self.standardizer = make_standardizer(self.shard.summary, self.centre, 2**-8, True, dtype)
        self.Z = np.column_stack([(X - self.centre) / 256, np.ones(n)])
        self.is_wrong = self.y[:, None] != np.arange(c)
        self.weights = rng.normal(size=(1 if c == 2 else c, d + 1))
        alphas = np.clip(rng.normal(0.5, 1, (n, c)), 0, 1) * self.is_wrong
        active = ((self.y[:, None] + 1 + np.arange(c)) % c).astype(np.int16)
        self.duals = Duals(alphas, active, np.full(n, c - 1, np.int16))

    def margins(self, weights):
        scores = self.Z @ (np.vstack([0 * weights, weights]) if len(weights) == 1 else weights).T
        return (scores - scores[~self.is_wrong][:, None] + DELTA) * self.is_wrong

    def gradient(self, alphas):
        table = alphas - ~self.is_wrong * alphas.sum(axis=1, keepdims=True)
        return (table.T * self.shard.data.weights)[-len(self.weights) :] @ self.Z


@pytest.mark.parametrize(("stored", "dtype", "tolerance"), TYPES)
@pytest.mark.parametrize("size", SIZES)
def test_a_full_pass_sums_and_sorts_the_pairs(rng, size, stored, dtype, tolerance):
    case = Case(rng, size, stored, dtype)
    loss, alpha, *gradient = full_pass(
        case.shard, case.standardizer, case.duals, DELTA, THRESHOLD, case.weights
    )
    alphas, margins = case.duals.alphas, case.margins(case.weights)
    assert_allclose(loss, case.shard.data.weights @ np.maximum(margins, 0).sum(axis=1), tolerance)
    assert_allclose(alpha, case.shard.data.weights @ alphas.sum(axis=1), tolerance)
    assert_allclose(gradient, case.gradient(alphas).ravel(), 0, tolerance)
    is_settled = ((alphas == 0) & (margins < -THRESHOLD)) | ((alphas == 1) & (margins > THRESHOLD))
    for row, is_active in enumerate(case.is_wrong & ~is_settled):
        listed = case.duals.active[row, : case.duals.n_active[row]]
        assert_array_equal(listed, np.flatnonzero(is_active))


def best_changes(alphas, targets, shares_own_class):
    def changes(shared):
        return np.clip(targets - shared, 0, 1) - alphas

    return changes(brentq(lambda s: changes(s).sum() - s, -99, 99) if shares_own_class else 0)


def epoch(case, weights, alphas, order):
    """Give each row in turn the alphas at which each margin is 0, or pushes against a limit."""
    for row in order:
        stiffness = case.shard.data.weights[row] * case.Z[row] @ case.Z[row]
        targets = alphas[row] + case.margins(weights)[row] / stiffness
        changes, wrong = np.zeros(alphas.shape), case.is_wrong[row]
        changes[row, wrong] = best_changes(alphas[row, wrong], targets[wrong], len(weights) > 1)
        weights, alphas = weights - case.gradient(changes), alphas + changes
    return weights, alphas


@pytest.mark.parametrize(("stored", "dtype", "tolerance"), TYPES)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("stint", [50, 10**9])
def test_an_epoch_of_ascent_however_often_it_pauses(rng, size, stored, dtype, tolerance, stint):
    case = Case(rng, size, stored, dtype)
    anchor_part, anchor_share = rng.normal(size=case.weights.shape), rng.random((1, size[1] + 1))
    layout = Layout(anchor_part.shape, case.shard.summary.is_sparse, dtype)
    arrays = (
        case.weights,
        anchor_part,
        0 * anchor_part,
        np.broadcast_to(anchor_share, anchor_part.shape),
    )
    iterate, alphas = Iterate(*map(layout.pack, arrays)), case.duals.alphas.copy()
    problem = Problem(
        case.shard.data, case.standardizer, DELTA, case.duals, layout.scratch(case.standardizer), 0
    )
    order, cursors = np.arange(size[0]), np.zeros(1, CURSOR)
    cursors["n_rows"], cursors["threshold"], pause = len(order), np.inf, stint
    while not ascend(problem, iterate, order, np.arange(0), cursors, 1, pause):
        pause += stint

    assert_array_equal(np.sort(order), np.arange(size[0]))
    anchored = case.weights + anchor_share * case.weights - anchor_part
    weights, alphas = epoch(case, anchored, alphas, order)
    assert_allclose(case.duals.alphas, alphas, 0, tolerance)
    assert_allclose(layout.unpack(iterate.weights), weights, 0, tolerance)
    assert_allclose(iterate.average, iterate.weights)


def test_a_sparse_row_with_few_active_pairs_takes_them_one_by_one():
    """Against the dense row, which the test above holds to the formula."""
    results = []
    for is_sparse in False, True:
        case = Case(np.random.default_rng(0), (40, 21, 59), "sparse", "f8")
        case.duals.n_active[:] = 2
        rows = case.shard.rows if is_sparse else case.shard.rows.matrix.toarray()
        data = Shard(rows, case.y, case.shard.data.weights, 1).data
        layout = Layout(case.weights.shape, is_sparse, "f8")
        iterate = Iterate(*(layout.pack(case.weights * k) for k in (1, 0, 0, 0)))
        problem = Problem(
            data, case.standardizer, DELTA, case.duals, layout.scratch(case.standardizer), 0
        )
        cursors = np.zeros(1, CURSOR)
        cursors["n_rows"], cursors["threshold"] = 40, np.inf
        assert ascend(problem, iterate, np.arange(40), np.arange(0), cursors, 1, 10**9)
        results.append(layout.unpack(iterate.weights))
    assert abs(results[0] - case.weights).max() > 0.1
    assert_allclose(*results, 0, 1e-12)
