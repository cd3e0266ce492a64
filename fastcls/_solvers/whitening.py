"""Directions of the weights along which both the covariance and the penalty are diagonal."""

from contextlib import suppress

import numpy as np
from numpy import ndarray
from scipy import linalg

from fastcls._solvers.objective import Objective

_WIDEST_EXACT = 1024
_SKETCH_ENTRIES = 2**22


class Whitening:
    """One serves every reg from the given one up.

    Up to 1,024 features it is exact. Wider data gets its leading directions from a random sketch,
    and one common variance for the rest.
    """

    def __init__(self, objective: Objective, reg: float) -> None:
        self.rest: tuple[float, float] | None = None  # the other directions' variance and penalty
        self.is_complete = True  # whether the directions span the rows
        if len(objective.variances) <= min(_WIDEST_EXACT, max(objective.n_rows, 64)):
            self._decompose(objective, 2 * reg)
        else:
            self._sketch(objective, 2 * reg)

    def _decompose(self, objective: Objective, ridge: float) -> None:
        diagonal = objective.variances + ridge
        scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        covariance = objective.covariance() * scale * scale[:, None]
        metric = covariance + np.diag(np.where(diagonal > 0, ridge * scale**2, 1))
        if objective.rounding > 1e-10 and not _exceeds(metric, 1e-5):  # float32 blurs a direction
            objective.use_float64()
            return self._decompose(objective, ridge)
        metric += 4e-15 * len(metric) * np.eye(len(metric))
        vectors = linalg.eigh(np.diag(scale**2), metric, check_finite=False)[1]
        self.basis, self.covariance = vectors * scale[:, None], covariance / scale / scale[:, None]
        self.variances = np.maximum(np.sum(vectors * (covariance @ vectors), axis=0), 1e-12)
        self.penalties = np.sum(self.basis**2, axis=0)

    def _sketch(self, objective: Objective, ridge: float) -> None:
        n_rows, width = objective.n_rows, len(objective.variances)
        rank = min(n_rows if n_rows <= 512 else 256, max(_SKETCH_ENTRIES // width, 16), width)
        # Scaling would lead the weights of wide data away from the span of its rows.
        diagonal = objective.variances + ridge if n_rows > 4 * width else np.ones(width)
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        scale = self.scale[:, None]
        vectors = np.random.default_rng(0).standard_normal((width, rank))
        for _ in range(2):
            vectors = linalg.qr(scale * objective.covariance(scale * vectors), mode="economic")[0]
        projected = vectors.T @ (scale * objective.covariance(scale * vectors))
        variances, rotation = linalg.eigh(projected)
        self.basis, self.is_complete = scale * (vectors @ rotation), rank >= n_rows
        self.variances = np.maximum(variances, objective.rounding * variances[-1] + 1e-300)
        self.penalties = np.sum(self.basis**2, axis=0)
        self.rest = self.variances[0], float(np.mean(scale**2))

    def solve(self, gradient: ndarray, curvature: float, reg: float) -> ndarray:
        """gradient @ (curvature × covariance + 2 reg)⁻¹, where the bias has variance 1."""
        inverse = 1 / (curvature * self.variances + 2 * reg * self.penalties)
        step, slopes = gradient / curvature, gradient[:, :-1]
        rest = 1 / (curvature * self.rest[0] + 2 * reg * self.rest[1]) if self.rest else 0
        step[:, :-1] = (slopes @ self.basis * (inverse - rest)) @ self.basis.T
        if rest:
            step[:, :-1] += slopes * (rest * self.scale**2)
        return step


def _exceeds(matrix: ndarray, least: float) -> bool:
    """Whether every eigenvalue is above `least`."""
    with suppress(linalg.LinAlgError):
        linalg.cholesky(matrix - least * np.eye(len(matrix)), check_finite=False)
        return True
    return False
