"""Estimates of the inverse Hessian, which L-BFGS starts from at each step."""

import numpy as np
from numpy import ndarray
from scipy import linalg

from fastcls._solvers.objective import Objective
from fastcls._solvers.whitening import Whitening

_MOST_NEWTON_WEIGHTS = 1500


class Covariance:
    """Takes the Hessian for curvature × covariance + penalty, and learns that one number."""

    is_exact = False

    def __init__(self, whitening: Whitening, reg: float) -> None:
        self.whitening, self.reg, self.curvature, self.factor = whitening, reg, 1.0, 1.0

    def __call__(self, gradient: ndarray) -> ndarray:
        return self.factor * self.whitening.solve(gradient, self.curvature, self.reg)

    def renew(self, weights: ndarray, gradient: ndarray, smoothing: float, force: bool) -> bool:
        return False

    def learn(self, step: ndarray, change: ndarray) -> None:
        solved = self.whitening.solve(change, self.curvature, self.reg)
        ratio = np.vdot(change, solved) / np.vdot(step, change)
        self.curvature = float(np.clip(self.curvature * ratio, 1e-12, 1e6))


class Newton:
    """The Hessian itself, renewed as often as its cost allows: at every step for a small table."""

    is_exact = True

    def __init__(self, objective: Objective, whitening: Whitening, reg: float) -> None:
        self.objective, self.basis = objective, linalg.block_diag(whitening.basis, 1)
        self.variances = np.tile(np.append(whitening.variances, 1), objective.shape[0])
        self.penalties = np.tile(np.append(2 * reg * whitening.penalties, 0), objective.shape[0])
        n, size, n_classes = objective.n_rows, len(self.variances), objective.shape[0]
        cost = n_classes**2 * (10 + n / 500) + size**2 * (size + n / 4) / 60_000  # in µs, roughly
        self.period = self.age = 1 + int(cost / (1000 + n * size / 2500))

    def __call__(self, gradient: ndarray) -> ndarray:
        solved = linalg.cho_solve(self.factor, (gradient @ self.basis).ravel(), check_finite=False)
        return solved.reshape(len(gradient), -1) @ self.basis.T

    def renew(self, weights: ndarray, gradient: ndarray, smoothing: float, force: bool) -> bool:
        self.age += 1
        if self.age < self.period and not force:
            return False
        hessian = self.objective.hessian(weights, smoothing, self.basis).reshape(len(self.penalties), -1)
        # Damping bounds the step where the loss is flat, and fades with the gradient.
        damping = DAMP * np.sqrt(np.sum((gradient @ self.basis).ravel() ** 2 / np.maximum(self.variances, 1e-3)))
        diagonal = self.penalties + damping * self.variances + 1e-12 * hessian.diagonal().max()
        hessian[np.diag_indices_from(hessian)] += diagonal + 1e-300
        self.factor, self.age = linalg.cho_factor(hessian.T, overwrite_a=True, check_finite=False), 0
        return True

    def learn(self, step: ndarray, change: ndarray) -> None:
        pass

DAMP=0.1
Preconditioner = Covariance | Newton


def choose(objective: Objective, whitening: Whitening, reg: float) -> Preconditioner:
    size = objective.shape[0] * (len(whitening.variances) + 1)
    if whitening.is_complete and size <= _MOST_NEWTON_WEIGHTS:
        return Newton(objective, whitening, reg)
    return Covariance(whitening, reg)
