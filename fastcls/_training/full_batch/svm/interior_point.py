"""The SVM by Mehrotra's interior-point method, on the pairs that lie near a kink.

A pair's margin is split as m = loss − spare, both positive. With its slope a, the optimum has

    ridge·W + mean of a·∂m/∂W = 0          a·spare = μ          (1 − a)·loss = μ          for μ → 0.

Newton's method follows these as μ shrinks. It takes 10 to 30 steps whatever the features' scales,
and each solves one system, in which a pair has the curvature 1 / (loss/(1 − a) + spare/a).

The other pairs keep the slope 0 or 1, and so add a constant gradient. A pass over all rows then
shows whether any of them has crossed its kink. If so, more pairs join and the method runs again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.bound import lower_bound
from fastcls._training.full_batch.large_columns.column_sums import Slopes
from fastcls._training.full_batch.newton_system import NewtonSystem
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.stopping import GapRule
from fastcls._training.full_batch.svm.pairs import PairSet, all_margins
from fastcls._training.linear_sums import Plane
from fastcls._training.shard import Shard

_PAIRS_PER_WEIGHT = 4  # at the optimum there is up to one pair on a kink for each weight
_MOST_PAIRS = 2**19  # whose vectors take 100 MB
_MOST_VALUES = 2**23  # of the staged rows: 64 MB
_TYPICAL_STEPS = 15  # by which its cost is estimated
_MOST_STEPS = 80  # far more than it needs, unless rounding stops it
_TO_BOUNDARY = 0.995  # the share of the way to a bound that a step may go
_ROUNDING = 1e-14  # of the objective; a smaller μ gains nothing


class _Variables(NamedTuple):
    """A point, or a direction."""

    weights: ndarray
    multipliers: ndarray  # (2, pairs): a and 1 − a
    slacks: ndarray  # (2, pairs): spare and loss


def cost(objective: LinearObjective, n_unsettled: int) -> float:
    n_pairs = _set_size(objective, n_unsettled)
    steps = _TYPICAL_STEPS * costs.interior_step(objective, n_pairs)
    return steps + 4 * costs.staged_pass(objective)


def _set_size(objective: LinearObjective, n_unsettled: int) -> int:
    n_wrong = objective.n_classes - 1
    wanted = max(_PAIRS_PER_WEIGHT * n_wrong * objective.shape[1], 2 * n_unsettled)
    n_pairs = n_wrong * objective.n_rows
    return n_pairs if 2 * wanted > n_pairs else wanted


def solve(
    objective: LinearObjective,
    shard: Shard,
    rule: GapRule,
    start: ndarray,
    slopes: ndarray,
    wild: ndarray,
) -> bool:
    """Go on from these weights, and from slopes of (rows, classes), which are updated.

    Returns False if the pairs that matter are too many to hold.
    """
    objective.use_float64()
    margins = all_margins(objective, shard, start)
    is_pair = margins > -np.inf
    is_chosen = (slopes > 0) & (slopes < 1)
    is_chosen[wild] = is_pair[wild]
    size = _set_size(objective, int(is_chosen.sum()))
    distances = np.where(is_pair, abs(margins), np.inf)
    while not rule.is_over:
        size = min(size, int(is_pair.sum()))
        is_chosen |= distances <= np.partition(distances, size - 1, axis=None)[size - 1]
        n_chosen = np.count_nonzero(is_chosen)
        n_rows = np.count_nonzero(is_chosen.any(axis=1))
        if n_chosen > _MOST_PAIRS or n_rows * objective.shape[1] > _MOST_VALUES:
            return False
        pairs = PairSet(objective, shard, is_chosen, is_violated=margins > 0)
        found = _follow_path(objective, pairs, start, rule)
        slopes[:] = margins > 0
        slopes[is_chosen] = found.multipliers[0]
        if not rule.is_over:
            plane = pairs.plane(found.multipliers[0])
            table = Slopes(objective.loss, found.weights, slopes)
            rule.prove_by_balancing(plane, table, is_last=True)
        if pairs.is_whole:
            break
        new_margins = all_margins(objective, shard, found.weights)
        loss = shard.data.weights @ np.maximum(new_margins, 0).sum(axis=1) / shard.summary.weight
        rule.offer(found.weights, loss + objective.penalty(found.weights, rule.reg))
        rule.count_iteration()
        start = rule.weights
        has_crossed = ((new_margins > 0) != (margins > 0)) & ~is_chosen
        if np.count_nonzero(has_crossed) <= n_chosen:
            is_chosen |= has_crossed
            size *= 2
        else:  # so few pairs could not hold the weights near their place
            size *= 4
    return True


def _follow_path(
    objective: LinearObjective, pairs: PairSet, start: ndarray, rule: GapRule
) -> _Variables:
    """Solve for these pairs. Every step's slopes give a lower bound for the whole problem."""
    margins = pairs.margins(start)
    # At an ordinary slope, a wild row's gradient would swamp the rest. So it starts far smaller.
    lowered = margins - objective.delta * pairs.wildness()
    point = _central_point(start, lowered, objective.delta)
    for _ in range(_MOST_STEPS):
        plane = pairs.plane(point.multipliers[0])
        value = pairs.loss(point.weights, margins) + objective.penalty(point.weights, rule.reg)
        rule.prove(lower_bound(objective, plane, rule.reg))
        if pairs.is_whole:
            rule.offer(point.weights, value)
        rule.count_iteration()
        # The value lacks the loss of any other pair that has crossed, so leave some tol for those.
        is_solved = not pairs.is_whole and value - rule.bound <= rule.tol / 4 * value
        mu = pairs.mean(point.multipliers * point.slacks)
        if rule.is_over or is_solved or not mu * pairs.weight > _ROUNDING * abs(value):
            break
        point = _step(objective, pairs, point, plane, margins, rule.reg)
        margins = pairs.margins(point.weights)
    return point


def _central_point(weights: ndarray, margins: ndarray, delta: float) -> _Variables:
    """The slopes and slacks that meet the last two conditions at these weights, for a large μ."""
    mu = delta / 4
    root = np.hypot(mu, margins / 2)
    larger = root + abs(margins) / 2
    smaller = mu**2 / larger  # which is root − |m|/2, without cancellation
    is_violated = margins > 0
    slacks = mu + np.where([~is_violated, is_violated], larger, smaller)
    return _Variables(weights, mu / slacks, slacks)


def _step(
    objective: LinearObjective,
    pairs: PairSet,
    point: _Variables,
    plane: Plane,
    margins: ndarray,
    reg: float,
) -> _Variables:
    """Predict how far μ can fall, and then correct for the products that Newton's step ignores."""
    weights, multipliers, slacks = point
    ratios = slacks / multipliers
    curvatures = 1 / (ratios[0] + ratios[1])
    system = NewtonSystem(pairs.hessian(curvatures), reg)
    residual = plane.slopes.copy()
    residual[:, :-1] += objective.ridge(reg) * weights[:, :-1]

    def direction(targets: ndarray) -> _Variables:
        """Towards multipliers × slacks = targets."""
        wanted_slacks = targets / multipliers
        errors = margins + wanted_slacks[0] - wanted_slacks[1]
        weights_change = system.solve(-residual - pairs.gradient(curvatures * errors))
        slopes_change = curvatures * (pairs.margin_changes(weights_change) + errors)
        changes = np.array([slopes_change, -slopes_change])
        return _Variables(weights_change, changes, wanted_slacks - slacks - ratios * changes)

    guess = direction(np.zeros_like(slacks))
    ahead = _moved(point, guess, _longest_step(point, guess))
    mu = pairs.mean(multipliers * slacks)
    target = mu * (pairs.mean(ahead.multipliers * ahead.slacks) / mu) ** 3
    corrected = direction(target - guess.multipliers * guess.slacks)
    return _moved(point, corrected, _TO_BOUNDARY * _longest_step(point, corrected))


def _longest_step(point: _Variables, direction: _Variables) -> float:
    """Up to 1, that leaves no multiplier or slack negative."""
    multipliers = (direction.multipliers / point.multipliers).min()
    slacks = (direction.slacks / point.slacks).min()
    fastest_fall = -float(min(multipliers, slacks))
    return 1 / max(fastest_fall, 1) if math.isfinite(fastest_fall) else 0.0


def _moved(point: _Variables, direction: _Variables, length: float) -> _Variables:
    return _Variables(*(now + length * change for now, change in zip(point, direction)))
