"""The steps of the interior-point method, for a fixed set of pairs.

Mehrotra (1992), "On the implementation of a primal-dual interior point method".

A pair's margin is split as m = loss − spare, both positive. With its alpha, the optimum has

    ridge·W + mean of α·∂m/∂W = 0          α·spare = μ          (1 − α)·loss = μ          for μ → 0.

Newton's method follows these as μ shrinks. It takes 10 to 30 steps whatever the features' scales,
and each solves one system, in which a pair has the curvature 1 / (loss/(1 − α) + spare/α).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.newton_system import NewtonSystem
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.svm.pairs import PairSet

_MOST_STEPS = 80  # far more than it needs, unless rounding stops it
_TO_BOUNDARY = 0.995  # the share of the way to a bound that a step may go
_ROUNDING = 1e-14  # of the objective; a smaller μ gains nothing


class _Variables(NamedTuple):
    """A point, or a direction."""

    weights: ndarray
    multipliers: ndarray  # (2, pairs): α and 1 − α
    slacks: ndarray  # (2, pairs): spare and loss


class CentralPath:
    """At each point, the alphas give a `plane` under the loss of all pairs, chosen or not."""

    def __init__(
        self, objective: LinearObjective, pairs: PairSet, start: ndarray, reg: float
    ) -> None:
        self.objective = objective
        self.pairs = pairs
        self.reg = reg
        self.n_steps = 0
        margins = pairs.margins(start)
        # At an ordinary alpha, a wild row's gradient would swamp the rest. So it starts smaller.
        lowered = margins - objective.delta * pairs.wildness()
        self._arrive(_central_point(start, lowered, objective.delta), margins)

    @property
    def is_at_end(self) -> bool:
        has_digits_left = self.mu * self.pairs.weight > _ROUNDING * abs(self.value)
        return self.n_steps >= _MOST_STEPS or not has_digits_left

    def step(self) -> None:
        """Predict how far μ can fall, and then correct for the products that Newton's ignores."""
        pairs = self.pairs
        point = self.point
        weights, multipliers, slacks = point
        ratios = slacks / multipliers
        curvatures = 1 / (ratios[0] + ratios[1])
        system = NewtonSystem(pairs.hessian(curvatures), self.reg)
        residual = self.plane.gradient.copy()
        residual[:, :-1] += self.objective.ridge(self.reg) * weights[:, :-1]

        def direction(targets: ndarray) -> _Variables:
            """Towards multipliers × slacks = targets."""
            wanted_slacks = targets / multipliers
            errors = self.margins + wanted_slacks[0] - wanted_slacks[1]
            weights_change = system.solve(-residual - pairs.gradient(curvatures * errors))
            alphas_change = curvatures * (pairs.margin_changes(weights_change) + errors)
            changes = np.array([alphas_change, -alphas_change])
            return _Variables(weights_change, changes, wanted_slacks - slacks - ratios * changes)

        predictor = direction(np.zeros_like(slacks))
        ahead = _moved(point, predictor, _longest_step(point, predictor))
        target = self.mu * (pairs.mean(ahead.multipliers * ahead.slacks) / self.mu) ** 3
        corrector = direction(target - predictor.multipliers * predictor.slacks)
        point = _moved(point, corrector, _TO_BOUNDARY * _longest_step(point, corrector))
        self._arrive(point, pairs.margins(point.weights))
        self.n_steps += 1

    def _arrive(self, point: _Variables, margins: ndarray) -> None:
        self.point = point
        self.margins = margins
        self.weights = point.weights
        self.alphas = point.multipliers[0]
        self.mu = self.pairs.mean(point.multipliers * point.slacks)
        self.plane = self.pairs.plane(self.alphas)
        penalty = self.objective.penalty(point.weights, self.reg)
        self.value = self.pairs.loss(point.weights, margins) + penalty  # unless others have crossed


def _central_point(weights: ndarray, margins: ndarray, delta: float) -> _Variables:
    """The alphas and slacks that meet the last two conditions at these weights, for a large μ."""
    mu = delta / 4
    root = np.hypot(mu, margins / 2)
    larger = root + abs(margins) / 2
    smaller = mu**2 / larger  # which is root − |m|/2, without cancellation
    is_violated = margins > 0
    slacks = mu + np.where([~is_violated, is_violated], larger, smaller)
    return _Variables(weights, mu / slacks, slacks)


def _longest_step(point: _Variables, direction: _Variables) -> float:
    """Up to 1, that leaves no multiplier or slack negative."""
    multipliers = (direction.multipliers / point.multipliers).min()
    slacks = (direction.slacks / point.slacks).min()
    fastest_fall = -float(min(multipliers, slacks))
    return 1 / max(fastest_fall, 1) if math.isfinite(fastest_fall) else 0.0


def _moved(point: _Variables, direction: _Variables, length: float) -> _Variables:
    return _Variables(*(now + length * change for now, change in zip(point, direction)))
