"""The two objectives' optima, by solvers that share nothing with fastcls's.

Each returns weights of (features + 1, classes), so its objective is never below the true optimum.
"""

import clarabel
import numpy as np
from scipy import optimize, sparse, special

from fastcls import reference


def objective(name, W, X, y, reg):
    loss = reference.hinge_loss if name == "svm" else reference.softmax_loss
    return loss(W, X, y, reg, intercept=True)[0]


def weights_of(model):
    """(features + 1, classes). Two classes each get half of the one row that they share."""
    W = np.vstack([model.coef_.T, model.intercept_])
    return np.hstack([-W, W]) / 2 if W.shape[1] == 1 else W


def excesses(name, models, X, y, reg):
    """For each, (objective − optimum) / objective, or less."""
    least = objective(name, svm(X, y, reg) if name == "svm" else softmax(X, y, reg), X, y, reg)
    return [1 - least / objective(name, weights_of(model), X, y, reg) for model in models]


def excess(name, model, X, y, reg):
    return excesses(name, [model], X, y, reg)[0]


def _standardised(X):
    """The rows with a bias, and the matrix that takes their weights to the raw features'."""
    X = np.asarray(X, float)
    centre = np.median(X, axis=0)
    spread = np.quantile(abs(X - centre), 0.9, axis=0)
    spread = np.where(spread > 0, spread, 1)
    to_raw = np.diag(np.append(1 / spread, 1))
    to_raw[-1, :-1] = -centre / spread
    return np.column_stack([(X - centre) / spread, np.ones(len(X))]), to_raw


def svm(X, y, reg):
    """As a quadratic programme with a slack for each wrong class, for Clarabel."""
    (Z, to_raw), n_classes = _standardised(X), y.max() + 1
    rows, wrong = np.nonzero(y[:, None] != np.arange(n_classes))
    signs = np.eye(n_classes)[wrong] - np.eye(n_classes)[y[rows]]
    margins = sparse.hstack(
        [sparse.diags(Z[rows, j]) @ sparse.csr_array(signs) for j in range(Z.shape[1])]
    )
    slack = -sparse.eye(len(rows))
    constraints = sparse.bmat([[margins, slack], [None, slack]], "csc")
    limits = np.repeat([-1.0, 0.0], len(rows))
    penalties = np.repeat(np.append(2 * reg * to_raw.diagonal()[:-1] ** 2, 0), n_classes)
    quadratic = sparse.diags(np.append(penalties, np.zeros(len(rows))), format="csc")
    linear = np.append(0 * penalties, np.full(len(rows), 1 / len(X)))
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_feas = False, 1e-16, 1e-12
    cones = [clarabel.NonnegativeConeT(len(limits))]
    found = clarabel.DefaultSolver(quadratic, linear, constraints, limits, cones, settings).solve()
    W = to_raw @ np.reshape(found.x[: len(penalties)], (-1, n_classes))
    return min(W, W * (1 + 1e-6), key=lambda W: objective("svm", W, X, y, reg))


def softmax(X, y, reg):
    """By Newton's method, each step to the least point on its line."""
    (Z, to_raw), n_classes = _standardised(X), y.max() + 1
    penalties = np.append(2 * reg * to_raw.diagonal()[:-1] ** 2, 0)
    W = np.zeros((Z.shape[1], n_classes))

    def gradient(W):
        return reference.softmax_loss(W, Z, y)[1] + penalties[:, None] * W

    def slope(length, W, step):
        return np.vdot(gradient(W + length * step), step)

    for _ in range(100):
        p = special.softmax(Z @ W, axis=1)
        couplings = -p[:, :, None] * p[:, None] * (1 - np.eye(n_classes))
        couplings -= couplings.sum(axis=2)[:, :, None] * np.eye(n_classes)
        hessian = np.einsum("ni,nab,nj->iajb", Z, couplings, Z, optimize=True) / len(X)
        hessian = hessian.reshape(W.size, -1) + np.diag(np.repeat(penalties, n_classes))
        scale = (hessian.diagonal() + 1e-300) ** -0.5
        balanced = hessian * scale * scale[:, None] + 1e-13 * np.eye(W.size)
        step = -(scale * np.linalg.solve(balanced, scale * gradient(W).ravel())).reshape(W.shape)
        if slope(0, W, step) >= 0 or np.sum(gradient(W) ** 2) < 1e-14 * reg:
            break
        length = 2 if slope(2, W, step) < 0 else optimize.brentq(slope, 0, 2, (W, step), disp=False)
        W += length * step
    return to_raw @ W
