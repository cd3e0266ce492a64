"""Minimises loss + reg × ΣW² with no learning rate. A hinge is smoothed, then sharpened in stages."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._solvers import preconditioners
from fastcls._solvers.lbfgs import History, Point, line_search
from fastcls._solvers.objective import Objective
from fastcls._solvers.whitening import Whitening

SHARPENING = 4
NEGLIGIBLE = 1e-13  # an objective that tends to 0 has no relative error to stop by
DEBUG=False

class Solution(NamedTuple):
    weights: ndarray
    curve: list[float]
    converged: bool


class Solver:
    def __init__(
        self, objective: Objective, whitening: Whitening, reg: float,
        tol: float, max_iter: int, report: Callable[[float], None],
    ) -> None:  # fmt: skip
        self.objective, self.reg, self.tol = objective, reg, tol
        self.max_iter, self.report = max_iter, report
        self.precondition = preconditioners.choose(objective, whitening, reg)
        self.history = History(objective.shape[0] * objective.shape[1])
        self.curve: list[float] = []
        self.smoothing = 0.0

    def minimize(self, start: ndarray) -> Solution:
        if self.objective.margin:
            return self._sharpen(start)
        point, converged = self._descend(self._evaluate(start), self.tol / 4)
        return Solution(point.weights, self.curve or [point.value], converged)

    def _evaluate(self, weights: ndarray, is_sharp: bool = False) -> Point:
        loss, gradient = self.objective.evaluate(weights, 0.0 if is_sharp else self.smoothing)
        coef = weights[:, :-1]
        gradient[:, :-1] += 2 * self.reg * coef
        return Point(weights, loss + self.reg * float(np.vdot(coef, coef)), gradient)

    def _sharpen(self, start: ndarray) -> Solution:
        """The smoothed optimum is below the true one, so the gap between them bounds the error."""
        self.smoothing = self.objective.margin
        best = self._evaluate(start, is_sharp=True)
        guesses, before, gap = [start], None, 1.0
        while True:
            point = min(map(self._evaluate, guesses), key=lambda point: point.value)
            point, converged = self._descend(point, max(self.tol / 4, gap / 100))
            # The optimum moves nearly in a line as the smoothing shrinks.
            drift = 0 if before is None else (point.weights - before) / (SHARPENING - 1)
            guesses = [point.weights, point.weights + drift * (1 - 1 / SHARPENING)]
            sharp = [self._evaluate(w, is_sharp=True) for w in (point.weights, point.weights + drift)]
            best = min(best, *sharp, key=lambda point: point.value)
            gap = (best.value - point.value) / (best.value + NEGLIGIBLE)
            if DEBUG: print(f"{self.smoothing:.2g} it {len(self.curve)} smooth {point.value:.6g} sharp {sharp[0].value:.6g} {sharp[1].value:.6g} gap {gap:.2g}")
            if gap <= self.tol or not converged or self.smoothing < 1e-9 * self.objective.margin:
                return Solution(best.weights, [*self.curve[:-1], best.value], converged and gap <= self.tol)
            before, self.smoothing = point.weights, self.smoothing / SHARPENING

    def _descend(self, point: Point, tol: float) -> tuple[Point, bool]:
        """Go on until the objective is within a relative `tol` of its least, as far as one can tell."""
        values, precondition, verify = [point.value], self.precondition, True
        while len(self.curve) < self.max_iter:
            is_fresh = precondition.renew(point.weights, point.gradient, self.smoothing, verify)
            if is_fresh:
                self.history.pairs.clear()
            direction = self.history.direction(point.gradient, precondition)
            promise, size = -np.vdot(point.gradient, direction), point.value + NEGLIGIBLE
            if precondition.is_exact:
                verify = promise <= max(1e-4 * tol, self.objective.rounding * 10) * size
                if verify and is_fresh:
                    return point, True
            else:
                window = max(10, len(values) // 4)
                if len(values) > window and values[-1 - window] - point.value <= tol * size:
                    return point, True
            after = line_search(self._evaluate, point, direction)
            if after is point:
                return point, promise <= tol * size
            step, change = after.weights - point.weights, after.gradient - point.gradient
            if self.history.add(step, change):
                precondition.learn(step, change)
            point = after
            values.append(point.value)
            self.curve.append(point.value)
            self.report(point.value)
        return point, False
