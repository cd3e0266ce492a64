"""Newton's method, with Hessian·direction = −gradient solved roughly by conjugate gradients.

This is for data with wild cells. A wild row's curvature changes many times over at each step, which
makes a history of gradients useless. Here every product and preconditioner is fresh.
"""

import numpy as np
from numpy import ndarray

from fastcls._training import hessians
from fastcls._training.full_batch import costs, preconditioners
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.objective import LinearObjective

_RESIDUAL = 0.01  # the squared residual to stop at, as a share of the first
_MOST_PRODUCTS = 200  # in one step; a rough direction still descends


class NewtonCG(Descent):
    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.precondition, *self.upgrades = preconditioners.fresh_ladder(objective)
        self.knows_correlations = True
        self.step_cost = self.precondition.cost + 2 * costs.hessian_product(objective)

    def direction(self) -> ndarray:
        # Each step builds its preconditioner anew, so it is one step's work that must pay for it.
        while self.upgrades and self.upgrades[0].cost <= self.step_cost:
            self.precondition = self.upgrades.pop(0)
        precondition = self.precondition
        work_before = self.work
        precondition.renew(self.point, self.reg, self.smoothing)
        self.work += precondition.cost
        if isinstance(precondition, preconditioners.Hessian):
            return precondition(-self.point.gradient)
        result = self._conjugate_gradients()
        self.step_cost = self.work - work_before
        return result

    def sharpen(self) -> bool:
        if not self.upgrades:
            return False
        self.precondition = self.upgrades.pop(0)
        return True

    def _conjugate_gradients(self) -> ndarray:
        residual = -self.point.gradient
        result = np.zeros_like(residual)
        direction = self.precondition(residual)
        size = first_size = float(np.vdot(residual, direction))
        for _ in range(_MOST_PRODUCTS):
            product = self._hessian_times(direction)
            bend = float(np.vdot(direction, product))
            if not bend > 0:
                break
            result += size / bend * direction
            residual -= size / bend * product
            scaled = self.precondition(residual)
            last_size = size
            size = float(np.vdot(residual, scaled))
            if size <= _RESIDUAL * first_size:
                break
            direction = scaled + size / last_size * direction
        return result if result.any() else direction

    def _hessian_times(self, direction: ndarray) -> ndarray:
        objective = self.objective
        self.work += costs.hessian_product(objective) + self.precondition.use_cost
        loss = objective.loss._replace(smoothing=self.smoothing)
        product = objective.mean(hessians.hessian_product, loss, self.point.weights, direction)
        product[:, :-1] += self.ridge * direction[:, :-1]
        damping = preconditioners.damping(objective, self.point)
        return product + damping * np.append(objective.variances, 1) * direction
