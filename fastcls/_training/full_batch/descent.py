"""Minimises a smooth objective, softmax's or a smoothed hinge's, by a line search method.

Nocedal and Wright (2006), "Numerical Optimization", chapter 3. A subclass chooses the directions.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.bound import lower_bound, tangent
from fastcls._training.full_batch.large_columns.column_sums import Alphas
from fastcls._training.full_batch.line_search import Point, line_search
from fastcls._training.full_batch.method import Method
from fastcls._training.full_batch.objective import LinearObjective, coef_squares
from fastcls._training.full_batch.preconditioners import Preconditioner
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.linear_sums import Plane
from fastcls._training.losses import Loss

NEGLIGIBLE = 1e-13  # an objective that tends to 0 has no relative error to stop by
_WINDOW = 10  # steps over which progress is judged, or a quarter of all if that is more
_RATE_WINDOW = 5  # steps over which the gradient's rate of shrinking is measured
_NOISE = 1e-10  # a gain over a window, as a share of the value, that is of no use
_FAST_FALL = 100  # of the squared gradient over a window; a wild row's tail gives a million
_NEWTON_SAFETY = 1e-4  # Newton's estimate of what is left must be this far within tol


class Descent(ABC):
    """One serves a whole path of regs, so that it pays once to learn about the features."""

    name: str

    def __init__(self, objective: LinearObjective, ladder: list[Preconditioner]) -> None:
        self.objective = objective
        self.preconditioner, *self.upgrades = ladder
        self.work = 0.0
        self.pass_cost = costs.gradient(objective)
        self.is_newton = False  # whether the last direction came from a fresh Hessian
        self.knows_correlations = False
        self.is_stalled_in_float32 = False

    def begin(self, loss: Loss, starts: list[ndarray], reg: float, tol: float) -> None:
        """Turn to another problem, at the best of the starts."""
        self.loss = loss
        self.reg = reg
        self.tol = tol
        self.ridge = self.objective.ridge(reg)
        self.point = min(map(self.evaluate, starts), key=lambda point: point.value)
        self.predicted_decrease = math.inf  # along the last direction, were it a straight line
        self._forget_progress()

    def evaluate(self, weights: ndarray, in_float64: bool = False) -> Point:
        self.work += self.pass_cost
        loss, gradient = self.objective.evaluate(weights, self.loss, in_float64)
        gradient[:, :-1] += self.ridge * weights[:, :-1]
        return Point(weights, loss + self.objective.penalty(weights, self.reg), gradient)

    def reevaluate(self) -> None:
        self.point = self.evaluate(self.point.weights)
        if self.is_stalled_in_float32:
            self._forget_progress()

    @abstractmethod
    def choose_preconditioner(self) -> None:
        """Before each step: `upgrade` for as long as that pays."""

    def upgrade(self) -> None:
        self.preconditioner = self.upgrades.pop(0)
        self.knows_correlations = True

    @abstractmethod
    def direction(self) -> ndarray: ...

    def learn(self, step: ndarray, change: ndarray) -> None:
        """Take note of a step, and of the gradient's change over it."""
        return

    def unlearn(self) -> None:
        """Forget those notes, which have led nowhere."""
        return

    def step(self) -> bool:
        """Returns False if steps gain nothing more, at any precision, with any preconditioner."""
        if self._move() and not self._is_stuck():
            return True
        if not self.objective.is_float64:
            self.is_stalled_in_float32 = True
            return True
        if not self.upgrades:
            return False
        self.upgrade()
        self.unlearn()
        self._forget_progress()
        return True

    def _forget_progress(self) -> None:
        self._values = [self.point.value]
        self._flattest = [self.squared_gradient]  # of the gradient, up to each step

    def _move(self) -> bool:
        direction = self.direction()
        before = self.point
        self.predicted_decrease = -float(np.vdot(before.gradient, direction))
        has_walls = len(self.objective.wild_columns) > 0
        self.point = line_search(self.evaluate, before, direction, has_walls)
        if self.point is before:
            return False
        self.learn(self.point.weights - before.weights, self.point.gradient - before.gradient)
        self._values.append(self.point.value)
        self._flattest.append(min(self.squared_gradient, self._flattest[-1]))
        return True

    def _is_stuck(self) -> bool:
        """Whether the steps are of rounding alone: neither the value nor the gradient falls."""
        window = self._window
        if len(self._values) <= window:
            return False
        gain = self._values[-1 - window] - self._values[-1]
        is_as_steep = self._flattest[-1] > self._flattest[-1 - window] / 2
        return is_as_steep and gain <= _NOISE * self._values[-1]

    @property
    def _window(self) -> int:
        return max(_WINDOW, len(self._values) // 4)

    @property
    def squared_gradient(self) -> float:
        return float(np.vdot(self.point.gradient, self.point.gradient))

    @property
    def suboptimality(self) -> float:
        """The most that the objective can still fall, if the bias is at its best."""
        return coef_squares(self.point.gradient) / (2 * self.ridge) if self.ridge else math.inf

    def steps_left(self) -> float:
        """Until the gap is within tol, if the gradient goes on shrinking as it lately has."""
        span = min(len(self._flattest) - 1, _RATE_WINDOW)
        if span < 2 or not self.ridge or not self._flattest[-1 - span] > self._flattest[-1] > 0:
            return math.inf
        rate = math.log(self._flattest[-1 - span] / self._flattest[-1]) / span
        wanted = 2 * self.ridge * self.tol * self.point.value + NEGLIGIBLE**2
        return 1 + max(math.log(self._flattest[-1] / wanted), 0) / rate

    def plane(self, point: Point, lift: float = 0.0) -> Plane:
        """The loss's tangent at a point, raised by `lift`."""
        gradient = point.gradient.copy()
        gradient[:, :-1] -= self.ridge * point.weights[:, :-1]
        loss = point.value - self.objective.penalty(point.weights, self.reg)
        return tangent(point.weights, loss + lift, gradient)

    def bound(self, point: Point, lift: float = 0.0) -> float:
        """The lower bound on the optimum that it gives."""
        return lower_bound(self.objective, self.plane(point, lift), self.reg)

    def seems_solved(self, tol: float) -> bool:
        """Whether little is left to gain, by an estimate. A wild cell can fool it."""
        allowed = tol * (self.point.value + NEGLIGIBLE)
        if self.is_newton and self.predicted_decrease <= _NEWTON_SAFETY * allowed:
            return True
        window = self._window
        if len(self._values) <= window or not self.knows_correlations:
            return False
        return self._values[-1 - window] - self._values[-1] <= allowed

    def is_flattening(self) -> bool:
        """Whether the gradient still shrinks fast, as it does while a wild row holds a column."""
        if len(self._flattest) <= _WINDOW:
            return True
        return self._flattest[-1 - _WINDOW] > _FAST_FALL * self._flattest[-1]


class DescentMethod(Method):
    """What the methods that run on a `Descent` share."""

    def __init__(self, descent: Descent) -> None:
        self.descent = descent
        self.objective = descent.objective

    @property
    def name(self) -> str:
        return f"{self.descent.name} ({self.descent.preconditioner.name})"

    def needs_float64(self, reg: float) -> str:
        if self.descent.is_stalled_in_float32:
            return "steps gain nothing"
        return self.descent.preconditioner.needs_float64(reg)

    def prepare(self) -> None:
        self.descent.choose_preconditioner()

    def reevaluate(self) -> None:
        self.descent.reevaluate()

    def balance(self, rule: StoppingRule, lift: float = 0.0, is_last: bool = False) -> None:
        """Try the dearer bound, from the tangent at the latest point."""
        if not rule.is_met and len(rule.balancer.columns):
            descent = self.descent
            alphas = Alphas(descent.loss, descent.point.weights)
            rule.prove_by_balancing(descent.plane(descent.point, lift), alphas, is_last)
