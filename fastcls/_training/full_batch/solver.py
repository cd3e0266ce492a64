"""The loop of every full-batch fit. It runs the methods, and alone changes the precision."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._training.full_batch import preconditioners
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.lbfgs import LBFGS
from fastcls._training.full_batch.method import Method
from fastcls._training.full_batch.newton_cg import NewtonCG
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.small.method import SmallMethod
from fastcls._training.full_batch.stopping import StoppingRule


class Solver(ABC):
    """A subclass says which methods run. One serves a whole path of regs, in one basis."""

    name: ClassVar[str]
    small_method: ClassVar[type[SmallMethod]]  # that takes its place on few rows
    is_serial: ClassVar[bool]  # whether most of its work runs on one thread
    uses_class_means: ClassVar[bool]  # as a preconditioner
    most_inflation: ClassVar[float]  # of a large column's variance, before a rotation pays

    def __init__(self, objective: LinearObjective, start: ndarray) -> None:
        self.objective = objective
        self.weights = start  # where the next run starts
        self.has_run = False
        self.descent: Descent
        if len(objective.wild_columns):
            self.descent = NewtonCG(objective, preconditioners.fresh_ladder(objective))
        else:
            self.descent = LBFGS(
                objective, preconditioners.ladder(objective, self.uses_class_means)
            )
        self._running = ""  # the method that the log last named

    def start(self, reg: float) -> ndarray:
        """Weights from other data may be so far out that the loss is flat around them."""
        if not self.has_run and self.weights.any():
            zeros = np.zeros_like(self.weights)
            if not self.objective.value(self.weights, reg) < self.objective.value(zeros, reg):
                self.weights = zeros
        return self.weights

    def run(self, rule: StoppingRule) -> None:
        objective = self.objective
        shape = objective.n_rows, objective.width, objective.n_classes
        precision = objective.standardizer.type_name
        log.debug(
            "%s: %d × %d, %d classes, reg %.3g, in %s", self.name, *shape, rule.reg, precision
        )
        self._running = "start"
        self.solve(rule)
        log.debug("%s: ends at gap %.1e after %d iterations", self.name, rule.gap, len(rule.curve))
        self.weights = rule.weights
        self.has_run = True

    @abstractmethod
    def solve(self, rule: StoppingRule) -> None:
        """`follow` one method after another."""

    def follow(
        self, method: Method, rule: StoppingRule, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Take steps until the fit is over, the method is spent, or it is time for another."""
        self._announce(method, rule)
        self._raise_precision(method, rule)
        method.begin(rule)
        self._confirm_gap(method, rule)
        while not rule.is_over:
            method.prepare()
            self._announce(method, rule)
            if self._raise_precision(method, rule):
                method.reevaluate()
            can_go_on = method.step(rule)
            self._confirm_gap(method, rule)
            rule.count_iteration(method.estimated_gap)
            if not can_go_on or until():
                break
        if not rule.is_float64:
            method.confirm(rule)
        method.finish(rule)

    def _raise_precision(self, method: Method, rule: StoppingRule) -> bool:
        """Returns whether it has changed. It never goes back to float32."""
        if self.objective.is_float64:
            return False
        reason = "float32 showed a false gap" if rule.was_misled else method.needs_float64(rule.reg)
        if not reason:
            return False
        log.debug(
            "%s: float32 → float64 at gap %.1e, since %s", self.name, _gap(method, rule), reason
        )
        self.objective.use_float64()
        return True

    def _confirm_gap(self, method: Method, rule: StoppingRule) -> None:
        """A gap in float32 proves nothing."""
        if rule.is_met and not rule.is_float64:
            method.confirm(rule)
            rule.was_misled = not rule.is_met
            log.debug("%s: a pass in float64 finds gap %.1e", self.name, rule.gap)

    def _announce(self, method: Method, rule: StoppingRule) -> None:
        name = method.name
        if name != self._running:
            log.debug("%s: %s → %s at gap %.1e", self.name, self._running, name, _gap(method, rule))
            self._running = name


def _gap(method: Method, rule: StoppingRule) -> float:
    return min(rule.gap, method.estimated_gap, 1)
