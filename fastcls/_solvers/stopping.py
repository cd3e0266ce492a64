"""The stopping rule of every full-batch fit: stop once the optimality gap is proven within tol."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import checkpoint
from fastcls._runtime.progress import Progress

_ROUNDING = 1e-13  # added to a gap: float64's sums over many rows are good to about this


class Goal(NamedTuple):
    reg: float
    tol: float
    max_iter: int


class GapRule:
    """Keeps the best weights so far, and the best lower bound on the least objective."""

    def __init__(self, goal: Goal, start: ndarray, progress: Progress) -> None:
        self.reg, self.tol, self.max_iter = goal
        self.reachable_tol = max(self.tol, 2 * _ROUNDING)
        self.weights = start
        self.value = math.inf
        self.bound = 0.0
        self.is_exact = True  # whether the value and the bound come from float64 alone
        self.curve: list[float] = []
        self._progress = progress

    @property
    def gap(self) -> float:
        """At least (objective − optimum) / objective."""
        if self.reg == 0 or self.value == math.inf:
            return math.inf
        if self.value <= 0:
            return 0.0
        return min(max(1 - self.bound / self.value, 0) + _ROUNDING, 1.0)

    @property
    def is_met(self) -> bool:
        return self.gap <= self.tol

    @property
    def is_over(self) -> bool:
        return self.gap <= self.reachable_tol or len(self.curve) >= self.max_iter

    def offer(self, weights: ndarray, value: float, is_exact: bool = True) -> None:
        """Consider weights with this true objective."""
        self.is_exact &= is_exact
        if value < self.value:
            self.weights = weights
            self.value = value

    def replace(self, weights: ndarray, value: float, is_exact: bool) -> None:
        """Take these weights for the best, even if rounding made earlier ones look better."""
        if is_exact and not self.is_exact:
            self.bound = 0.0  # float32 proves nothing
        self.weights = weights
        self.value = value
        self.is_exact = is_exact

    def prove(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def count_iteration(self, estimated_gap: float = math.inf) -> None:
        """The bar shows how many of the digits between a gap of 1 and tol are won."""
        checkpoint()
        if len(self.curve) < self.max_iter:
            self.curve.append(self.value)
        if self._progress.show:
            gap = min(max(min(self.gap, estimated_gap), _ROUNDING), 1.0)
            share = math.log(gap) / math.log(min(max(self.tol, _ROUNDING), 0.5))
            self._progress.reach(share, note=f"objective {self.value:.5g}, gap {gap:.1e}")

    def final_curve(self) -> list[float]:
        """It ends at the final objective. Where rounding put an earlier one lower, it is raised."""
        earlier = np.minimum.accumulate(self.curve[:-1])
        return [*np.maximum(earlier, self.value).tolist(), self.value]
