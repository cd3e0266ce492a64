"""Minimises a smooth objective by Newton's steps, each solved roughly by conjugate gradients.

Dembo and Steihaug (1983), "Truncated-Newton algorithms for large-scale unconstrained optimization".

This is for data with wild cells. A wild row's curvature changes many times over at each step, which
makes a history of gradients useless. Here every product and preconditioner is fresh.
"""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs, hessians, preconditioners
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.preconditioners import Preconditioner

_RESIDUAL = 0.01  # the squared residual to stop at, as a share of the first
_MOST_PRODUCTS = 200  # in one step; a rough direction still descends


class NewtonCG(Descent):
    name = "Newton-CG"

    def __init__(self, objective: LinearObjective, ladder: list[Preconditioner]) -> None:
        super().__init__(objective, ladder)
        self.knows_correlations = True
        self.step_cost = self.preconditioner.cost + 2 * costs.hessian_product(objective)

    def choose_preconditioner(self) -> None:
        """Each step builds it anew, so it is one step's work that must pay for it."""
        while self.upgrades and self.upgrades[0].cost <= self.step_cost:
            self.upgrade()

    def direction(self) -> ndarray:
        preconditioner = self.preconditioner
        work_before = self.work
        preconditioner.renew(self.loss, self.point, self.reg)
        self.work += preconditioner.cost
        if preconditioner.is_hessian:
            return preconditioner(-self.point.gradient)
        result = self._conjugate_gradients()
        self.step_cost = self.work - work_before
        return result

    def _conjugate_gradients(self) -> ndarray:
        residual = -self.point.gradient
        result = np.zeros_like(residual)
        direction = self.preconditioner(residual)
        size = first_size = float(np.vdot(residual, direction))
        for _ in range(_MOST_PRODUCTS):
            product = self._hessian_times(direction)
            curvature = float(np.vdot(direction, product))
            if not curvature > 0:
                break
            result += size / curvature * direction
            residual -= size / curvature * product
            scaled = self.preconditioner(residual)
            last_size = size
            size = float(np.vdot(residual, scaled))
            if size <= _RESIDUAL * first_size:
                break
            direction = scaled + size / last_size * direction
        return result if result.any() else direction

    def _hessian_times(self, direction: ndarray) -> ndarray:
        objective = self.objective
        self.work += costs.hessian_product(objective) + self.preconditioner.use_cost
        product = objective.mean(hessians.hessian_product, self.loss, self.point.weights, direction)
        product[:, :-1] += self.ridge * direction[:, :-1]
        return product + preconditioners.damping(objective, self.point) * direction
