"""Chooses among the SVM's three methods, and moves on from one when another has become cheaper."""

import numpy as np
from numpy import ndarray

from fastcls._ops.training.objective import LinearObjective
from fastcls._ops.training.shard import Shard
from fastcls._solvers import costs, interior_point, newton_system
from fastcls._solvers.coordinate_ascent import CoordinateAscent
from fastcls._solvers.smooth import Descent
from fastcls._solvers.smoothing import fit_smoothed
from fastcls._solvers.stopping import GapRule

_MOST_PAIRS = 2**24  # whose slopes and lists take 170 MB
_MOST_VALUES = 2**29  # of X. More may be a map beyond the page cache, which must be read in order
_MOST_CLASSES = 2**15 - 1  # the lists of active classes are int16
_TINY_STEP = 5.5 * costs.PYTHON  # an interior-point step this cheap is nearly all interpreter
_FLOAT32_NOISE = 1e-6  # the most that a float32 gradient's error may add to the gap


class SVMSolver:
    """One serves a whole path of regs."""

    def __init__(self, objective: LinearObjective, descent: Descent) -> None:
        self.objective, self.descent = objective, descent
        self.ascent: CoordinateAscent | None = None

    def fit(self, start: ndarray, rule: GapRule) -> bool:
        """Returns whether the fit is within tol."""
        shard = self.objective.shards
        if rule.reg > 0 and isinstance(shard, Shard) and self._has_room(shard):
            if self._fit_duals(shard, start, rule):
                return rule.is_met
            start = rule.weights
        return fit_smoothed(self.descent, start, rule)

    def _has_room(self, shard: Shard) -> bool:
        """Whether to keep a slope for each pair, and to visit the rows in any order."""
        n_classes = self.objective.n_classes
        is_small = len(shard.rows) * n_classes <= _MOST_PAIRS and shard.rows.size <= _MOST_VALUES
        return is_small and n_classes <= _MOST_CLASSES

    def _fit_duals(self, shard: Shard, start: ndarray, rule: GapRule) -> bool:
        """Returns False if smoothing should take over."""
        objective = self.objective
        n_wrong = objective.n_classes - 1
        if costs.interior_step(objective, n_wrong * objective.n_rows) <= _TINY_STEP:
            rule.weights = np.zeros_like(start)
            slopes = np.full((len(shard.rows), objective.n_classes), 0.0)
            return interior_point.solve(objective, shard, rule, slopes, shard.numbers)
        spread = objective.n_classes * objective.variances.sum()
        if objective.rounding**2 * spread > _FLOAT32_NOISE * 4 * rule.reg:
            objective.use_float64()
        self.ascent = ascent = self.ascent or CoordinateAscent(objective, shard, start)
        can_factor = n_wrong * objective.shape[1] <= newton_system.MOST_WEIGHTS
        ascent.begin(rule)
        while not rule.is_over:
            ascent.run_round(rule)
            rule.count_iteration()
            if rule.is_met and not rule.is_exact:
                ascent.confirm(rule)
                if not rule.is_met:
                    objective.use_float64()
            if rule.is_over or not can_factor:
                continue
            if ascent.work >= interior_point.cost(objective, int(ascent.duals.n_active.sum()) // 2):
                if not rule.is_exact:
                    ascent.confirm(rule)
                if interior_point.solve(objective, shard, rule, ascent.duals.slopes, ascent.wild):
                    ascent.weights = ascent.average = rule.weights
                    return True
                can_factor = False
        if not rule.is_exact:
            ascent.confirm(rule)
        return True
