"""Minimises loss + reg × ΣW² with no learning rate, through a series of ever harder problems.

A hinge is smoothed, then sharpened. A very small reg is reached from larger ones: a step that goes
too far separates the rows, and from there the flat loss shows no way back.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.progress import Progress
from fastcls._solvers import preconditioners
from fastcls._solvers.lbfgs import History, Point, line_search
from fastcls._solvers.objective import Objective
from fastcls._solvers.whitening import Whitening

_NEGLIGIBLE = 1e-13  # an objective that tends to 0 has no relative error to stop by


class Solution(NamedTuple):
    weights: ndarray
    curve: list[float]  # the objective after each step, in the form that its stage gave it
    converged: bool


class Solver:
    """Stops within about `tol` of the least objective, relatively."""

    def __init__(
        self, objective: Objective, whitening: Whitening, reg: float,
        tol: float, max_iter: int, progress: Progress,
    ) -> None:  # fmt: skip
        self.objective, self.reg, self.tol = objective, reg, tol
        self.max_iter, self.progress = max_iter, progress
        self.precondition = preconditioners.choose(objective, whitening)
        self.curve: list[float] = []

    def minimize(self, start: ndarray) -> Solution:
        solve = self._sharpen if self.objective.margin else self._relax
        point, converged = solve(start)
        return Solution(point.weights, [*self.curve[:-1], point.value], converged)

    def _evaluate(self, weights: ndarray, reg: float, smoothing: float = 0.0) -> Point:
        loss, gradient = self.objective.evaluate(weights, smoothing)
        coef = weights[:, :-1]
        gradient[:, :-1] += 2 * reg * coef
        return Point(weights, loss + reg * float(np.vdot(coef, coef)), gradient)

    def _easier_stages(self, start: ndarray, share: float) -> int:
        """By how many factors of 16 reg lies below a share of the variance; 0 on a warm start."""
        ratio = share * self.objective.variances.mean() / self.reg if self.reg else 0
        return 0 if start.any() else int(min(math.log(max(ratio, 1), 16), 8))

    def _relax(self, start: ndarray) -> tuple[Point, bool]:
        stages = 0 if self.precondition.is_exact else self._easier_stages(start, 1e-3)
        for stage in range(stages, 0, -1):
            start = self._descend([start], self.reg * 16**stage, 0.0, 10 * self.tol)[0].weights
        return self._descend([start], self.reg, 0.0, self.tol / 4)

    def _sharpen(self, start: ndarray) -> tuple[Point, bool]:
        margin = self.objective.margin
        smoothing, factor = margin * 16.0 ** self._easier_stages(start, 0.1), 0
        best, guesses, before, gap = self._evaluate(start, self.reg), [start], None, 1.0
        while True:
            tol = max(self.tol / 4, gap / 200)
            point, converged = self._descend(guesses, self.reg, smoothing, tol)
            # The optimum moves nearly in a line as the smoothing shrinks: follow that line to 0.
            # Its value is convex in the smoothing, so the line of the values ends below the least.
            drift = (point.weights - (before or point).weights) / (factor - 1)
            rise = (point.value - (before or point).value) / (factor - 1)
            for stretch in (1, 1 + self.tol / 4):  # a stretch clears margins that rounding left
                sharp = self._evaluate(stretch * (point.weights + drift), self.reg)
                best = min(best, sharp, key=lambda point: point.value)
            gap = max(abs(best.value - point.value - rise), abs(rise) / 10)
            gap /= best.value + _NEGLIGIBLE
            if gap <= self.tol or not converged or smoothing < 1e-9 * margin:
                return best, converged and gap <= self.tol
            before, factor = point, 16 if smoothing > margin else 4
            smoothing /= factor
            guesses = [point.weights, point.weights + drift * (1 - 1 / factor)]

    def _descend(
        self, guesses: list[ndarray], reg: float, smoothing: float, tol: float
    ) -> tuple[Point, bool]:
        """Solve one stage by L-BFGS, from the best of the guesses."""

        def evaluate(weights: ndarray) -> Point:
            return self._evaluate(weights, reg, smoothing)

        point = min(map(evaluate, guesses), key=lambda point: point.value)
        values, history = [point.value], History(point.weights.size)
        precondition = self.precondition
        precondition.aim(reg, smoothing)
        while len(self.curve) < self.max_iter:
            if precondition.age >= precondition.period:
                precondition.renew(point)
                history = History(point.weights.size) if precondition.is_exact else history
            direction = history.direction(point.gradient, precondition)
            promise, size = -np.vdot(point.gradient, direction), point.value + _NEGLIGIBLE
            is_easy = tol > self.tol and promise <= 1e-4 * tol * size  # only the end needs proof
            if precondition.is_exact:  # Newton's estimate of what is left, trusted only when fresh
                if promise <= max(1e-4 * tol, 10 * self.objective.rounding) * size:
                    if precondition.age == 0:
                        return point, True
                    precondition.aim(reg, smoothing)
            elif is_easy or _recent_gain(values) <= tol * size:
                return point, True
            after = line_search(evaluate, point, direction)
            if after is point:
                return point, promise <= tol * size
            step, change = after.weights - point.weights, after.gradient - point.gradient
            if history.add(step, change):
                precondition.learn(step, change)
            point, precondition.age = after, precondition.age + 1
            values.append(point.value)
            self.curve.append(point.value)
            self.progress.advance(note=f"objective {point.value:.5g}")
        return point, False


def _recent_gain(values: list[float]) -> float:
    """How far the objective fell in the last quarter of the steps, and in at least ten."""
    return values[-1 - max(10, len(values) // 4)] - values[-1] if len(values) > 10 else math.inf
