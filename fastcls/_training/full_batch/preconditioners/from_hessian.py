"""Preconditioners that look at the rows' own curvatures, and so go stale as the weights move."""

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import blocks, parallel_map, threads_for
from fastcls._training.full_batch import costs, hessians
from fastcls._training.full_batch.line_search import Point
from fastcls._training.full_batch.newton_system import NewtonSystem
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.preconditioners.base import Preconditioner
from fastcls._training.kernels.cholesky import solve_each
from fastcls._training.losses import Loss
from fastcls._training.outputs import without_shift

_TINY = 1e-30  # a curvature that float32 can still invert
_BLOCK_VALUES = 2**18  # 2 MB


class _Rescaled(Preconditioner):
    """Between renewals it learns by what factor its steps are too long, and divides them by it."""

    excess = 1.0

    def learn(self, change: ndarray, curvature: float) -> None:
        self.excess *= self.overshoot(change, curvature)


class HessianDiagonal(Preconditioner):
    name = "diagonal"
    follows_weights = True

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.hessian_product(objective)

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        objective = self.objective
        diagonal = objective.mean(hessians.hessian_diagonal, loss, point.weights)
        diagonal[:, :-1] += objective.ridge(reg)
        diagonal += damping(objective, point)
        self.diagonal = np.where(diagonal > 0, diagonal, np.inf)

    def __call__(self, gradient: ndarray) -> ndarray:
        return without_shift(gradient / self.diagonal)


class FlooredDiagonal(HessianDiagonal, _Rescaled):
    """For L-BFGS on text, where each word has its own curvature in each class."""

    name = "diagonal with a floor"
    _FLOOR = 1e-3  # of the mean class's curvature
    _PATIENCE = 2  # it is worth renewing once the steps have cost so many times as much

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost *= self._PATIENCE

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        super().renew(loss, point, reg)
        own = np.nan_to_num(self.diagonal[:, -1], posinf=0)
        floors = _with_floors(own, point, self._FLOOR) - own
        self.diagonal += np.outer(floors, np.append(self.objective.variances, 1))
        self.excess = 1.0

    def __call__(self, gradient: ndarray) -> ndarray:
        step = super().__call__(gradient)
        step /= self.excess
        return step


class ClassMeans(_Rescaled):
    """For many classes, whose own blocks of the Hessian would be too dear to sum or to hold.

    A class has its curvature h on its own rows and its rivals', whose weighted mean is m. Around
    m, its bias and its weights are independent, and all classes have nearly one covariance S:

        step of the weights = (h·S + ridge)⁻¹(G − m·g)          of the bias = g / h − m·that step
    """

    name = "class means"
    follows_weights = True
    _PATIENCE = 7  # in passes. Far from the optimum the curvatures change too fast to be of use
    _FLOOR = 0.1  # of the mean class's curvature

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        width = objective.width
        self.cost = self._PATIENCE * costs.staged_pass(objective) + costs.eigenvectors(width)
        self.use_cost = 4 * objective.shape[0] * width**2

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        objective = self.objective
        sums = objective.mean(hessians.bias_couplings, loss, point.weights)
        self.curvatures = _with_floors(sums[:, -1], point, self._FLOOR)[:, None]
        self.means = sums[:, :-1] / self.curvatures
        between = self.means.T @ sums[:, :-1] / self.curvatures.sum()
        # Correlations, whose small directions survive rounding whatever the features' scales.
        covariance = objective.covariance()
        ridge = objective.ridge(reg)
        spread = covariance.diagonal() + ridge / self.curvatures.mean()
        scale = 1 / np.sqrt(np.where(spread > 0, spread, 1))
        within = covariance - (1 - self._FLOOR) * between
        variances, directions = np.linalg.eigh(within * np.outer(scale, scale))
        self.directions = directions * scale[:, None]
        variances = np.maximum(abs(variances), objective.rounding * len(variances))
        self.diagonal = self.curvatures * variances + ridge * np.sum(self.directions**2, axis=0)
        self.excess = 1.0

    def __call__(self, gradient: ndarray) -> ndarray:
        coef_gradient = gradient[:, :-1]
        bias_gradient = gradient[:, -1:]
        along = (coef_gradient - self.means * bias_gradient) @ self.directions
        step = (along / self.diagonal) @ self.directions.T
        bias_step = bias_gradient / self.curvatures - np.sum(self.means * step, 1, keepdims=True)
        return without_shift(np.hstack([step, bias_step])) / self.excess


class ClassBlocks(_Rescaled):
    """Each class's own block of the Hessian."""

    name = "class blocks"
    follows_weights = True
    _LEAST_FLOOR = 1e-3  # of the typical curvature
    _MOST_FLOOR = 0.3
    _TOLERATED_EXCESS = 4  # if the last blocks' steps were too long by more, the floor rises

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        outputs, size = objective.shape
        self.cost = costs.class_hessians(objective)
        self.use_cost = outputs * costs.triangles(size, 1)
        self.floor = self._LEAST_FLOOR

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        objective = self.objective
        self.factors: ndarray = np.empty(0)  # the old ones make room for the sums
        floor = self.floor * self.excess / self._TOLERATED_EXCESS
        self.floor = min(max(floor, self._LEAST_FLOOR), self._MOST_FLOOR)
        self.excess = 1.0
        variances = objective.variances
        sums = objective.mean(hessians.class_hessians, loss, point.weights, variances)
        # A little of the features' spread stands in for the rows whose curvature is yet to come.
        typical_curvature = float(sums[:, -1, -1].mean()) + _TINY
        extra = self.floor * typical_curvature * np.append(variances, 1)
        extra[:-1] += objective.ridge(reg)
        self.factors = np.empty(sums.shape)

        def factor(span: slice) -> None:
            some = self.factors[span]
            features = np.arange(len(extra))
            some[:] = sums[span]
            diagonal = some[:, features, features] + extra
            nudge = 1 + len(extra) * objective.rounding  # what rounding may have taken
            some[:, features, features] = np.where(diagonal > 0, diagonal * nudge, 1)
            some[:] = np.linalg.cholesky(some)

        parallel_map(factor, self._spans(), objective.threads)

    def __call__(self, gradient: ndarray) -> ndarray:
        step = gradient / self.excess
        threads = threads_for(int(self.use_cost), self.objective.threads)
        parallel_map(
            lambda span: solve_each(self.factors[span], step[span]), self._spans(), threads
        )
        return without_shift(step)

    def _spans(self) -> list[slice]:
        """Groups of classes whose blocks are handled at once."""
        outputs, size = self.objective.shape
        return blocks(outputs, _BLOCK_VALUES // size**2)


class Hessian(Preconditioner):
    name = "Hessian"
    is_hessian = True
    follows_weights = True

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.hessian(objective)
        self.use_cost = costs.triangles((objective.n_classes - 1) * objective.shape[1], 1)

    def needs_float64(self, reg: float) -> str:
        return "the Hessian is factored"

    def renew(self, loss: Loss, point: Point, reg: float) -> None:
        objective = self.objective
        hessian = objective.mean(loss.hessian, point.weights)
        self.system = NewtonSystem(hessian, reg, damping(objective, point))

    def __call__(self, gradient: ndarray) -> ndarray:
        return self.system.solve(gradient)


def damping(objective: LinearObjective, point: Point) -> ndarray:
    """Levenberg and Marquardt's: a ridge for each column, which bounds a step on a flat loss.

    It fades with the gradient, less a wild column's, which says nothing of how near the end is.
    """
    if not objective.loss.damping:
        return np.zeros(objective.shape[1])
    variances = np.append(objective.variances, 1)
    squares = np.sum(point.gradient**2, axis=0) / np.where(variances > 0, variances, np.inf)
    squares[objective.wild_columns] = 0
    return objective.loss.damping * float(np.sqrt(squares.sum())) * variances


def _with_floors(curvatures: ndarray, point: Point, share: float) -> ndarray:
    """Each class's, with a share of their mean.

    A class that has lost its rows has no curvature. On its way back it has as much as its gradient.
    """
    return curvatures + share * curvatures.mean() + np.maximum(-point.gradient[:, -1], 0) + _TINY
