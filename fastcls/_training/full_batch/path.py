"""Fits a linear model for one reg after another. Weights here are on the raw features."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from fastcls._runtime.progress import Progress
from fastcls._training.features import Features, describe
from fastcls._training.full_batch import costs, raw_weights
from fastcls._training.full_batch.descent import NEGLIGIBLE
from fastcls._training.full_batch.large_columns.rebasing import Rebaser
from fastcls._training.full_batch.solver import Solver
from fastcls._training.full_batch.stopping import GapRule, Goal
from fastcls._training.kernels.losses import Loss
from fastcls._training.outputs import as_classes, as_outputs
from fastcls._training.shard import Shards

_ABSENT_SCORE = -100  # of a class with no rows, in margins. Its best bias would be −∞
_WEIGHT_ARRAYS = 20  # float64 arrays of the weights' size, at the peak of a fit
_PAIR_ARRAYS = 4  # and of (classes, classes)
_FIRST_REVIEW = 32  # iterations, which most fits do not reach. It comes again as they double
_PROMISING_GAP = 0.1  # a fit that is so near would lose more by starting over,
_PROMISING_REVIEW = 128  # and is left alone for so long
_REVIEW_SHARE = 0.25  # of the work so far, since most reviews find nothing
_MOST_RUNS = 8  # in a fit. Each but the first follows a new basis or a lower tol


class Fit(NamedTuple):
    weights: ndarray  # (classes, features + 1), bias last, summing to 0 over the classes
    curve: list[float]
    gap: float
    complaint: str  # why the weights may be poor
    wild_columns: tuple[int, ...] = ()
    coarse_column: int | None = None  # if rounding its weight is what took the fit beyond tol


class _Outcome(NamedTuple):
    """Of one run, for the weights as they are on the raw features."""

    weights: ndarray
    value: float
    gap: float
    is_solved: bool  # whether the solver's own weights were within its tol
    rounding: float  # the share of the objective that those lost on the way


class Path(Protocol):
    def fit(self, goal: Goal, progress: Progress) -> Fit: ...


class OneClassPath:
    """One class has all of the weight, so a bias alone takes the loss to 0."""

    def __init__(self, is_present: ndarray, width: int, loss: Loss) -> None:
        self.weights = np.zeros((len(is_present), width + 1))
        self.weights[~is_present, -1] = _ABSENT_SCORE * loss.delta

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        return Fit(self.weights, [0.0], 0.0, "")


def working_bytes(n_classes: int, width: int) -> int:
    """About the most that a fit holds for its weights, and for its bound's pairs of classes."""
    return 8 * (_WEIGHT_ARRAYS * n_classes * (width + 1) + _PAIR_ARRAYS * n_classes**2)


def full_batch_path(shards: Shards, loss: Loss, has_bias: bool, start: ndarray) -> Path:
    features = describe(shards, len(start))
    if has_bias and np.count_nonzero(features.has_rows) == 1:
        return OneClassPath(features.has_rows, shards.summary.width, loss)
    return FullBatchPath(shards, features, loss, has_bias, start)


class FullBatchPath:
    """Each fit starts from the one before."""

    def __init__(
        self, shards: Shards, features: Features, loss: Loss, has_bias: bool, start: ndarray
    ) -> None:
        # Without a bias a class with no rows still has a best place, and needs no special care.
        self.is_present = features.has_rows if has_bias else np.ones(len(start), bool)
        if not self.is_present.all():
            shards = shards.recoded(np.maximum(np.cumsum(self.is_present) - 1, 0))
            features = features.of_classes(self.is_present)
        self.features = features
        self.loss = loss
        self.has_bias = has_bias
        self.rebaser = Rebaser(shards, features, loss, has_bias)
        self.weights = _to_outputs(start[self.is_present])
        self.solver = Solver(self.rebaser.view, loss, has_bias, self.weights)

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
            curve, outcome = self._solve(goal, progress)
        fit = Fit(self._to_classes(), _falling(curve, outcome.value), outcome.gap, "")
        if _has_converged(outcome, goal):
            return fit
        is_rounding_to_blame = outcome.rounding > goal.tol > 0
        return fit._replace(
            complaint=_complaint(goal, len(fit.curve), outcome.gap),
            wild_columns=tuple(self.features.wild_columns.tolist()),
            coarse_column=self._coarsest_column() if is_rounding_to_blame else None,
        )

    def _solve(self, goal: Goal, progress: Progress) -> tuple[list[float], _Outcome]:
        """Run, and run again for as long as a remedy is left."""
        self.rebaser.prepare(goal.reg, goal.tol, self._budget(_FIRST_REVIEW))
        curve: list[float] = []
        outcomes = []
        tol = goal.tol
        for _ in range(_MOST_RUNS):
            rule, is_solved = self._run(Goal(goal.reg, tol, goal.max_iter - len(curve)), progress)
            curve += rule.curve
            outcome = self._round(rule, is_solved, goal.tol)
            outcomes.append(outcome)
            self.weights = outcome.weights
            has_converged = _has_converged(outcome, goal)
            if len(curve) >= goal.max_iter or (has_converged and goal.reg > 0):
                break
            # Without a penalty, only a look at the columns tells a stall from the optimum.
            budget = math.inf
            if has_converged:
                budget = self._budget(max(len(curve), _FIRST_REVIEW)) / _REVIEW_SHARE
            if self.rebaser.view is not self.solver.view or self.rebaser.improve(goal.reg, budget):
                continue
            if has_converged or not (is_solved and outcome.rounding < goal.tol):
                break
            tol = min(tol, goal.tol - outcome.rounding) / 2  # which leaves room for the rounding
        if not has_converged:  # a remedy may have made it worse
            outcome = min(outcomes, key=lambda each: each.value)
            self.weights = outcome.weights
        return curve, outcome

    def _run(self, goal: Goal, progress: Progress) -> tuple[GapRule, bool]:
        def finds_a_better_basis(n_iterations: int, gap: float) -> bool:
            first = _FIRST_REVIEW if gap > _PROMISING_GAP else _PROMISING_REVIEW
            is_due = n_iterations >= first and n_iterations.bit_count() == 1
            return is_due and self.rebaser.improve(goal.reg, self._budget(n_iterations))

        if self.rebaser.view is not self.solver.view:
            self.solver = Solver(self.rebaser.view, self.loss, self.has_bias, self.weights)
        solver = self.solver
        start = solver.start(goal.reg)
        rule = GapRule(solver.objective, goal, start, progress, should_pause=finds_a_better_basis)
        return rule, solver.run(rule)

    def _round(self, rule: GapRule, is_solved: bool, tol: float) -> _Outcome:
        """Take the solver's weights to the raw features."""
        room = tol - rule.gap if rule.is_met else tol
        rounded = raw_weights.rounded(
            self.solver.objective, self.solver.view.basis, rule, negligible=room / 2 * rule.value
        )
        rounding = (rounded.most - rule.value) / (rounded.most + NEGLIGIBLE)
        return _Outcome(
            rounded.weights, rounded.value, rule.gap_of(rounded.most), is_solved, rounding
        )

    def _budget(self, n_iterations: int) -> float:
        """What a review of the columns may cost, after so many iterations."""
        return _REVIEW_SHARE * n_iterations * costs.gradient(self.solver.objective)

    def _coarsest_column(self) -> int:
        """The one with the largest terms in the scores."""
        sizes = abs(self.features.centre) + np.sqrt(self.features.variances)
        return int(np.argmax(abs(self.weights[:, :-1]).max(axis=0) * sizes))

    def _to_classes(self) -> ndarray:
        present = as_classes(self.weights)
        weights = np.zeros((len(self.is_present), present.shape[1]))
        weights[:, -1] = _ABSENT_SCORE * self.loss.delta
        weights[self.is_present] = present
        return weights


def _to_outputs(weights: ndarray) -> ndarray:
    return as_outputs(weights) if len(weights) == 2 else weights - weights.mean(axis=0)


def _has_converged(outcome: _Outcome, goal: Goal) -> bool:
    if goal.reg == 0:
        return outcome.is_solved and outcome.rounding <= goal.tol
    return outcome.gap <= goal.tol


def _falling(curve: list[float], value: float) -> list[float]:
    """It ends at the final objective. Where rounding put an earlier one lower, it is raised."""
    earlier = np.minimum.accumulate(curve[:-1])
    return [*np.maximum(earlier, value).tolist(), value]


def _complaint(goal: Goal, n_iterations: int, gap: float) -> str:
    reached = f"with an optimality gap of {gap:.2g}" if goal.reg else "unsettled"
    complaint = (
        f"The fit at reg = {goal.reg:.3g} stopped after {n_iterations} iterations "
        f"{reached}, short of tol = {goal.tol:g}."
    )
    if n_iterations == goal.max_iter:
        return f"{complaint} Raise max_iter or tol; a larger reg also converges sooner."
    return f"{complaint} Rounding allows no more: raise tol or reg, or scale the features."
