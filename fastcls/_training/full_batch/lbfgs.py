"""L-BFGS: a preconditioner P, corrected by the last few steps s and changes of the gradient y.

    direction = −H·gradient,   H ← (I − s yᵀ/sᵀy) H (I − y sᵀ/sᵀy) + s sᵀ/sᵀy,   from H = P

It starts with the cheapest preconditioner, and buys a better one once the work so far is as much as
that would cost. One that depends on the weights is renewed by the same rule.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs, preconditioners
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.objective import LinearObjective

_MOST_PAIRS = 20  # older ones describe a curvature that has since changed
_FEWEST_PAIRS = 4  # however many the weights
_HISTORY_ENTRIES = 2**22  # in the steps, and as many in the changes: 32 MB of float32
_FLAT = 1e-300  # a smaller curvature could not be inverted
_STEPS_AFTER_BUYING = 3  # that even the best preconditioner needs


class History:
    """The last steps and changes, as the rows of S and Y. A new pair overwrites the oldest.

    With R[i, j] = sᵢᵀyⱼ where pair i is no newer than j, and 0 elsewhere, the recursion unrolls to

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
    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        n_weights = objective.shape[0] * objective.shape[1]
        length = min(_MOST_PAIRS, _FEWEST_PAIRS + _HISTORY_ENTRIES // n_weights)
        self.history = History(length, n_weights, objective.standardizer.scale.dtype)
        self.precondition, *self.upgrades = preconditioners.ladder(objective)
        self.renewed_at = 0.0  # the work when the preconditioner was last built
        self.begun_at = 0.0  # and when this problem began
        self.is_stale = True

    def begin(self, starts: list[ndarray], reg: float, tol: float, smoothing: float = 0.0) -> None:
        super().begin(starts, reg, tol, smoothing)
        self.history.clear()
        self.last_begun_at = self.begun_at
        self.begun_at = self.work
        self.is_stale = True

    def direction(self) -> ndarray:
        self._review_preconditioner()
        if self.objective.is_exact:
            self.history.widen()
        result = self.history.times(-self.point.gradient, self.precondition)
        self.work += self.precondition.use_cost + costs.history(result.size, len(self.history))
        return result

    def learn(self, step: ndarray, change: ndarray) -> None:
        curvature = float(np.vdot(step, change))
        if curvature > _FLAT:
            self.history.add(step, change, curvature)
            self.precondition.learn(change, curvature)

    def sharpen(self) -> bool:
        if not self.upgrades:
            return False
        self._upgrade()
        self.history.clear()
        return True

    def _upgrade(self) -> None:
        self.precondition = self.upgrades.pop(0)
        self.is_stale = True
        self.knows_correlations = True

    def _can_afford(self, upgrade: preconditioners.Preconditioner, savings: float) -> bool:
        """One that follows the weights is built for each problem: the last two must pay for it."""
        spent = self.work - self.last_begun_at if upgrade.follows_weights else self.work
        return upgrade.cost <= min(spent, savings) + costs.PYTHON

    def _review_preconditioner(self) -> None:
        # Near the end, nothing is worth more than the steps that it could save.
        savings = (self.steps_left() - _STEPS_AFTER_BUYING) * self.pass_cost
        while self.upgrades and self._can_afford(self.upgrades[0], savings):
            self._upgrade()
        precondition = self.precondition
        budget = min(self.work - self.renewed_at, savings) + costs.PYTHON
        is_due = precondition.follows_weights and precondition.cost <= budget
        self.is_newton = False
        if not (self.is_stale or is_due):
            return
        was_exact = self.objective.is_exact
        precondition.renew(self.point, self.reg, self.smoothing)
        if self.objective.is_exact and not was_exact:
            self.use_float64()
        if precondition.follows_weights:
            self.work += precondition.cost
        self.renewed_at = self.work
        self.is_stale = False
        if isinstance(precondition, preconditioners.Hessian):
            self.is_newton = True
            self.history.clear()
