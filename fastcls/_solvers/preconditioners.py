"""Estimates of the inverse Hessian, from the cheap and rough to the Hessian itself.

The first three take each class's Hessian for c·Σ + ridge, where Σ is the features' covariance or an
estimate of it, and learn the one number c. The others look at the rows' own curvatures.
"""

import numpy as np
from numpy import ndarray

from fastcls._kernels.triangular import solve_factored as solve_each
from fastcls._runtime.pool import blocks, parallel_map, threads_for
from fastcls._solvers import costs, newton_system, sketch
from fastcls._solvers.line_search import Point
from fastcls._solvers.newton_system import NewtonSystem, cholesky, solve_factored
from fastcls._training import curvature
from fastcls._training.objective import LinearObjective

_WIDEST_COVARIANCE = 1024  # 8 MB; wider data gets a sketch
_MOST_BLOCK_ENTRIES = 2**23  # 64 MB in all the classes' blocks
_CURVATURES = 1e-12, 1e6  # the range of c
_DRIFT = 3  # by which c may change before the covariance is factored again
_FLOAT32_RESOLUTION = 1e-5  # the least eigenvalue of the correlations that float32 resolves
_DAMPING = 0.1


class Preconditioner:
    follows_weights = False  # whether it goes stale as they move
    cost = 0.0  # of building it
    use_cost = 0.0

    def __init__(self, objective: LinearObjective) -> None:
        self.objective = objective

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        raise NotImplementedError

    def __call__(self, gradient: ndarray) -> ndarray:
        raise NotImplementedError

    def learn(self, change: ndarray, bend: float) -> None:
        """Fit the scale to a change of the gradient, whose product with its step is `bend`."""


class Variances(Preconditioner):
    """Σ is diagonal."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.curvature = 1 / 4 if objective.n_classes == 2 else 1 / objective.n_classes  # at W = 0

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        self.ridge = self.objective.ridge(reg)

    def __call__(self, gradient: ndarray) -> ndarray:
        step = gradient / self.curvature  # the bias is a feature of variance 1, with no penalty
        step[:, :-1] = self._solve(gradient[:, :-1])
        return step

    def learn(self, change: ndarray, bend: float) -> None:
        excess = float(np.vdot(change, self(change))) / bend
        self.curvature = min(max(self.curvature * excess, _CURVATURES[0]), _CURVATURES[1])

    def _solve(self, slopes: ndarray) -> ndarray:
        diagonal = self.curvature * self.objective.variances + self.ridge
        return slopes / np.where(diagonal > 0, diagonal, np.inf)


class Covariance(Variances):
    """Σ is the covariance."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.covariance(objective)
        self.use_cost = costs.triangles(objective.width, objective.shape[0])

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        super().renew(point, reg, smoothing)
        objective = self.objective
        if not objective.is_exact and _blurs_in_float32(objective.covariance(), self.ridge):
            objective.use_float64()
        self._factor()

    def _factor(self) -> None:
        matrix = self.curvature * self.objective.covariance()
        matrix[np.diag_indices_from(matrix)] += self.ridge
        self.factor = cholesky(matrix, 10 * self.objective.rounding)
        self.factored_curvature = self.curvature

    def _solve(self, slopes: ndarray) -> ndarray:
        if not 1 / _DRIFT < self.curvature / self.factored_curvature < _DRIFT:
            self._factor()
        return solve_factored(self.factor, slopes.T).T * (self.factored_curvature / self.curvature)


class Sketch(Variances):
    """Σ is the covariance along its leading directions, and one variance along the rest."""

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        rank = sketch.rank(objective)
        self.cost = costs.sketch(objective, rank)
        self.use_cost = 4 * objective.shape[0] * objective.width * rank
        self.directions: sketch.LeadingDirections | None = None

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        super().renew(point, reg, smoothing)
        if self.directions is None:
            self.directions = sketch.LeadingDirections(self.objective, self.ridge)

    def _solve(self, slopes: ndarray) -> ndarray:
        assert self.directions is not None
        return self.directions.solve(slopes, self.curvature, self.ridge)


class HessianDiagonal(Preconditioner):
    follows_weights = True

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.hessian_product(objective)

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        objective = self.objective
        loss = objective.loss._replace(smoothing=smoothing)
        diagonal = objective.mean(curvature.hessian_diagonal, loss, point.weights)
        diagonal[:, :-1] += objective.ridge(reg)
        diagonal += damping(objective, point) * np.append(objective.variances, 1)
        self.diagonal = np.where(diagonal > 0, diagonal, np.inf)

    def __call__(self, gradient: ndarray) -> ndarray:
        return _without_shift(gradient / self.diagonal)


class ClassBlocks(Preconditioner):
    """Each class's own block of the Hessian."""

    follows_weights = True
    _FLOORS = 1e-3, 0.3  # the range of `floor`

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        outputs, size = objective.shape
        self.cost = costs.class_hessians(objective)
        self.use_cost = outputs * costs.triangles(size, 1)
        self.floor, self.excess = self._FLOORS[0], 1.0

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        objective = self.objective
        self.factors: ndarray = np.empty(0)  # the old ones make room for the sums
        # More of a floor, if the last blocks asked for steps over four times too long.
        self.floor = min(max(self.floor * self.excess / 4, self._FLOORS[0]), self._FLOORS[1])
        self.excess = 1.0
        loss = objective.loss._replace(smoothing=smoothing)
        variances = objective.variances
        sums = objective.mean(curvature.class_hessians, loss, point.weights, variances)
        # A little of the features' spread stands in for the rows whose curvature is yet to come.
        typical_curvature = float(sums[:, -1, -1].mean()) + 1e-30
        extra = self.floor * typical_curvature * np.append(variances, 1)
        extra[:-1] += objective.ridge(reg)
        self.factors = np.empty(sums.shape)

        def factor(span: slice) -> None:
            some, features = self.factors[span], np.arange(len(extra))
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
        return _without_shift(step)

    def learn(self, change: ndarray, bend: float) -> None:
        self.excess *= float(np.vdot(change, self(change))) / bend

    def _spans(self) -> list[slice]:
        """Groups of classes whose blocks take about 2 MB."""
        outputs, size = self.objective.shape
        return blocks(outputs, 2**18 // size**2)


class Hessian(Preconditioner):
    follows_weights = True

    def __init__(self, objective: LinearObjective) -> None:
        super().__init__(objective)
        self.cost = costs.hessian(objective)
        self.use_cost = costs.triangles((objective.n_classes - 1) * objective.shape[1], 1)

    def renew(self, point: Point, reg: float, smoothing: float) -> None:
        objective = self.objective
        objective.use_float64()
        loss = objective.loss._replace(smoothing=smoothing)
        hessian = objective.mean(curvature.hessian, loss, point.weights)
        self.system = NewtonSystem(hessian, reg, self._damping(point) if loss.is_hinge else None)

    def _damping(self, point: Point) -> ndarray:
        """Shaped as the covariance, so that it spares small differences of large features."""
        objective = self.objective
        spread = np.diag(np.append(objective.variances, 1))
        if not len(objective.wild_columns):
            spread[:-1, :-1] = objective.covariance()
        return damping(objective, point) * spread

    def __call__(self, gradient: ndarray) -> ndarray:
        return self.system.solve(gradient)


def ladder(objective: LinearObjective) -> list[Preconditioner]:
    """Those that fit in memory, each better and dearer than the last."""
    is_narrow = objective.width <= _WIDEST_COVARIANCE
    correlated = Covariance(objective) if is_narrow else Sketch(objective)
    return _worthwhile([Variances(objective), correlated, *_from_curvatures(objective)])


def fresh_ladder(objective: LinearObjective) -> list[Preconditioner]:
    """The same, of those that see a wild row's curvature."""
    return _worthwhile([HessianDiagonal(objective), *_from_curvatures(objective)])


def damping(objective: LinearObjective, point: Point) -> float:
    """A curvature for each row, that bounds a step where a hinge is flat.

    It fades with the gradient, less a wild column's, which says nothing of how near the end is.
    """
    if not objective.loss.is_hinge:
        return 0.0
    variances = np.append(objective.variances, 1)
    slopes = np.sum(point.gradient**2, axis=0) / np.where(variances > 0, variances, np.inf)
    slopes[objective.wild_columns] = 0
    return _DAMPING * float(np.sqrt(slopes.sum()))


def _from_curvatures(objective: LinearObjective) -> list[Preconditioner]:
    outputs, size = objective.shape
    found: list[Preconditioner] = []
    if size <= _WIDEST_COVARIANCE + 1 and outputs * size**2 <= _MOST_BLOCK_ENTRIES:
        found.append(ClassBlocks(objective))
    if (objective.n_classes - 1) * size <= newton_system.MOST_WEIGHTS:
        found.append(Hessian(objective))
    return found


def _worthwhile(ladder: list[Preconditioner]) -> list[Preconditioner]:
    """Drop each that costs over half as much as a better one. The first always stays."""
    kept = ladder[-1:]
    for rung in reversed(ladder[1:-1]):
        if 2 * rung.cost <= kept[0].cost:
            kept.insert(0, rung)
    return kept if len(ladder) == 1 else [ladder[0], *kept]


def _without_shift(step: ndarray) -> ndarray:
    """The loss ignores a shift of all classes alike, which one class's curvature cannot know."""
    return step if len(step) == 1 else step - step.mean(axis=0)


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
