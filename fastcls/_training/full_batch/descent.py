"""What the methods for a smooth objective share: softmax, or a hinge with its kink rounded off."""

import math

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.bound import lower_bound, tangent
from fastcls._training.full_batch.large_columns.column_sums import Slopes
from fastcls._training.full_batch.line_search import Point, line_search
from fastcls._training.full_batch.objective import LinearObjective, coef_squares
from fastcls._training.linear_sums import Plane

NEGLIGIBLE = 1e-13  # an objective that tends to 0 has no relative error to stop by
_WINDOW = 10  # steps over which progress is judged, or a quarter of all if that is more
_RATE_WINDOW = 5  # steps over which the gradient's rate of shrinking is measured
_NOISE = 1e-10  # a gain over a window, as a share of the value, that is of no use
_FAST_FALL = 100  # of the squared gradient over a window; a wild row's tail gives a million
_NEWTON_SAFETY = 1e-4  # Newton's estimate of what is left must be this far within tol


class Descent:
    """Steps downhill on mean loss + reg × ΣW². A subclass chooses the directions.

    One serves a whole path of regs, so that what it learns about the features is paid for once.
    """

    def __init__(self, objective: LinearObjective) -> None:
        self.objective = objective
        self.work = 0.0
        self.pass_cost = costs.gradient(objective)
        self.is_newton = False  # whether the last direction came from a fresh Hessian
        self.knows_correlations = False

    def begin(self, starts: list[ndarray], reg: float, tol: float, smoothing: float = 0.0) -> None:
        """Turn to another problem, at the best of the starts."""
        self.reg = reg
        self.tol = tol
        self.smoothing = smoothing
        self.ridge = self.objective.ridge(reg)
        self.point = min(map(self.evaluate, starts), key=lambda point: point.value)
        self.promise = math.inf  # the fall along the last direction, were it a straight line
        self._forget_progress()

    def evaluate(self, weights: ndarray, is_exact: bool = False) -> Point:
        self.work += self.pass_cost
        loss, gradient = self.objective.evaluate(weights, self.smoothing, is_exact)
        gradient[:, :-1] += self.ridge * weights[:, :-1]
        return Point(weights, loss + self.objective.penalty(weights, self.reg), gradient)

    def direction(self) -> ndarray:
        raise NotImplementedError

    def learn(self, step: ndarray, change: ndarray) -> None:
        """Take note of a step, and of the gradient's change over it."""

    def step(self) -> bool:
        """Returns False if steps gain nothing more, at any precision, with any preconditioner."""
        while not self._move():
            if not self._escalate():
                return False
        if self._is_stuck():
            return self._escalate()
        return True

    def sharpen(self) -> bool:
        """Take better directions from now on, whatever they cost. False if there are none."""
        raise NotImplementedError

    def _escalate(self) -> bool:
        if not self.objective.is_exact:
            self.use_float64()
        elif not self.sharpen():
            return False
        self._forget_progress()
        return True

    def _forget_progress(self) -> None:
        self._values = [self.point.value]
        self._steepness = [self.steepness]

    def _move(self) -> bool:
        direction = self.direction()
        before = self.point
        self.promise = -float(np.vdot(before.gradient, direction))
        has_walls = len(self.objective.wild_columns) > 0
        self.point = line_search(self.evaluate, before, direction, has_walls)
        if self.point is before:
            return False
        self.learn(self.point.weights - before.weights, self.point.gradient - before.gradient)
        self._values.append(self.point.value)
        self._steepness.append(min(self.steepness, self._steepness[-1]))
        return True

    def _is_stuck(self) -> bool:
        """Whether the steps are of rounding alone: neither the value nor the gradient falls."""
        window = self._window
        if len(self._values) <= window:
            return False
        gain = self._values[-1 - window] - self._values[-1]
        is_as_steep = self._steepness[-1] > self._steepness[-1 - window] / 2
        return is_as_steep and gain <= _NOISE * self._values[-1]

    @property
    def _window(self) -> int:
        return max(_WINDOW, len(self._values) // 4)

    def use_float64(self) -> None:
        self.objective.use_float64()
        self.point = self.evaluate(self.point.weights)

    @property
    def steepness(self) -> float:
        """The squared length of the gradient."""
        return float(np.vdot(self.point.gradient, self.point.gradient))

    @property
    def deficit(self) -> float:
        """By how much the bound would lie below the objective, if the bias were at its best."""
        return coef_squares(self.point.gradient) / (2 * self.ridge) if self.ridge else math.inf

    def steps_left(self) -> float:
        """Until the gap is within tol, if the gradient goes on shrinking as it lately has."""
        span = min(len(self._steepness) - 1, _RATE_WINDOW)
        if span < 2 or not self.ridge or not self._steepness[-1 - span] > self._steepness[-1] > 0:
            return math.inf
        rate = math.log(self._steepness[-1 - span] / self._steepness[-1]) / span
        wanted = 2 * self.ridge * self.tol * self.point.value + NEGLIGIBLE**2
        return 1 + max(math.log(self._steepness[-1] / wanted), 0) / rate

    def plane(self, point: Point, lift: float = 0.0) -> Plane:
        """The loss's tangent at a point, raised by `lift`."""
        slopes = point.gradient.copy()
        slopes[:, :-1] -= self.ridge * point.weights[:, :-1]
        loss = point.value - self.objective.penalty(point.weights, self.reg)
        return tangent(point.weights, loss + lift, slopes)

    def slopes(self, point: Point) -> Slopes:
        """Those that make that tangent."""
        return Slopes(self.objective.loss._replace(smoothing=self.smoothing), point.weights)

    def bound(self, point: Point, lift: float = 0.0) -> float:
        """The lower bound on the optimum that it gives."""
        return lower_bound(self.objective, self.plane(point, lift), self.reg)

    def seems_solved(self, tol: float) -> bool:
        """Whether little is left to gain, by an estimate. A wild cell can fool it."""
        allowed = tol * (self.point.value + NEGLIGIBLE)
        if self.is_newton and self.promise <= _NEWTON_SAFETY * allowed:
            return True
        window = self._window
        if len(self._values) <= window or not self.knows_correlations:
            return False
        return self._values[-1 - window] - self._values[-1] <= allowed

    def is_flattening(self) -> bool:
        """Whether the gradient still shrinks fast, as it does while a wild row holds a column."""
        if len(self._steepness) <= _WINDOW:
            return True
        return self._steepness[-1 - _WINDOW] > _FAST_FALL * self._steepness[-1]
