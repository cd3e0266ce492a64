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
from fastcls._training.losses import Loss
from fastcls._training.outputs import without_shift

_SCALES = 1e-12, 1e6  # the range of c
_FLOAT32_RESOLUTION = 1e-5  # the least eigenvalue of the correlations that float32 resolves


class Variances(Preconditioner):
    """Σ is diagonal."""

    name = "variances"

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.scale = 1 / 4 if objective.n_classes == 2 else 1 / objective.n_classes  # at W = 0

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        self.ridge = self.objective.ridge(reg)

    def __call__(self, gradient: ndarray) -> ndarray:
        step = gradient / self.scale  # the bias is a feature of variance 1, with no penalty
        step[:, :-1] = self._solve(gradient[:, :-1])
        return without_shift(step)  # which would grow from rounding, and no later rung sees it

    def learn(self, change: ndarray, curvature: float) -> None:
        excess = self.overshoot(change, curvature)
        least, most = _SCALES
        self.scale = min(max(self.scale * excess, least), most)

    def _solve(self, gradient: ndarray) -> ndarray:
        diagonal = self.scale * self.objective.variances + self.ridge
        return gradient / np.where(diagonal > 0, diagonal, np.inf)


class Covariance(Variances):
    """Σ is the covariance."""

    name = "covariance"

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.covariance(objective)
        self.use_cost = costs.triangles(objective.width, objective.shape[0])
        self.checked_reg: float | None = None

    def needs_float64(self, reg: float) -> str:
        if reg == self.checked_reg:
            return ""
        self.checked_reg = reg
        if _blurs_in_float32(self.objective.covariance(), self.objective.ridge(reg)):
            return "some features are nearly equal"
        return ""

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        super().renew(loss, point, reg)
        matrix = self.scale * self.objective.covariance()
        matrix[np.diag_indices_from(matrix)] += self.ridge
        self.factor = cholesky(matrix, 10 * self.objective.rounding)
        self.factored_scale = self.scale

    def _solve(self, gradient: ndarray) -> ndarray:
        return solve_factored(self.factor, gradient.T).T * (self.factored_scale / self.scale)


class Sketch(Variances):
    """Σ is the covariance along its leading directions, and one variance along the rest."""

    name = "sketch"

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        rank = sketch.rank(objective)
        self.cost = costs.sketch(objective, rank)
        self.use_cost = 4 * objective.shape[0] * objective.width * rank
        self.directions: sketch.LeadingDirections | None = None

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        super().renew(loss, point, reg)
        if self.directions is None:
            self.directions = sketch.LeadingDirections(self.objective, self.ridge)

    def _solve(self, gradient: ndarray) -> ndarray:
        assert self.directions is not None
        return self.directions.solve(gradient, self.scale, self.ridge)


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
