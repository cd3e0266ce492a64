"""Softmax on few rows. `kernels/small/newton.py` has the method."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._simd.cpu import LANES, STEPS
from fastcls._training.fits import Goal
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.small import problem as arrays
from fastcls._training.full_batch.small.method import Result, SmallMethod
from fastcls._training.kernels.small.newton import Space, minimise
from fastcls._training.kernels.small.problem import Problem

_ROW_MULTIPLE = max(LANES, STEPS["float64_dot"].columns)
_TYPICAL_STEPS = 4
_MOST_STEPS = 40  # more than wild cells need. Ctrl-C then waits well under a second
_WEIGHT_ARRAYS = 7  # at the end of a `Space`


class Newton(SmallMethod):
    name = "Newton"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        n_rows, width = problem.rows.shape
        n_classes = len(problem.classes.shares)
        n_outputs = 1 if n_classes == 2 else n_classes
        length = round_up(n_rows, _ROW_MULTIPLE)
        row_ids = np.arange(n_rows)
        tables = aligned_zeros((2 + 2 * n_classes, length), np.float64)
        tables[0, :n_rows] = problem.shares
        shape = _WEIGHT_ARRAYS, n_outputs, arrays.padded_size(width + 1)
        self.space = Space(
            arrays.columns_of(problem, row_ids, np.ones(n_rows), length),
            row_ids,
            tables[0],
            tables[2 : 2 + n_classes],
            tables[2 + n_classes :],
            tables[1],
            arrays.squares(n_outputs, width + 1),
            arrays.gram_scratch(),
            *aligned_zeros(shape, np.float64),
        )

    @staticmethod
    def work(n_rows: int, size: int, n_classes: int) -> float:
        return _TYPICAL_STEPS * costs.newton_step(n_rows, size, n_classes)

    def run(self, goal: Goal, start: ndarray | None) -> Result:
        weights = self.space.weights[:, : len(self.problem.centre) + 1]
        weights[:] = 0 if start is None else start
        curve = np.empty(min(goal.max_iter, _MOST_STEPS))
        n_steps, value, bound = minimise(self.problem, self.space, goal.reg, goal.tol, curve)
        return Result(weights.copy(), curve[:n_steps].tolist(), value, 0.0, bound)
