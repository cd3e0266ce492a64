"""Chooses among the SVM's three methods, and moves on from one when another has become cheaper."""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import costs, newton_system
from fastcls._training.full_batch.descent import Descent
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.stopping import GapRule
from fastcls._training.full_batch.svm import interior_point
from fastcls._training.full_batch.svm.coordinate_ascent import CoordinateAscent
from fastcls._training.full_batch.svm.smoothing import fit_smoothed
from fastcls._training.shard import Shard

_MOST_PAIRS = 2**24  # whose slopes and lists take 170 MB
_MOST_VALUES = 2**29  # of X. More may be a map beyond the page cache, which must be read in order
_MOST_CLASSES = 2**15 - 1  # the lists of active classes are int16
_TINY_STEP = 5.5 * costs.PYTHON  # an interior-point step this cheap is nearly all interpreter
_FEWEST_INTERIOR_STEPS = 30  # its early steps give no useful weights
_FLOAT32_NOISE = 1e-6  # the most that a float32 gradient's error may add to the gap
_SMOOTHING_PASSES = 500  # about what a hard fit by smoothing costs
_HOPELESS_GAP = 0.5  # after so much work, ascent would need many times more


class SVMSolver:
    """One serves a whole path of regs."""

    def __init__(self, objective: LinearObjective, descent: Descent) -> None:
        self.objective = objective
        self.descent = descent
        self.ascent: CoordinateAscent | None = None
        self.has_given_up_duals = False

    def fit(self, start: ndarray, rule: GapRule) -> bool:
        """Returns whether the fit is within tol."""
        shard = self.objective.shards
        if rule.reg > 0 and isinstance(shard, Shard) and self._suits_duals(shard):
            self._fit_duals(shard, start, rule)
            if rule.is_over:
                return rule.is_met
            self.has_given_up_duals = True
        return fit_smoothed(self.descent, start, rule)

    def _suits_duals(self, shard: Shard) -> bool:
        """Whether to keep a slope for each pair, and to visit the rows in any order."""
        n_classes = self.objective.n_classes
        is_small = len(shard.rows) * n_classes <= _MOST_PAIRS and shard.rows.size <= _MOST_VALUES
        return is_small and n_classes <= _MOST_CLASSES and not self.has_given_up_duals

    def _fit_duals(self, shard: Shard, start: ndarray, rule: GapRule) -> None:
        """Returns once the fit is over, or if smoothing should take it over."""
        objective = self.objective
        n_pairs = (objective.n_classes - 1) * objective.n_rows
        is_tiny = costs.interior_step(objective, n_pairs) <= _TINY_STEP
        if is_tiny and rule.max_iter >= _FEWEST_INTERIOR_STEPS:
            # The method gains nothing from a warm start, but must not end above one.
            if start.any():
                rule.offer(start, objective.value(start, rule.reg))
            slopes = np.zeros((len(shard.rows), objective.n_classes))
            interior_point.solve(objective, shard, rule, 0 * start, slopes, shard.row_ids)
            return
        spread = objective.n_classes * objective.variances.sum()
        if objective.rounding**2 * spread > _FLOAT32_NOISE * 4 * rule.reg:
            objective.use_float64()
        self.ascent = self.ascent or CoordinateAscent(objective, shard, start)
        self._ascend(self.ascent, rule)

    def _ascend(self, ascent: CoordinateAscent, rule: GapRule) -> None:
        objective = self.objective
        can_factor = (objective.n_classes - 1) * objective.shape[1] <= newton_system.MOST_WEIGHTS
        ascent.begin(rule)
        while not rule.is_over:
            ascent.run_round(rule)
            rule.count_iteration()
            if rule.is_met and not rule.is_exact:
                ascent.confirm(rule)
                if not rule.is_met:
                    objective.use_float64()
            if can_factor and not rule.is_over and ascent.work >= _finishing_cost(ascent):
                if _finish(ascent, rule):
                    return
                can_factor = False  # the interior-point method had no room: do not try again
            is_overdue = ascent.work >= _SMOOTHING_PASSES * costs.gradient(objective)
            if not can_factor and is_overdue and ascent.gap(rule) > _HOPELESS_GAP:
                break
        if not rule.is_exact:
            ascent.confirm(rule)


def _finishing_cost(ascent: CoordinateAscent) -> float:
    n_active = int(ascent.duals.n_active.sum())
    return interior_point.cost(ascent.objective, n_unsettled=n_active // 2)


def _finish(ascent: CoordinateAscent, rule: GapRule) -> bool:
    """By the interior-point method. Returns False if it has no room for the pairs that matter."""
    if not rule.is_exact:
        ascent.confirm(rule)
    slopes = ascent.duals.slopes
    if not interior_point.solve(
        ascent.objective, ascent.shard, rule, rule.weights, slopes, ascent.wild
    ):
        return False
    ascent.weights = ascent.average = rule.weights
    return True
