"""The leading directions of a wide covariance Σ, from random vectors multiplied by it twice.

Halko, Martinsson and Tropp (2011), "Finding structure with randomness".

(c·Σ + ridge)⁻¹ ≈ Σ over the directions u of u uᵀ / (c·λ_u + ridge), and the last λ for the rest
"""

import numpy as np
from numpy import ndarray
from scipy import linalg

from fastcls._training.full_batch import hessians
from fastcls._training.full_batch.objective import LinearObjective

_RANK = 256  # directions, unless the sizes below ask for another number
_FEW_ROWS = 512  # up to so many, there is a direction for each row, and the sketch is exact
_MOST_ENTRIES = 2**22  # in all directions: 32 MB
_LEAST_RANK = 16  # however wide the rows
_TALL = 4  # rows for each feature
_OUTSIZE = 1e4  # a variance, over the median one
_TINY = 1e-300  # a variance that can still be inverted


def rank(objective: LinearObjective) -> int:
    wanted = objective.n_rows if objective.n_rows <= _FEW_ROWS else _RANK
    return min(wanted, max(_MOST_ENTRIES // objective.width, _LEAST_RANK), objective.width)


class LeadingDirections:
    def __init__(self, objective: LinearObjective, ridge: float) -> None:
        diagonal = objective.variances + ridge
        if objective.n_rows <= _TALL * objective.width:
            # Scaling leads the weights of wide data away from the span of its rows. So it is only
            # for a column that would drown the others in its rounding.
            is_varying = objective.variances > 0
            usual = np.median(diagonal[is_varying]) if is_varying.any() else 1.0
            diagonal = np.maximum(diagonal / (_OUTSIZE * usual), 1)
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        scale = self.scale[:, None]

        def multiply(vectors: ndarray) -> ndarray:
            return scale * objective.mean(hessians.scatter, scale * vectors)

        vectors = np.random.default_rng(0).standard_normal((objective.width, rank(objective)))
        for _ in range(2):
            vectors = linalg.qr(multiply(vectors), mode="economic")[0]
        variances, rotation = linalg.eigh(vectors.T @ multiply(vectors))
        self.basis = scale * (vectors @ rotation)
        self.variances = np.maximum(variances, objective.rounding * variances[-1] + _TINY)
        self.penalties = np.sum(self.basis**2, axis=0)

    def solve(self, gradient: ndarray, curvature: float, ridge: float) -> ndarray:
        """gradient @ (curvature × Σ + ridge)⁻¹."""
        leading = 1 / (curvature * self.variances + ridge * self.penalties)
        rest = 1 / (curvature * self.variances[0] + ridge * np.mean(self.scale**2))
        along = (gradient @ self.basis * (leading - rest)) @ self.basis.T
        return along + gradient * (rest * self.scale**2)
