"""What a solver asks of a preconditioner."""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.line_search import Point
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.losses import Loss


class Preconditioner:
    name: str  # for the log
    is_hessian = False  # so that its step is Newton's
    follows_weights = False  # whether it goes stale as they move
    cost = 0.0  # of building it
    use_cost = 0.0

    def __init__(self, objective: LinearObjective) -> None:
        self.objective = objective

    def needs_float64(self, reg: float) -> str:
        """Why it cannot be built in float32, or ""."""
        return ""

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        raise NotImplementedError

    def __call__(self, gradient: ndarray) -> ndarray:
        raise NotImplementedError

    def learn(self, change: ndarray, curvature: float) -> None:
        """Fit the scale to a change of the gradient, whose product with its step is `curvature`."""

    def overshoot(self, change: ndarray, curvature: float) -> float:
        """yᵀP·y / sᵀy: by what factor P is too large along that step. The inverse Hessian has 1."""
        return float(np.vdot(change, self(change))) / curvature
