"""The stopping rule of every full-batch fit: stop once the optimality gap is proven within tol.

Methods report weights and lower bounds to it, and it alone says when a fit is over.
"""

import math
from collections.abc import Callable
from itertools import accumulate

from numpy import ndarray

from fastcls._runtime.pool import checkpoint
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Goal
from fastcls._training.full_batch.large_columns.balancing import Balancer
from fastcls._training.full_batch.large_columns.column_sums import Alphas
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.linear_sums import Plane

_ROUNDING = 1e-13  # added to a gap: float64's sums over many rows are good to about this
_UNDERFLOW = 1e-300  # a smaller objective has lost its digits, or soon will


def proven_gap(value: float, bound: float) -> float:
    """At least (objective − optimum) / objective."""
    if not value < math.inf:
        return math.inf
    if value < _UNDERFLOW:
        return 1.0
    return float(min(max(1 - bound / value, 0) + _ROUNDING, 1))


def falling(curve: list[float], value: float) -> list[float]:
    """It ends at the final objective. Where rounding put an earlier one lower, it is raised."""
    return [*(max(earlier, value) for earlier in accumulate(curve[:-1], min)), value]


def progress_note(value: float, gap: float) -> str:
    return f"objective {value:.5g}, gap {gap:.1e}"


class StoppingRule:
    """Keeps the best weights so far, and the best lower bound on the least objective.

    A method whose objective may rise has to `offer` its weights. A descent's latest are its best.
    """

    def __init__(
        self,
        objective: LinearObjective,
        goal: Goal,
        start: ndarray,
        progress: Progress,
        should_pause: Callable[[int, float], bool],
    ) -> None:
        """`should_pause` is asked after each iteration, with their number and the gap."""
        self.reg, self.tol, self.max_iter = goal
        self.balancer = Balancer(objective, self.reg)
        self.reachable_tol = max(self.tol, 2 * _ROUNDING)
        self.weights = start
        self.value = math.inf
        self.bound = 0.0
        self.is_float64 = True  # whether the value and the bound come from float64 alone
        self.was_misled = False  # whether float64 has refuted a gap that float32 found
        self.curve: list[float] = []
        self._float64_bound = 0.0  # that is kept when those from float32 are dropped
        self._progress = progress
        self._should_pause = should_pause
        self._is_paused = False
        self._is_accepted = False

    @property
    def gap(self) -> float:
        return self.gap_of(self.value)

    def gap_of(self, value: float) -> float:
        """The same, of other weights."""
        return proven_gap(value, self.bound) if self.reg else math.inf

    @property
    def is_met(self) -> bool:
        return self.gap <= self.tol

    @property
    def is_solved(self) -> bool:
        """Within tol: by proof or, without a penalty, by estimate."""
        return self.is_met or self._is_accepted

    @property
    def is_over(self) -> bool:
        if self._is_accepted or self.gap <= self.reachable_tol:
            return True
        return self._is_paused or len(self.curve) >= self.max_iter

    def stretched(self, weights: ndarray) -> ndarray:
        """A little longer, at a cost of half of tol at most.

        If no row is wrong, a kink's least violation outweighs the penalty. A stretch clears it.
        """
        return weights * (1 + self.reachable_tol / 4)

    def offer(self, weights: ndarray, value: float, is_float64: bool = True) -> None:
        """Consider weights with this true objective."""
        self.is_float64 &= is_float64
        if value < self.value:
            self.weights = weights
            self.value = value

    def replace(self, weights: ndarray, value: float, is_float64: bool) -> None:
        """Take these weights for the best, even if rounding made earlier ones look better."""
        if is_float64 and not self.is_float64:
            self.bound = self._float64_bound  # float32 proves nothing
        self.weights = weights
        self.value = value
        self.is_float64 = is_float64

    def prove(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def accept(self) -> None:
        """Without a penalty there is no bound, and a method's estimate must do."""
        assert self.reg == 0
        self._is_accepted = True

    def prove_by_balancing(self, plane: Plane, alphas: Alphas, is_last: bool = False) -> None:
        """If large columns alone keep this plane from ending the fit, cancel its gradient there.

        Once no steps are left, it is worth trying at once, and even just to halve the gap.
        """
        if not self.is_met and self.balancer.is_due(is_last):
            wanted = self.value * (1 - (self.gap / 2 if is_last else self.reachable_tol))
            allowed = self.value * self.reachable_tol
            bound = self.balancer.bound(plane, alphas, wanted, allowed, is_last)
            if bound > 2 * self.value:  # which no true bound is: its sums have cancelled
                return
            self._float64_bound = max(self._float64_bound, bound)
            self.prove(bound)

    def count_iteration(self, estimated_gap: float = math.inf) -> None:
        """The bar shows how many of the digits between a gap of 1 and tol are won."""
        checkpoint()
        if len(self.curve) < self.max_iter:
            self.curve.append(self.value)
        if not self.is_over:
            self._is_paused = self._should_pause(len(self.curve), self.gap)
        if self._progress.show:
            gap = min(max(min(self.gap, estimated_gap), _ROUNDING), 1.0)
            share = math.log(gap) / math.log(min(max(self.tol, _ROUNDING), 0.5))
            self._progress.reach(share, note=progress_note(self.value, gap))
