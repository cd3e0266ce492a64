"""Fits few rows by a method whose whole loop is compiled."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Goal, Path
from fastcls._training.full_batch.small.method import Result, SmallMethod
from fastcls._training.full_batch.small.problem import Problem, held_rows
from fastcls._training.full_batch.small.shortcut import Shortcut
from fastcls._training.kernels.bound import Classes
from fastcls._training.kernels.small.rows import describe
from fastcls._training.losses import Loss
from fastcls._training.shard import Shard

_TOL_SHARE = 0.9  # for the kernel. The rest is for the rounding of its weights


class SmallPath(Shortcut):
    def __init__(
        self,
        kind: type[SmallMethod],
        shard: Shard,
        loss: Loss,
        has_bias: bool,
        start: ndarray,
        long_way: Callable[[ndarray], Path],
    ) -> None:
        super().__init__(loss, start, long_way)
        self.centre = np.zeros(shard.width)
        self.sizes = np.zeros(shard.width)
        n_classes = len(start)
        means = np.zeros((n_classes, shard.width))
        classes = Classes(np.zeros(n_classes), means, np.arange(n_classes))
        data = held_rows(shard, shard.row_ids)
        describe(data, has_bias, self.centre, classes, self.sizes)
        self.method = kind(Problem(data, self.centre, has_bias, classes, loss.parameters))

    def attempt(self, goal: Goal, progress: Progress) -> Result:
        method = self.method
        shape = *method.problem.data.rows.shape, len(self.weights)
        log.debug("shortcut: %d × %d, %d classes, reg %.3g, by %s", *shape, goal.reg, method.name)
        goal = Goal(goal.reg, _TOL_SHARE * float(goal.tol), int(goal.max_iter))
        return method.run(goal, self.centred_start())
