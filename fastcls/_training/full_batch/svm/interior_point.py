"""Solves the SVM by an interior-point method, on a working set: the pairs that lie near a kink.

Jung, O'Leary and Tits (2008), "Adaptive constraint reduction for training support vector machines".

The other pairs keep the alpha 0 or 1, and so add a constant gradient. A pass over all rows then
shows whether any of them has crossed its kink. If so, the set grows and the method runs again.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._training.fits import Goal
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.large_columns.column_sums import Alphas
from fastcls._training.full_batch.method import Method
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.small.central_path import CentralPath
from fastcls._training.full_batch.small.problem import Problem, held_rows
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.full_batch.svm.pairs import all_margins, fixed_plane
from fastcls._training.shard import Shard

_PAIRS_PER_WEIGHT = 4  # at the optimum there is up to one pair on a kink for each weight
_MOST_PAIRS = 2**19  # whose vectors take 70 MB
_MOST_VALUES = 2**24  # of their columns: 128 MB
_MOST_STEP_WORK = 1.2e10  # Ctrl-C waits for a step: under a second
_TYPICAL_STEPS = 15  # by which its cost is estimated,
_TYPICAL_SETS = 2  # with these
_GROWTH = 2  # of the working set, so that all the earlier ones cost no more than the last
_SET_SHARE = 0.25  # of tol, for the working set. The rest is for other pairs that have crossed


class InteriorPoint(Method):
    name = "interior point"

    def __init__(
        self,
        objective: LinearObjective,
        shard: Shard,
        start: ndarray,
        alphas: ndarray,
        sure_rows: ndarray,
    ) -> None:
        """`alphas` are (rows, classes), and are updated. All pairs of `sure_rows` are chosen."""
        self.objective = objective
        self.shard = shard
        self.start = start
        self.alphas = alphas
        self.sure_rows = sure_rows
        self.has_room = True  # for the working set
        self.central_path: CentralPath | None = None

    def needs_float64(self, reg: float) -> str:
        return "the interior-point method factors a Hessian"

    def begin(self, rule: StoppingRule) -> None:
        self.margins = all_margins(self.objective, self.shard, self.start)
        is_pair = self.margins > -np.inf
        self.distances = np.where(is_pair, abs(self.margins), np.inf)  # from the kink
        self.is_chosen = (self.alphas > 0) & (self.alphas < 1)
        self.is_chosen[self.sure_rows] = is_pair[self.sure_rows]
        self.size = _set_size(self.objective, int(self.is_chosen.sum()))
        self._open_set(self.start, rule)

    def step(self, rule: StoppingRule) -> bool:
        path = self.central_path
        if path is None:
            return False
        path.advance(Goal(rule.reg, tol=-math.inf, max_iter=1))  # the rule decides when to stop
        self._report(path, rule)
        is_set_solved = path.value - rule.bound <= _SET_SHARE * rule.tol * path.value
        if path.is_at_end or (is_set_solved and not self.is_whole):
            self._close_set(path, rule)
            if not (rule.is_over or self.is_whole):
                self._open_set(rule.weights, rule)
        return self.central_path is not None

    def finish(self, rule: StoppingRule) -> None:
        if self.central_path is not None and self.central_path.has_begun:
            self._close_set(self.central_path, rule)

    def _open_set(self, start: ndarray, rule: StoppingRule) -> None:
        objective = self.objective
        n_pairs = objective.n_rows * (objective.n_classes - 1)
        size = min(self.size, n_pairs)
        farthest = np.partition(self.distances, size - 1, axis=None)[size - 1]
        self.is_chosen |= self.distances <= farthest
        n_chosen = int(np.count_nonzero(self.is_chosen))
        self.is_whole = n_chosen == n_pairs
        self.has_room = _has_room(objective, n_chosen)
        if not self.has_room:
            log.debug("svm: no room for a working set of %d pairs", n_chosen)
            return
        log.debug("svm: a working set of %d pairs", n_chosen)
        self.held = np.flatnonzero(self.is_chosen.any(axis=1))
        data = held_rows(self.shard, self.held)
        model = objective.centre, objective.has_bias, objective.classes, objective.loss.parameters
        self.central_path = CentralPath(Problem(data, *model), self.is_chosen[self.held])
        fixed = fixed_plane(objective, self.shard, (self.margins > 0) & ~self.is_chosen)
        self.central_path.begin(start, fixed)

    def _report(self, path: CentralPath, rule: StoppingRule) -> None:
        rule.prove(path.bound)
        if self.is_whole:
            rule.offer(path.weights, path.value)

    def _close_set(self, path: CentralPath, rule: StoppingRule) -> None:
        self.central_path = None
        self.alphas[:] = self.margins > 0
        positions, wrong, found = path.alphas()
        self.alphas[self.held[positions], wrong] = found
        if not rule.is_over:
            alphas = Alphas(self.objective.loss, path.weights, self.alphas)
            rule.prove_by_balancing(path.plane, alphas, is_last=True)
        if not self.is_whole:
            self._check_other_pairs(path.weights, rule)

    def _check_other_pairs(self, weights: ndarray, rule: StoppingRule) -> None:
        """Report the true objective, and plan a larger set, with the pairs that crossed a kink."""
        shard = self.shard
        margins = all_margins(self.objective, shard, weights)
        loss = shard.data.weights @ np.maximum(margins, 0).sum(axis=1) / shard.summary.weight
        rule.offer(weights, loss + self.objective.penalty(weights, rule.reg))
        has_crossed = ((margins > 0) != (self.margins > 0)) & ~self.is_chosen
        if np.count_nonzero(has_crossed) <= np.count_nonzero(self.is_chosen):
            self.is_chosen |= has_crossed
            self.size *= _GROWTH
        else:  # so few pairs could not hold the weights in place, and those crossings tell nothing
            self.size *= _GROWTH**2


def cost(objective: LinearObjective, n_unsettled: int) -> float:
    n_pairs = _set_size(objective, n_unsettled)
    step = costs.interior_step(n_pairs, objective.shape[1], objective.n_classes)
    return _TYPICAL_STEPS * step + _TYPICAL_SETS * costs.working_set(objective)


def _has_room(objective: LinearObjective, n_pairs: int) -> bool:
    size = objective.shape[1]
    is_short = costs.interior_step(n_pairs, size, objective.n_classes) <= _MOST_STEP_WORK
    return is_short and n_pairs <= _MOST_PAIRS and n_pairs * size <= _MOST_VALUES


def _set_size(objective: LinearObjective, n_unsettled: int) -> int:
    n_wrong = objective.n_classes - 1
    wanted = max(_PAIRS_PER_WEIGHT * n_wrong * objective.shape[1], 2 * n_unsettled)
    n_pairs = n_wrong * objective.n_rows
    return n_pairs if 2 * wanted > n_pairs else wanted
