"""Solves the SVM through ever sharper smooth problems, for rows that can only be summed over.

Chapelle (2007), "Training a support vector machine in the primal".

The hinge that is smoothed over a width h is convex in the weights and h together. So a tangent in
both, followed to h = 0, lies under the true hinge and bounds the SVM's optimum. The gap then has
two parts: what the smoothing costs, and what is left of the smooth problem. Each stage solves that
problem until it is the smaller, and the next has a narrower width.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._training.full_batch.bound import lower_bound
from fastcls._training.full_batch.descent import NEGLIGIBLE, Descent, DescentMethod
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.losses import Hinge

_SHRINK = 4  # of the width, from one stage to the next
_WIDE_SHRINK = 16  # the same while it is wider than delta
_MOST_WIDE_STAGES = 8  # which span nearly ten powers of ten
_NARROWEST = 1e-9  # of delta
_STAGE_ACCURACY = 0.1  # a stage is proven to this share of what the last one's smoothing cost
_STALL_ACCURACY = 0.02  # or else it has stalled, by this share of that again
_LOW_COST = 0.5  # of tol: smoothing that costs less makes a stage the last
_MOST_COST = 0.75  # unless it then turns out to cost more than this
_WIDENING = 0.01  # of the width, to find the loss's derivative by h
_EASY_REG = 0.1  # of the features' mean variance: the reg for which the widest stage stands


class Smoothing(DescentMethod):
    def __init__(self, descent: Descent, start: ndarray) -> None:
        super().__init__(descent)
        self.start = start
        self.cost = 1.0  # of the smoothing, as a share of the objective
        self.is_last_stage = False
        self.solved: tuple[float, ndarray] | None = None  # the last stage's width and weights
        self.velocity = np.zeros_like(start)  # of the optimum, as the width falls

    @property
    def name(self) -> str:
        return f"smoothing by {super().name}"

    def needs_float64(self, reg: float) -> str:
        return "the smoothed hinge's bound is a small difference"

    def begin(self, rule: StoppingRule) -> None:
        self._offer(self.start, rule)
        self.width = self.objective.delta * _WIDE_SHRINK ** self._wide_stages(rule.reg)
        self._begin_stage([self.start], rule)

    def step(self, rule: StoppingRule) -> bool:
        can_go_on = self.descent.step()
        if self.is_last_stage:
            return self._judge_last_stage(rule, can_go_on)
        if can_go_on and not self._is_stage_solved(rule):
            return True
        self._extrapolate(rule)
        self._report(rule)
        if self.cost > _LOW_COST * rule.tol:
            return self._narrow(rule)
        self.is_last_stage = True
        if rule.reg == 0:
            rule.accept()
        return True

    def finish(self, rule: StoppingRule) -> None:
        if not rule.is_solved:
            self._report(rule)
            self.balance(rule, is_last=True)

    def _wide_stages(self, reg: float) -> int:
        """A width beyond delta acts as a larger reg, from which a very small one is reached.

        A step that goes too far separates the rows, and from there the flat loss shows no way back.
        """
        if self.start.any() or reg == 0:
            return 0
        ratio = _EASY_REG * self.objective.variances.mean() / reg
        return int(min(math.log(max(ratio, 1), _WIDE_SHRINK), _MOST_WIDE_STAGES))

    def _begin_stage(self, starts: list[ndarray], rule: StoppingRule) -> None:
        log.debug("svm: smoothing over a width of %.2g at gap %.1e", self.width, rule.gap)
        self.is_last_stage = False
        tol = max(_STAGE_ACCURACY * self.cost, rule.tol / 2)
        self.descent.begin(Hinge(self.objective.delta, self.width), starts, rule.reg, tol)

    def _is_stage_solved(self, rule: StoppingRule) -> bool:
        descent = self.descent
        if self._left(rule) <= descent.tol * descent.point.value:
            return True
        return descent.seems_solved(_STALL_ACCURACY * descent.tol)

    def _judge_last_stage(self, rule: StoppingRule, can_go_on: bool) -> bool:
        if can_go_on and self._left(rule) <= (rule.tol - self.cost) * rule.value:
            self._report(rule)
        if self.cost > _MOST_COST * rule.tol:
            return self._narrow(rule)
        return can_go_on

    def _extrapolate(self, rule: StoppingRule) -> None:
        """The optimum moves nearly in a line as the width falls: follow that line to 0."""
        weights = self.descent.point.weights
        if self.solved is not None:
            last_width, last_weights = self.solved
            self.velocity = (weights - last_weights) / (last_width - self.width)
        self.solved = self.width, weights
        self._offer(rule.stretched(weights + self.width * self.velocity), rule)

    def _narrow(self, rule: StoppingRule) -> bool:
        """Begin the next stage. Returns False if there is none."""
        assert self.solved is not None
        delta = self.objective.delta
        last_width, weights = self.solved
        width = last_width / (_WIDE_SHRINK if last_width > delta else _SHRINK)
        if rule.is_over or width < _NARROWEST * delta:
            return False
        self.width = width
        ahead = weights + (last_width - width) * self.velocity
        self._begin_stage([self.descent.point.weights, ahead], rule)
        return True

    def _report(self, rule: StoppingRule) -> None:
        """The latest point and its bound. This also finds what the smoothing costs."""
        point = self.descent.point
        self._offer(rule.stretched(point.weights), rule)
        wider = Hinge(self.objective.delta, self.width * (1 + _WIDENING))
        fall = point.value - self.objective.value(point.weights, rule.reg, wider)
        lift = fall / _WIDENING  # by convexity, no more than the tangent rises on its way to h = 0
        rule.prove(self.descent.bound(point, lift))
        self.balance(rule, lift)
        self.cost = (rule.value - point.value - lift) / (rule.value + NEGLIGIBLE)

    def _left(self, rule: StoppingRule) -> float:
        """About the most that the smooth objective can still fall."""
        point = self.descent.point
        plane = self.descent.plane(point)
        balanced = rule.balancer.estimate(plane, point.weights, rule.tol * point.value)
        return point.value - max(lower_bound(self.objective, plane, rule.reg), balanced)

    def _offer(self, weights: ndarray, rule: StoppingRule) -> None:
        rule.offer(weights, self.objective.value(weights, rule.reg))
