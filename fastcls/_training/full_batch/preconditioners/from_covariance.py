"""Preconditioners that take each class's Hessian for c·Σ + ridge, and learn the one number c.

Σ is the features' covariance, or an estimate of it.
"""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.line_search import Point
from fastcls._training.full_batch.newton_system import cholesky, solve_factored
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.preconditioners import sketch
from fastcls._training.full_batch.preconditioners.base import Preconditioner

_CURVATURES = 1e-12, 1e6  # the range of c
_DRIFT = 3  # by which c may change before the covariance is factored again
_FLOAT32_RESOLUTION = 1e-5  # the least eigenvalue of the correlations that float32 resolves


class Variances(Preconditioner):
    """Σ is diagonal."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.curvature = 1 / 4 if objective.n_classes == 2 else 1 / objective.n_classes  # at W = 0

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        self.ridge = self.objective.ridge(reg)

    def __call__(self, gradient: ndarray) -> ndarray:
        step = gradient / self.curvature  # the bias is a feature of variance 1, with no penalty
        step[:, :-1] = self._solve(gradient[:, :-1])
        return step

    def learn(self, change: ndarray, bend: float) -> None:
        excess = float(np.vdot(change, self(change))) / bend
        least, most = _CURVATURES
        self.curvature = min(max(self.curvature * excess, least), most)

    def _solve(self, slopes: ndarray) -> ndarray:
        diagonal = self.curvature * self.objective.variances + self.ridge
        return slopes / np.where(diagonal > 0, diagonal, np.inf)


class Covariance(Variances):
    """Σ is the covariance."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.covariance(objective)
        self.use_cost = costs.triangles(objective.width, objective.shape[0])

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        super().renew(point, reg, smoothing)
        objective = self.objective
        if not objective.is_exact and _blurs_in_float32(objective.covariance(), self.ridge):
            objective.use_float64()
        self._factor()

    def _factor(self) -> None:
        matrix = self.curvature * self.objective.covariance()
        matrix[np.diag_indices_from(matrix)] += self.ridge
        self.factor = cholesky(matrix, 10 * self.objective.rounding)
        self.factored_curvature = self.curvature

    def _solve(self, slopes: ndarray) -> ndarray:
        if not 1 / _DRIFT < self.curvature / self.factored_curvature < _DRIFT:
            self._factor()
        return solve_factored(self.factor, slopes.T).T * (self.factored_curvature / self.curvature)


class Sketch(Variances):
    """Σ is the covariance along its leading directions, and one variance along the rest."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        rank = sketch.rank(objective)
        self.cost = costs.sketch(objective, rank)
        self.use_cost = 4 * objective.shape[0] * objective.width * rank
        self.directions: sketch.LeadingDirections | None = None

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        super().renew(point, reg, smoothing)
        if self.directions is None:
            self.directions = sketch.LeadingDirections(self.objective, self.ridge)

    def _solve(self, slopes: ndarray) -> ndarray:
        assert self.directions is not None
        return self.directions.solve(slopes, self.curvature, self.ridge)


def _blurs_in_float32(covariance: ndarray, ridge: float) -> bool:
    """Whether some direction is a difference of features too fine for float32."""
    matrix = covariance + ridge * np.eye(len(covariance))
    diagonal = matrix.diagonal()
    np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal * (1 - _FLOAT32_RESOLUTION), 1))
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return True
    return False
