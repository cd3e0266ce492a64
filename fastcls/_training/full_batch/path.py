"""Fits any training set, for one reg after another. Weights here are on the raw features."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.features import describe
from fastcls._training.fits import Fit, Goal
from fastcls._training.full_batch import costs, raw_weights
from fastcls._training.full_batch.descent import NEGLIGIBLE
from fastcls._training.full_batch.large_columns.rebasing import Rebaser
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.solver import Solver
from fastcls._training.full_batch.stopping import StoppingRule, falling
from fastcls._training.losses import Loss
from fastcls._training.outputs import as_classes, as_outputs, without_shift
from fastcls._training.shard import Shards

_FIRST_CHECK = 32  # iterations before the columns are checked, and again as they double
_PROMISING_GAP = 0.1  # a fit that is so near would lose more by starting over,
_PROMISING_CHECK = 128  # and is left alone for so long
_CHECK_SHARE = 0.25  # of the work so far, since most checks find nothing
_MOST_RUNS = 8  # in a fit. Each but the first follows a new basis or a lower tol


class _Outcome(NamedTuple):
    """Of one run, for the weights as they are on the raw features."""

    weights: ndarray
    value: float
    gap: float
    is_solved: bool  # whether the solver's own weights were within its tol
    rounding: float  # the share of the objective that those lost on the way


class GeneralPath:
    """Each fit starts from the one before."""

    def __init__(
        self, kind: type[Solver], shards: Shards, loss: Loss, has_bias: bool, start: ndarray
    ) -> None:
        features = describe(shards, len(start))
        self.kind = kind
        self.features = features
        self.loss = loss
        self.has_bias = has_bias
        self.rebaser = Rebaser(shards, features, has_bias, kind.most_inflation)
        self.weights = without_shift(as_outputs(start))
        self._make_solver()

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
            curve, outcome = self._solve(goal, progress)
        log.debug("%s: gap %.1e on the raw features", self.kind.name, outcome.gap)
        fit = Fit(as_classes(self.weights), falling(curve, outcome.value), outcome.gap, "")
        if _has_converged(outcome, goal):
            return fit
        is_rounding_to_blame = outcome.rounding > goal.tol > 0
        return fit._replace(
            complaint=_complaint(goal, len(fit.curve), outcome.gap),
            wild_columns=tuple(self.features.wild_columns.tolist()),
            coarse_column=self._coarsest_column() if is_rounding_to_blame else None,
        )

    def _solve(self, goal: Goal, progress: Progress) -> tuple[list[float], _Outcome]:
        """One run does it, unless large columns call for another basis or a lower tol."""
        self.rebaser.prepare(goal.reg, goal.tol, self._budget(_FIRST_CHECK))
        curve: list[float] = []
        outcomes: list[_Outcome] = []
        tol = goal.tol
        while len(outcomes) < _MOST_RUNS:
            rule = self._run(Goal(goal.reg, tol, goal.max_iter - len(curve)), progress)
            curve += rule.curve
            outcome = self._to_raw(rule, goal.tol)
            outcomes.append(outcome)
            self.weights = outcome.weights
            if len(curve) >= goal.max_iter:
                break
            if self._finds_a_better_basis(outcome, goal, len(curve)):
                continue
            if not _needs_room_for_rounding(outcome, goal):
                break
            tol = min(tol, goal.tol - outcome.rounding) / 2
            log.debug("rounding: the raw weights have gap %.1e, so tol → %.1e", outcome.gap, tol)
        if not _has_converged(outcome, goal):  # a later run may have made it worse
            outcome = min(outcomes, key=lambda each: each.value)
            self.weights = outcome.weights
        return curve, outcome

    def _make_solver(self) -> None:
        """For the rebaser's latest view."""
        view = self.view = self.rebaser.view
        objective = LinearObjective(view.shards, view.features, self.loss, self.has_bias)
        self.solver = self.kind(
            objective, raw_weights.from_raw(objective, view.basis, self.weights)
        )

    def _run(self, goal: Goal, progress: Progress) -> StoppingRule:
        def should_pause(n_iterations: int, gap: float) -> bool:
            """A slow run may be slow for its basis. If there is a better one, it is taken."""
            first = _FIRST_CHECK if gap > _PROMISING_GAP else _PROMISING_CHECK
            is_due = n_iterations >= first and n_iterations.bit_count() == 1
            return is_due and self.rebaser.improve(goal.reg, self._budget(n_iterations))

        if self.view is not self.rebaser.view:
            self._make_solver()
        solver = self.solver
        rule = StoppingRule(solver.objective, goal, solver.start(goal.reg), progress, should_pause)
        solver.run(rule)
        return rule

    def _finds_a_better_basis(self, outcome: _Outcome, goal: Goal, n_iterations: int) -> bool:
        budget = math.inf
        if _has_converged(outcome, goal):
            if goal.reg > 0:
                return False
            # Without a penalty, only a look at the columns tells a stall from the optimum.
            budget = self._budget(max(n_iterations, _FIRST_CHECK)) / _CHECK_SHARE
        was_paused = self.view is not self.rebaser.view
        return was_paused or self.rebaser.improve(goal.reg, budget)

    def _to_raw(self, rule: StoppingRule, tol: float) -> _Outcome:
        """Take the solver's weights to the raw features, which rounds them."""
        room = tol - rule.gap if rule.is_met else tol
        rounded = raw_weights.rounded(
            self.solver.objective, self.view.basis, rule, negligible=room / 2 * rule.value
        )
        rounding = (rounded.most - rule.value) / (rounded.most + NEGLIGIBLE)
        return _Outcome(
            rounded.weights, rounded.value, rule.gap_of(rounded.most), rule.is_solved, rounding
        )

    def _budget(self, n_iterations: int) -> float:
        """What a check of the columns may cost, after so many iterations."""
        return _CHECK_SHARE * n_iterations * costs.gradient(self.solver.objective)

    def _coarsest_column(self) -> int:
        """The one with the largest terms in the scores."""
        sizes = abs(self.features.centre) + np.sqrt(self.features.variances)
        return int(np.argmax(abs(self.weights[:, :-1]).max(axis=0) * sizes))


def _has_converged(outcome: _Outcome, goal: Goal) -> bool:
    if goal.reg == 0:
        return outcome.is_solved and outcome.rounding <= goal.tol
    return outcome.gap <= goal.tol


def _needs_room_for_rounding(outcome: _Outcome, goal: Goal) -> bool:
    """Whether rounding alone took it beyond tol, and by so little that a tighter fit would do."""
    if _has_converged(outcome, goal):
        return False
    return outcome.is_solved and outcome.rounding < goal.tol


def _complaint(goal: Goal, n_iterations: int, gap: float) -> str:
    reached = f"with an optimality gap of {gap:.2g}" if goal.reg else "unsettled"
    complaint = (
        f"The fit at reg = {goal.reg:.3g} stopped after {n_iterations} iterations "
        f"{reached}, short of tol = {goal.tol:g}."
    )
    if n_iterations == goal.max_iter:
        return f"{complaint} Raise max_iter or tol; a larger reg also converges sooner."
    return f"{complaint} Rounding allows no more: raise tol or reg, or scale the features."
