"""L-BFGS: Liu and Nocedal (1989), "On the limited memory BFGS method for large scale optimization".

It minimises a smooth objective. A preconditioner P is corrected by the last few steps s, and the
changes y of the gradient over them:

    direction = −H·gradient,   H ← (I − s yᵀ/sᵀy) H (I − y sᵀ/sᵀy) + s sᵀ/sᵀy,   from H = P

It starts with the cheapest preconditioner, and buys a better one once the work so far is as much as
that would cost. One that depends on the weights is renewed by the same rule.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.preconditioners import Preconditioner
from fastcls._training.losses import Loss

_LONGEST_HISTORY = 20  # steps. Older ones describe a curvature that has since changed
_SHORTEST_HISTORY = 4  # however many the weights
_HISTORY_ENTRIES = 2**22  # in the steps, and as many in the changes: 32 MB of float32
_FLAT = 1e-300  # a smaller curvature could not be inverted
_STEPS_AFTER_BUYING = 3  # that even the best preconditioner needs


class History:
    """The last steps and changes, as the rows of S and Y. A new entry overwrites the oldest.

    With R[i, j] = sᵢᵀyⱼ where entry i is no newer than j, and 0 elsewhere, the recursion unrolls to

        a = R⁻¹S·g          z = P·(g − Yᵀa)          H·g = z + SᵀR⁻ᵀ(diag(R)·a − Y·z)

    S and Y are in the precision that the gradients were summed in, and R is in float64.
    """

    def __init__(self, length: int, n_weights: int, dtype: Any) -> None:
        self.steps, self.changes = np.empty((2, length, n_weights), dtype)
        self.curvatures = np.empty(length)  # R's diagonal
        self.inverse = np.zeros((length, length))  # of R
        self.n_added = 0

    def __len__(self) -> int:
        return min(self.n_added, len(self.steps))

    def clear(self) -> None:
        self.n_added = 0

    def widen(self) -> None:
        if self.steps.dtype != np.float64:
            steps = self.steps[: len(self)]
            changes = self.changes[: len(self)]
            self.steps, self.changes = np.empty((2, *self.steps.shape))
            self.steps[: len(self)] = steps
            self.changes[: len(self)] = changes

    def add(self, step: ndarray, change: ndarray, curvature: float) -> None:
        slot = self.n_added % len(self.steps)
        self.n_added += 1
        self.steps[slot] = step.ravel()
        self.changes[slot] = change.ravel()
        self.curvatures[slot] = curvature
        inverse = self.inverse[: len(self), : len(self)]
        inverse[slot] = inverse[:, slot] = 0
        inverse[:, slot] = inverse @ (self.steps[: len(self)] @ self.changes[slot]) / -curvature
        inverse[slot, slot] = 1 / curvature

    def times(self, gradient: ndarray, precondition: Callable[[ndarray], ndarray]) -> ndarray:
        """H·gradient."""
        n = len(self)
        shape = gradient.shape
        steps = self.steps[:n]
        changes = self.changes[:n]
        inverse = self.inverse[:n, :n]

        def narrow(values: ndarray) -> ndarray:  # or NumPy would widen the whole history
            return values.ravel().astype(steps.dtype, copy=False)

        shares = inverse @ (steps @ narrow(gradient))
        result = precondition(gradient - (narrow(shares) @ changes).reshape(shape))
        corrections = (self.curvatures[:n] * shares - changes @ narrow(result)) @ inverse
        result += (narrow(corrections) @ steps).reshape(shape)
        return result


class LBFGS(Descent):
    name = "L-BFGS"

    def __init__(self, objective: LinearObjective, ladder: list[Preconditioner]) -> None:
        super().__init__(objective, ladder)
        n_weights = objective.shape[0] * objective.shape[1]
        length = min(_LONGEST_HISTORY, _SHORTEST_HISTORY + _HISTORY_ENTRIES // n_weights)
        self.history = History(length, n_weights, objective.standardizer.scale.dtype)
        self.renewed_at = 0.0  # the work when the preconditioner was last built
        self.begun_at = 0.0  # and when this problem began
        self.is_stale = True  # whether the next step builds it

    def begin(self, loss: Loss, starts: list[ndarray], reg: float, tol: float) -> None:
        super().begin(loss, starts, reg, tol)
        self.history.clear()
        self.last_begun_at = self.begun_at
        self.begun_at = self.work
        self.is_stale = True

    def choose_preconditioner(self) -> None:
        # Near the end, nothing is worth more than the steps that it could save.
        savings = (self.steps_left() - _STEPS_AFTER_BUYING) * self.pass_cost
        while self.upgrades and self._can_afford(self.upgrades[0], savings):
            self.upgrade()
        budget = min(self.work - self.renewed_at, savings) + costs.PYTHON
        if self.preconditioner.follows_weights and self.preconditioner.cost <= budget:
            self.is_stale = True

    def upgrade(self) -> None:
        super().upgrade()
        self.is_stale = True

    def direction(self) -> ndarray:
        self.is_newton = self.is_stale and self.preconditioner.is_hessian
        if self.is_stale:
            self._renew()
        if self.objective.is_float64:
            self.history.widen()
        result = self.history.times(-self.point.gradient, self.preconditioner)
        self.work += self.preconditioner.use_cost + costs.history(result.size, len(self.history))
        return result

    def learn(self, step: ndarray, change: ndarray) -> None:
        curvature = float(np.vdot(step, change))
        if curvature > _FLAT:
            self.history.add(step, change, curvature)
            self.preconditioner.learn(change, curvature)

    def unlearn(self) -> None:
        self.history.clear()

    def _can_afford(self, upgrade: Preconditioner, savings: float) -> bool:
        """One that follows the weights is built for each problem: the last two must pay for it."""
        spent = self.work - self.last_begun_at if upgrade.follows_weights else self.work
        return upgrade.cost <= min(spent, savings) + costs.PYTHON

    def _renew(self) -> None:
        preconditioner = self.preconditioner
        preconditioner.renew(self.loss, self.point, self.reg)
        if preconditioner.follows_weights:
            self.work += preconditioner.cost
        if preconditioner.is_hessian:
            self.history.clear()
        self.renewed_at = self.work
        self.is_stale = False
