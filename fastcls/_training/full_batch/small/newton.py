"""Softmax on few rows. `kernels/small/newton.py` has the method."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._simd.cpu import LANES, STEPS
from fastcls._training.fits import Goal
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.small import problem as arrays
from fastcls._training.full_batch.small.method import Result, SmallMethod
from fastcls._training.full_batch.small.problem import Problem
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.small.newton import Point, Space, minimise

_ROW_MULTIPLE = max(LANES, STEPS["float64_dot"].columns)
_N_VECTORS = 4  # of the weights' shape, at the end of a `Space`
_TYPICAL_STEPS = 4
_MOST_STEPS = 40  # more than wild cells need. Ctrl-C then waits well under a second


class Newton(SmallMethod):
    name = "Newton"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        n_rows, width = problem.data.rows.shape
        n_classes = len(problem.classes.shares)
        n_outputs = 1 if n_classes == 2 else n_classes
        length = round_up(n_rows, _ROW_MULTIPLE)
        self.row_ids = np.arange(n_rows)
        columns = arrays.columns_of(problem, self.row_ids, np.ones(n_rows), length)
        shares = np.zeros(length)
        shares[:n_rows] = problem.data.weights
        self.data = Examples(columns, problem.data.labels, shares)
        derivatives, moves = aligned_zeros((2, n_classes, length), np.float64)
        shape = n_outputs, arrays.padded_size(width + 1)
        self.point = Point(derivatives, np.zeros(shape), np.zeros(shape), np.zeros(shape))
        blocks = arrays.squares(n_outputs, width + 1)
        self.space = Space(blocks, arrays.gram_scratch(), moves, *np.zeros((_N_VECTORS, *shape)))

    @staticmethod
    def work(n_rows: int, size: int, n_classes: int) -> float:
        return _TYPICAL_STEPS * costs.newton_step(n_rows, size, n_classes)

    def run(self, goal: Goal, start: ndarray | None) -> Result:
        weights = self.point.weights[:, : len(self.problem.centre) + 1]
        weights[:] = 0 if start is None else start
        curve = np.empty(min(goal.max_iter, _MOST_STEPS))
        arguments = self.data, self.row_ids, self.problem.classes, self.point, self.space
        n_steps, value, bound = minimise(*arguments, goal.reg, goal.tol, curve)
        return Result(weights.copy(), curve[:n_steps].tolist(), value, 0.0, bound)
