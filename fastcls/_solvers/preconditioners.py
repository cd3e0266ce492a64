"""Estimates of the inverse Hessian, from which L-BFGS starts each step: the best that is cheap."""

from typing import Any

import numpy as np
from numpy import ndarray
from scipy import linalg

from fastcls._solvers.lbfgs import Point
from fastcls._solvers.objective import Objective
from fastcls._solvers.whitening import Whitening

_MOST_NEWTON_WEIGHTS = 800
_MOST_BLOCK_ENTRIES = 2**23


class Covariance:
    """Takes the Hessian for curvature × covariance + penalty, and learns that one number."""

    is_exact = False

    def __init__(self, objective: Objective, whitening: Whitening) -> None:
        self.objective, self.whitening = objective, whitening
        self.reg, self.smoothing, self.curvature = 0.0, 0.0, 1.0
        self.age, self.period = 0, np.inf  # steps since the last renewal, and between two

    def __call__(self, gradient: ndarray) -> ndarray:
        return self.whitening.solve(gradient, self.curvature, self.reg)

    def aim(self, reg: float, smoothing: float) -> None:
        """Turn to the next stage's problem."""
        self.reg, self.smoothing = reg, smoothing

    def renew(self, point: Point) -> None:
        self.age = 0

    def learn(self, step: ndarray, change: ndarray) -> None:
        """Fit the scale to the gradient's change over a step."""
        self.curvature = float(np.clip(self.curvature * self._excess(step, change), 1e-12, 1e6))

    def _excess(self, step: ndarray, change: ndarray) -> float:
        return float(np.vdot(change, self(change)) / np.vdot(step, change))


class ClassBlocks(Covariance):
    """Each class's own block of the Hessian, once a few steps have shown which rows matter."""

    def __init__(self, objective: Objective, whitening: Whitening) -> None:
        super().__init__(objective, whitening)
        self.factors: list[Any] = []
        self.period, self.mix = 8, 1e-3

    def __call__(self, gradient: ndarray) -> ndarray:
        if not self.factors:
            return super().__call__(gradient)
        pairs = zip(self.factors, gradient)
        step = np.array([linalg.cho_solve(*pair, check_finite=False) for pair in pairs])
        # The loss ignores a shift of all classes alike, which the blocks cannot know.
        return (step - step.mean(axis=0)) / self.curvature

    def aim(self, reg: float, smoothing: float) -> None:
        super().aim(reg, smoothing)
        self.age = int(self.period) if self.factors else self.age

    def renew(self, point: Point) -> None:
        if self.factors:  # more of it, if the last blocks asked for steps that were too long
            self.mix = min(max(self.mix * self.curvature / 4, 1e-3), 0.3)
        self.factors, self.curvature, self.age, self.period = [], 1.0, 0, 30
        blocks = self.objective.class_hessians(point.weights, self.smoothing)
        # A little of the covariance stands in for the rows whose curvature is yet to come.
        share = self.mix * blocks[:, -1, -1].mean() + 1e-30
        floor = share * linalg.block_diag(self.whitening.covariance, 1)
        floor[np.diag_indices(len(floor) - 1)] += 2 * self.reg
        self.factors = [_factor(block + floor, 100 * self.objective.rounding) for block in blocks]


class Newton(Covariance):
    """The Hessian itself, renewed as often as its cost allows: at every step for a small table."""

    is_exact = True

    def __init__(self, objective: Objective, whitening: Whitening) -> None:
        super().__init__(objective, whitening)
        self.basis = linalg.block_diag(whitening.basis, 1)
        n, size = objective.n_rows, objective.shape[0] * self.basis.shape[1]
        renewal = objective.shape[0] ** 2 * (10 + n / 500) + size**2 * (size + n / 4) / 60_000
        self.period = 1 + int(renewal / (1000 + n * size / 2500))  # both in µs, roughly

    def __call__(self, gradient: ndarray) -> ndarray:
        solved = linalg.cho_solve(self.factor, (gradient @ self.basis).ravel(), check_finite=False)
        return solved.reshape(len(gradient), -1) @ self.basis.T

    def aim(self, reg: float, smoothing: float) -> None:
        super().aim(reg, smoothing)
        self.age = int(self.period)

    def renew(self, point: Point) -> None:
        variances = np.append(self.whitening.variances, 1)
        # Damping bounds the step where the loss is flat, and fades with the gradient.
        slopes = point.gradient @ self.basis
        damping = 0.1 * np.sqrt(np.sum(slopes**2 / np.maximum(variances, 1e-3)))
        diagonal = damping * variances + np.append(2 * self.reg * self.whitening.penalties, 0)
        hessian = self.objective.hessian(point.weights, self.smoothing, self.basis)
        hessian = hessian.reshape(len(hessian) * len(diagonal), -1)
        hessian[np.diag_indices_from(hessian)] += np.resize(diagonal, len(hessian))
        self.factor, self.age = _factor(hessian, 1e-12), 0

    def learn(self, step: ndarray, change: ndarray) -> None:
        pass


def _factor(matrix: ndarray, rounding: float) -> Any:
    """Cholesky, with the diagonal raised by what rounding may have taken from it."""
    diagonal = matrix.diagonal()
    np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal * (1 + rounding), 1))
    return linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)


def choose(objective: Objective, whitening: Whitening) -> Covariance:
    size = objective.shape[0] * (len(whitening.variances) + 1)
    if whitening.is_complete and size <= _MOST_NEWTON_WEIGHTS:
        return Newton(objective, whitening)
    if whitening.rest is None and size * objective.shape[1] <= _MOST_BLOCK_ENTRIES:
        return ClassBlocks(objective, whitening)
    return Covariance(objective, whitening)
