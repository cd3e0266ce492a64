"""Fits softmax: descend until the gap is proven or, where that would be slow, until it stalls."""

from numpy import ndarray

from fastcls._solvers.smooth import NEGLIGIBLE, Descent
from fastcls._solvers.stopping import GapRule

_PROOF_BUDGET = 4e9  # work, about a quarter of a second, that a proof is always worth
_NEAR = 1.5  # the deficit is about the gap, and far cheaper to find
_STALL_SHARE = 0.25  # of tol: what the last steps may have gained, since later ones gain some more


def fit_softmax(descent: Descent, starts: list[ndarray], rule: GapRule) -> bool:
    """Returns whether the fit is within tol, by proof or by the test for a stall."""
    work_before = descent.work
    needs_proof = rule.reg > 0 and len(descent.objective.wild_columns) > 0  # they can fake a stall
    descent.begin(starts, rule.reg, rule.tol)
    _record(descent, rule)
    has_stalled = False
    while not rule.is_over:
        has_moved = descent.step()
        _record(descent, rule)
        rule.count_iteration(descent.deficit / (rule.value + NEGLIGIBLE))
        if not has_moved:
            has_stalled = descent.promise <= rule.tol * (rule.value + NEGLIGIBLE)
            break
        has_stalled = descent.seems_solved(_STALL_SHARE * rule.tol)
        if has_stalled and rule.value < NEGLIGIBLE and rule.reg == 0:
            break
        is_proof_cheap = rule.reg > 0 and descent.work - work_before < _PROOF_BUDGET
        if has_stalled and not (needs_proof or is_proof_cheap or descent.is_flattening()):
            break
        has_stalled = False
    if not rule.is_exact:
        _confirm(descent, rule)
    elif not rule.is_met:
        rule.prove(descent.bound(descent.point))
    return rule.is_met or (has_stalled and not needs_proof)


def _record(descent: Descent, rule: GapRule) -> None:
    """Give the rule the latest point and, once it could be of use, its bound."""
    point = descent.point
    rule.replace(point.weights, point.value, descent.objective.is_exact)
    if descent.deficit <= _NEAR * rule.reachable_tol * point.value:
        rule.prove(descent.bound(point))
    if rule.is_met and not rule.is_exact:
        _confirm(descent, rule)
        if not rule.is_met:
            descent.use_float64()


def _confirm(descent: Descent, rule: GapRule) -> None:
    point = descent.evaluate(descent.point.weights, is_exact=True)
    rule.replace(point.weights, point.value, is_exact=True)
    rule.prove(descent.bound(point))
