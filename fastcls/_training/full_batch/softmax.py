"""Fits softmax: descend until the gap is proven or, without a penalty, until nothing is gained."""

from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.descent import NEGLIGIBLE, Descent
from fastcls._training.full_batch.stopping import GapRule

_NEAR = 1.5  # the deficit is about the gap, and far cheaper to find
_SETTLED_SHARE = 0.25  # of tol, that the last steps may have gained: later ones gain some more


def fit_softmax(descent: Descent, starts: list[ndarray], rule: GapRule) -> bool:
    """Returns whether the fit is within tol: by proof or, without a penalty, by estimate."""
    descent.begin(starts, rule.reg, rule.tol)
    _record(descent, rule)
    is_settled = False
    while not (rule.is_over or is_settled):
        has_moved = descent.step()
        _record(descent, rule)
        rule.count_iteration(descent.deficit / (rule.value + NEGLIGIBLE))
        is_settled = rule.reg == 0 and _is_settled(descent, rule, has_moved)
        if not has_moved:
            break
    if not rule.is_exact:
        _confirm(descent, rule)
    elif not rule.is_met:
        rule.prove(descent.bound(descent.point))
    _balance(descent, rule, is_last=True)
    return rule.is_met or is_settled


def _is_settled(descent: Descent, rule: GapRule, has_moved: bool) -> bool:
    if not has_moved:
        return descent.promise <= rule.tol * (rule.value + NEGLIGIBLE)
    if not descent.seems_solved(_SETTLED_SHARE * rule.tol):
        return False
    return rule.value < NEGLIGIBLE or not descent.is_flattening()


def _balance(descent: Descent, rule: GapRule, is_last: bool = False) -> None:
    """Try the dearer bound, unless the plain one is likely to end the fit sooner."""
    if rule.is_met or not len(rule.balancer.columns):
        return
    work_left = descent.steps_left() * descent.pass_cost
    if is_last or work_left > costs.balancing(descent.objective, n_columns=1):
        point = descent.point
        rule.prove_by_balancing(descent.plane(point), descent.slopes(point), is_last)


def _record(descent: Descent, rule: GapRule) -> None:
    """Give the rule the latest point and, once it could be of use, its bound."""
    point = descent.point
    rule.replace(point.weights, point.value, descent.objective.is_exact)
    if descent.deficit <= _NEAR * rule.reachable_tol * point.value:
        rule.prove(descent.bound(point))
    _balance(descent, rule)
    if rule.is_met and not rule.is_exact:
        _confirm(descent, rule)
        if not rule.is_met:
            descent.use_float64()


def _confirm(descent: Descent, rule: GapRule) -> None:
    point = descent.evaluate(descent.point.weights, is_exact=True)
    rule.replace(point.weights, point.value, is_exact=True)
    rule.prove(descent.bound(point))
