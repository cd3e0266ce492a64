"""L-BFGS: a preconditioner P, corrected by the last few steps s and changes of the gradient y.

    direction = −H·gradient,   H ← (I − s yᵀ/sᵀy) H (I − y sᵀ/sᵀy) + s sᵀ/sᵀy,   from H = P

It starts with the cheapest preconditioner, and buys a better one once the work so far is as much as
that would cost. One that depends on the weights is renewed by the same rule.
"""

from collections import deque

import numpy as np
from numpy import ndarray

from fastcls._ops.training.objective import LinearObjective
from fastcls._solvers import costs, preconditioners
from fastcls._solvers.smooth import Descent

_MOST_PAIRS, _FEWEST_PAIRS = 20, 4
_HISTORY_ENTRIES = 2**22  # in the steps, and as many in the changes: 64 MB
_FLAT = 1e-300


class LBFGS(Descent):
    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        n_weights = objective.shape[0] * objective.shape[1]
        length = min(_MOST_PAIRS, _FEWEST_PAIRS + _HISTORY_ENTRIES // n_weights)
        self.history: deque[tuple[ndarray, ndarray, float]] = deque(maxlen=length)
        self.precondition, *self.upgrades = preconditioners.ladder(objective)
        self.renewed_at = 0.0  # the work when the preconditioner was last built
        self.is_stale = True

    def begin(self, starts: list[ndarray], reg: float, tol: float, smoothing: float = 0.0) -> None:
        super().begin(starts, reg, tol, smoothing)
        self.history.clear()
        self.is_stale = True

    def direction(self) -> ndarray:
        self._review_preconditioner()
        result, shares = -self.point.gradient, []
        for step, change, curvature in reversed(self.history):
            shares.append(np.vdot(step, result) / curvature)
            result -= shares[-1] * change
        result = self.precondition(result)
        for step, change, curvature in self.history:
            result += (shares.pop() - np.vdot(change, result) / curvature) * step
        self.work += self.precondition.use_cost + costs.history(result.size, len(self.history))
        return result

    def learn(self, step: ndarray, change: ndarray) -> None:
        curvature = float(np.vdot(step, change))
        if curvature > _FLAT:
            self.history.append((step, change, curvature))
            self.precondition.learn(change, curvature)

    def _review_preconditioner(self) -> None:
        # Near the end, nothing is worth more than the steps that it could save.
        savings = self.steps_left() * self.pass_cost
        while self.upgrades and self.upgrades[0].cost <= min(self.work, savings) + costs.PYTHON:
            self.precondition, self.is_stale = self.upgrades.pop(0), True
            self.knows_correlations = True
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
        self.work += precondition.cost if precondition.follows_weights else 0
        self.renewed_at, self.is_stale = self.work, False
        if isinstance(precondition, preconditioners.Hessian):
            self.is_newton = True
            self.history.clear()
