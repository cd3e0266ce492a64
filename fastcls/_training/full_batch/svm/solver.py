"""Minimises the mean hinge loss + reg × ΣW². It moves from method to method as each falls behind.

    coordinate ascent  →  interior point  →  smoothing

Most fits end in the first. The second needs a Hessian small enough to factor. The third needs no
alphas, so it serves alone on Dask, on huge data and with reg = 0.
"""

from numpy import ndarray

from fastcls._training.full_batch import costs, newton_system
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.small.central_path import CentralPath
from fastcls._training.full_batch.solver import Solver
from fastcls._training.full_batch.stopping import StoppingRule
from fastcls._training.full_batch.svm import interior_point
from fastcls._training.full_batch.svm.coordinate_ascent import CoordinateAscent
from fastcls._training.full_batch.svm.interior_point import InteriorPoint
from fastcls._training.full_batch.svm.smoothing import Smoothing
from fastcls._training.shard import Shard

_MOST_PAIRS = 2**24  # whose alphas and lists take 170 MB
_MOST_VALUES = 2**29  # of X. More may be a map beyond the page cache, which must be read in order
_MOST_CLASSES = 2**15 - 1  # the lists of active classes are int16
_SMOOTHING_PASSES = 500  # about what a hard fit by smoothing costs
_HOPELESS_GAP = 0.5  # after so much work, ascent would need many times more
_STUCK_ROUNDS = 32  # in which the gap has not fallen at all: its weights then circle for good


class SVMSolver(Solver):
    name = "svm"
    small_method = CentralPath
    is_serial = True
    uses_class_means = False
    most_inflation = 300  # coordinate ascent sees no correlations

    def __init__(self, objective: LinearObjective, start: ndarray) -> None:
        super().__init__(objective, start)
        self.ascent: CoordinateAscent | None = None  # whose alphas carry over to the next reg
        self.has_given_up_dual = False

    def solve(self, rule: StoppingRule) -> None:
        shard = self.objective.shards
        if rule.reg > 0 and isinstance(shard, Shard) and self._suits_the_dual(shard):
            self._ascend(shard, rule)
            self.has_given_up_dual = not rule.is_over
        if not rule.is_over:
            # From the run's start, since the dual's weights would make it skip its wide stages.
            self.follow(Smoothing(self.descent, self.weights), rule)

    def _suits_the_dual(self, shard: Shard) -> bool:
        """Whether to keep an alpha for each pair, and to visit the rows in any order."""
        n_classes = self.objective.n_classes
        is_small = len(shard.rows) * n_classes <= _MOST_PAIRS and shard.rows.size <= _MOST_VALUES
        return is_small and n_classes <= _MOST_CLASSES and not self.has_given_up_dual

    def _ascend(self, shard: Shard, rule: StoppingRule) -> None:
        objective = self.objective
        ascent = self.ascent = self.ascent or CoordinateAscent(objective, shard, self.weights)

        def is_worth_finishing() -> bool:
            n_active = int(ascent.duals.n_active.sum())
            return ascent.work >= interior_point.cost(objective, n_unsettled=n_active // 2)

        def is_hopeless() -> bool:
            is_overdue = ascent.work >= _SMOOTHING_PASSES * costs.gradient(objective)
            is_stuck = ascent.n_idle > _STUCK_ROUNDS
            return is_overdue and (is_stuck or ascent.gap(rule) > _HOPELESS_GAP)

        if newton_system.can_factor(objective):
            self.follow(ascent, rule, until=is_worth_finishing)
            if rule.is_over:
                return
            alphas = ascent.duals.alphas
            interior = InteriorPoint(objective, shard, rule.weights, alphas, ascent.wild)
            self.follow(interior, rule)
            if interior.has_room:
                ascent.weights = ascent.average = rule.weights
                return
        if not rule.is_over:  # the Hessian, or the working set, is too large for an interior point
            self.follow(ascent, rule, until=is_hopeless)
