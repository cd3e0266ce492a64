"""The SVM through ever sharper smooth problems, for rows that can only be summed over.

Over a zone of width h, the hinge's slope rises from 0 to 1 in a line:

    loss(m) = 0 below 0,    m² / (2h) up to h,    m − h/2 above

That is convex in the weights and h together, so a tangent in both, followed to h = 0, lies under
the hinge and bounds the SVM's optimum. The gap then has two parts: what the zone costs, and what is
left of the smooth problem. Each stage solves that problem until it is the smaller, and then shrinks
the zone.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.bound import lower_bound
from fastcls._training.full_batch.descent import NEGLIGIBLE, Descent
from fastcls._training.full_batch.stopping import GapRule

_SHRINK = 4  # of the zone, from one stage to the next
_WIDE_SHRINK = 16  # the same while it is wider than delta
_MOST_WIDE_STAGES = 8  # which span nearly ten powers of ten
_NARROWEST = 1e-9  # of delta
_STAGE_ACCURACY = 0.1  # a stage is proven to this share of what the last zone cost
_STALL_ACCURACY = 0.02  # or else it has stalled, by this share of that again
_MOST_ZONE_COST = 0.75  # of tol, for the last stage
_WIDENING = 0.01  # of the zone, to find the loss's slope in h
_EASY_REG = 0.1  # of the features' mean variance: the reg for which the widest zone stands


def fit_smoothed(descent: Descent, start: ndarray, rule: GapRule) -> bool:
    """Returns whether the fit is within tol: by proof or, without a penalty, by estimate."""
    objective = descent.objective
    objective.use_float64()
    _offer(descent, start, rule)
    smoothing = objective.delta * _WIDE_SHRINK ** _wide_stages(descent, start, rule.reg)
    starts = [start]
    last_weights = None  # the first stage has no predecessor
    last_smoothing = smoothing
    zone_cost = 1.0
    while not rule.is_over and smoothing >= _NARROWEST * objective.delta:
        tol = max(_STAGE_ACCURACY * zone_cost, rule.tol / 2)
        descent.begin(starts, rule.reg, tol, smoothing)
        _solve_stage(descent, rule, tol)
        weights = descent.point.weights
        # The optimum moves nearly in a line as the zone shrinks: follow that line.
        velocity = np.zeros_like(weights)
        if last_weights is not None:
            velocity = (weights - last_weights) / (last_smoothing - smoothing)
        _offer(descent, (weights + smoothing * velocity) * (1 + rule.tol / 4), rule)
        zone_cost = _judge(descent, rule)
        if zone_cost <= rule.tol / 2:
            if rule.reg == 0:
                return not rule.is_over
            zone_cost = _finish(descent, rule, zone_cost)
            if zone_cost <= _MOST_ZONE_COST * rule.tol:
                break
        last_weights = weights
        last_smoothing = smoothing
        smoothing /= _WIDE_SHRINK if smoothing > objective.delta else _SHRINK
        starts = [descent.point.weights, weights + (last_smoothing - smoothing) * velocity]
    if not rule.is_met:
        point = descent.point
        rule.prove_by_balancing(descent.plane(point), descent.slopes(point), is_last=True)
    return rule.is_met


def _wide_stages(descent: Descent, start: ndarray, reg: float) -> int:
    """A zone wider than delta acts as a larger reg. A very small reg is reached from those:
    a step that goes too far separates the rows, and from there the flat loss shows no way back."""
    if start.any() or reg == 0:
        return 0
    ratio = _EASY_REG * descent.objective.variances.mean() / reg
    return int(min(math.log(max(ratio, 1), _WIDE_SHRINK), _MOST_WIDE_STAGES))


def _solve_stage(descent: Descent, rule: GapRule, tol: float) -> None:
    while not rule.is_over and _step(descent, rule):
        if _left(descent, rule) <= tol * descent.point.value:
            return
        if descent.seems_solved(_STALL_ACCURACY * tol):
            return


def _finish(descent: Descent, rule: GapRule, zone_cost: float) -> float:
    """Go on at this width until the fit is over or stuck, or the zone costs too much after all."""
    while zone_cost <= _MOST_ZONE_COST * rule.tol and not rule.is_over and _step(descent, rule):
        if _left(descent, rule) <= (rule.tol - zone_cost) * rule.value:
            zone_cost = _judge(descent, rule)
    return zone_cost


def _judge(descent: Descent, rule: GapRule) -> float:
    """Give the rule this point and its bound. Returns the share of the gap that the zone costs."""
    objective = descent.objective
    point = descent.point
    _offer(descent, point.weights * (1 + rule.tol / 4), rule)
    wider_loss, _ = objective.evaluate(point.weights, descent.smoothing * (1 + _WIDENING))
    wider = wider_loss + objective.penalty(point.weights, rule.reg)
    lift = (point.value - wider) / _WIDENING  # by convexity, no more than the tangent's rise
    rule.prove(descent.bound(point, lift))
    rule.prove_by_balancing(descent.plane(point, lift), descent.slopes(point))
    rule.count_iteration()
    return (rule.value - point.value - lift) / (rule.value + NEGLIGIBLE)


def _left(descent: Descent, rule: GapRule) -> float:
    """About the most that the smooth objective can still fall."""
    point = descent.point
    plane = descent.plane(point)
    hope = rule.balancer.hope(plane, point.weights, rule.tol * point.value)
    return point.value - max(lower_bound(descent.objective, plane, rule.reg), hope)


def _step(descent: Descent, rule: GapRule) -> bool:
    has_moved = descent.step()
    rule.count_iteration()
    return has_moved


def _offer(descent: Descent, weights: ndarray, rule: GapRule) -> None:
    rule.offer(weights, descent.objective.value(weights, rule.reg))
