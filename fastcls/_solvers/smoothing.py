"""The SVM through ever sharper smooth problems, for rows that can only be summed over.

Over a zone of width h, the hinge's slope rises from 0 to 1 in a line:

    loss(m) = 0 below 0,    m² / (2h) up to h,    m − h/2 above

That is nowhere above the hinge, so its tangents bound the SVM's optimum too. The zone shrinks until
it costs less than tol, and the last problem is solved until the gap is proven.
"""

import math

from numpy import ndarray

from fastcls._solvers.smooth import NEGLIGIBLE, Descent
from fastcls._solvers.stopping import GapRule

_SHRINK, _WIDE_SHRINK = 4, 16  # of the zone: the second while it is wider than the margin
_MOST_WIDE_STAGES = 8
_NARROWEST = 1e-9  # of the margin
_STAGE_ACCURACY = 0.02  # a stage is solved to this share of what its zone costs


def fit_smoothed(descent: Descent, start: ndarray, rule: GapRule) -> bool:
    """Returns whether the fit is within tol: by proof or, without a penalty, by estimate."""
    objective = descent.objective
    objective.use_float64()
    _offer(descent, start, rule)
    smoothing = objective.margin * _WIDE_SHRINK ** _wide_stages(descent, start, rule.reg)
    starts, last, zone_cost = [start], None, 1.0
    while not rule.is_over:
        tol = max(_STAGE_ACCURACY * zone_cost, rule.tol / 4)
        descent.begin(starts, rule.reg, tol, smoothing)
        _solve_stage(descent, rule, tol)
        point = descent.point
        _offer(descent, point.weights * (1 + rule.tol / 4), rule)
        shrink = _WIDE_SHRINK if smoothing > objective.margin else _SHRINK
        starts = [point.weights]
        if last is not None:
            # The optimum moves nearly in a line as the zone shrinks: follow that line.
            last_weights, last_smoothing = last
            velocity = (point.weights - last_weights) / (last_smoothing - smoothing)
            _offer(descent, (point.weights + smoothing * velocity) * (1 + rule.tol / 4), rule)
            starts.append(point.weights + (smoothing - smoothing / shrink) * velocity)
        rule.count_iteration()
        zone_cost = (rule.value - point.value) / (rule.value + NEGLIGIBLE)
        if rule.reg == 0 and zone_cost <= rule.tol:
            return len(rule.curve) < rule.max_iter
        if zone_cost <= rule.tol / 2 and not _prove(descent, rule):
            break
        if smoothing < _NARROWEST * objective.margin:
            break
        last, smoothing = (point.weights, smoothing), smoothing / shrink
    return rule.is_met


def _wide_stages(descent: Descent, start: ndarray, reg: float) -> int:
    """A zone wider than the margin acts as a larger reg. A very small reg is reached from those:
    a step that goes too far separates the rows, and from there the flat loss shows no way back."""
    if start.any() or reg == 0:
        return 0
    ratio = 0.1 * descent.objective.variances.mean() / reg
    return int(min(math.log(max(ratio, 1), _WIDE_SHRINK), _MOST_WIDE_STAGES))


def _solve_stage(descent: Descent, rule: GapRule, tol: float) -> None:
    while not rule.is_over and _step(descent, rule):
        is_proven = descent.point.value - rule.bound <= tol * descent.point.value
        if is_proven or descent.seems_solved(tol):
            return


def _prove(descent: Descent, rule: GapRule) -> bool:
    """Go on at this width. Returns True if it turns out too wide, and False if the fit is over."""
    while not rule.is_over and _step(descent, rule):
        if rule.value - descent.point.value > 0.75 * rule.tol * rule.value:
            return True
    return False


def _step(descent: Descent, rule: GapRule) -> bool:
    has_moved = descent.step()
    rule.prove(descent.bound(descent.point))
    rule.count_iteration()
    return has_moved


def _offer(descent: Descent, weights: ndarray, rule: GapRule) -> None:
    objective = descent.objective
    rule.offer(weights, objective.evaluate(weights)[0] + objective.penalty(weights, rule.reg))
