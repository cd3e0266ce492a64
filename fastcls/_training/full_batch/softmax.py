"""Minimises the mean softmax loss + reg × ΣW², which is smooth, so that one `Descent` does it.

The bound is that of the tangent plane. It is the dual objective of Yu, Huang and Lin (2011), "Dual
coordinate descent methods for logistic regression and maximum entropy models".
"""

import math
from collections import deque

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs
from fastcls._training.full_batch.descent import NEGLIGIBLE, Descent, DescentMethod
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.small.newton import Newton
from fastcls._training.full_batch.solver import Solver
from fastcls._training.full_batch.stopping import StoppingRule

_NEAR = 1.5  # times tol: an estimated gap from which the dearer proof is worth trying
_FLOAT32_GAP = 1e-6  # the bound pays for the bias's gradient, which float32 leaves near 1e-7
_CONVERGED_SHARE = 0.25  # of tol, that the last steps may have gained: later ones gain some more


class SoftmaxSolver(Solver):
    name = "softmax"
    small_method = Newton
    is_serial = False
    uses_class_means = True
    most_inflation = math.inf  # its preconditioners see correlations

    def __init__(self, objective: LinearObjective, start: ndarray) -> None:
        super().__init__(objective, start)
        self.last_fits: deque[tuple[float, ndarray]] = deque(maxlen=2)  # reg and weights

    def solve(self, rule: StoppingRule) -> None:
        self.follow(_SoftmaxDescent(self.descent, self._starts(rule.reg)), rule)
        self.last_fits.append((rule.reg, rule.weights))

    def _starts(self, reg: float) -> list[ndarray]:
        """The last weights and, since they move nearly in a line with log(reg), a guess ahead."""
        if len(self.last_fits) == 2:
            (older_reg, older), (last_reg, last) = self.last_fits
            if older_reg > last_reg > reg > 0:
                stride = math.log(last_reg / reg) / math.log(older_reg / last_reg)
                return [last, last + stride * (last - older)]
        if self.objective.has_bias and not self.weights.any():
            return [self._priors()]
        return [self.weights]

    def _priors(self) -> ndarray:
        """The best biases alone. From 0, a rare class's gets there slowly."""
        weights = np.zeros_like(self.weights)
        shares = self.objective.features.class_shares
        logs = np.log(shares)
        weights[:, -1] = logs[1] - logs[0] if len(shares) == 2 else logs - logs.mean()
        return weights


class _SoftmaxDescent(DescentMethod):
    def __init__(self, descent: Descent, starts: list[ndarray]) -> None:
        super().__init__(descent)
        self.starts = starts

    def needs_float64(self, reg: float) -> str:
        if self.estimated_gap < _FLOAT32_GAP and self.descent.tol < _FLOAT32_GAP:
            return "its rounding would keep the gap open"
        return super().needs_float64(reg)

    def begin(self, rule: StoppingRule) -> None:
        self.descent.begin(self.objective.loss, self.starts, rule.reg, rule.tol)
        self._report(rule)

    def step(self, rule: StoppingRule) -> bool:
        can_go_on = self.descent.step()
        self._report(rule)
        if rule.reg == 0 and self._has_converged(rule, can_go_on):
            rule.accept()
        return can_go_on

    def confirm(self, rule: StoppingRule) -> None:
        point = self.descent.evaluate(self.descent.point.weights, in_float64=True)
        rule.replace(point.weights, point.value, is_float64=True)
        rule.prove(self.descent.bound(point))

    def finish(self, rule: StoppingRule) -> None:
        if self.objective.is_float64 and not rule.is_met:
            rule.prove(self.descent.bound(self.descent.point))
        self.balance(rule, is_last=True)

    def _report(self, rule: StoppingRule) -> None:
        """The latest point and, once it could be of use, its bound."""
        descent = self.descent
        point = descent.point
        rule.replace(point.weights, point.value, self.objective.is_float64)
        suboptimality = descent.suboptimality
        self.estimated_gap = suboptimality / (point.value + NEGLIGIBLE)
        if suboptimality <= _NEAR * rule.reachable_tol * point.value:
            rule.prove(descent.bound(point))
        if len(rule.balancer.columns) and not self._is_nearly_done():
            self.balance(rule)

    def _is_nearly_done(self) -> bool:
        """Whether the plain bound is likely to end the fit sooner than balancing would."""
        work_left = self.descent.steps_left() * self.descent.pass_cost
        return work_left <= costs.balancing(self.objective, n_columns=1)

    def _has_converged(self, rule: StoppingRule, can_go_on: bool) -> bool:
        descent = self.descent
        if not can_go_on:
            return descent.predicted_decrease <= rule.tol * (rule.value + NEGLIGIBLE)
        if not descent.seems_solved(_CONVERGED_SHARE * rule.tol):
            return False
        return rule.value < NEGLIGIBLE or not descent.is_flattening()
