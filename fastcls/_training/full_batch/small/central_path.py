"""The SVM on few pairs. `kernels/small/central_path.py` has the method."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros
from fastcls._simd.cpu import LANES
from fastcls._training.fits import Goal
from fastcls._training.full_batch import costs
from fastcls._training.full_batch.small import problem as arrays
from fastcls._training.full_batch.small.method import Result, SmallMethod
from fastcls._training.full_batch.small.problem import Problem
from fastcls._training.kernels.small import slacks
from fastcls._training.kernels.small.central_path import CURSOR, MOST_STEPS, Space, follow
from fastcls._training.kernels.small.pairs import Margins, Pairs, list_pairs
from fastcls._training.kernels.small.rows import find_wildness
from fastcls._training.linear_sums import Plane
from fastcls._training.outputs import as_classes, as_outputs

_TYPICAL_STEPS = 11  # for two classes
_STEPS_FOR_MORE = 30  # more than is typical, since coordinate ascent does well with many classes
_N_VECTORS = 5  # of the weights' shape, at the end of a `Space`
_LIGHT = 1 / 8  # of the largest share. A few copies of a row stay within it
_LOOSEST = 1e50  # whose square is still far from overflow


class CentralPath(SmallMethod):
    """For all pairs, or for a working set of them."""

    name = "interior point"

    def __init__(self, problem: Problem, is_chosen: ndarray | None = None) -> None:
        super().__init__(problem)
        n_rows, width = problem.data.rows.shape
        n_classes = len(problem.classes.shares)
        size = self.size = width + 1
        if is_chosen is None:
            is_chosen = np.ones((n_rows, n_classes), bool)
        pairs = self.pairs = _listed(problem, is_chosen)
        n_pairs = len(pairs.shares)
        padded_size = arrays.padded_size(size)
        self.margins = Margins(
            n_classes,
            size,
            pairs.starts,
            arrays.columns_of(problem, pairs.row_ids, pairs.signs, n_pairs),
            np.zeros(padded_size),
            arrays.squares(1, size)[0],
            arrays.gram_scratch(),
        )
        n_unknowns = (n_classes - 1) * size
        self.space = Space(
            aligned_zeros((slacks.N_QUANTITIES, n_pairs), np.float64),
            arrays.squares(1, n_unknowns)[0],
            np.empty(n_unknowns),
            *np.zeros((_N_VECTORS, n_classes, padded_size)),
        )
        self.space.table[slacks.SHARE] = pairs.shares
        self.space.table[slacks.LOOSENESS] = _looseness(problem.data.weights)[pairs.row_ids]
        self.cursors = np.zeros(1, CURSOR)

    @staticmethod
    def work(n_rows: int, size: int, n_classes: int) -> float:
        n_steps = _TYPICAL_STEPS if n_classes == 2 else _STEPS_FOR_MORE
        return n_steps * costs.interior_step(n_rows * (n_classes - 1), size, n_classes)

    def run(self, goal: Goal, start: ndarray | None) -> Result:
        """From 0, since the method gains nothing from a warm start."""
        self.space.weights.fill(0)
        self._reset()
        curve = self.advance(goal)
        return Result(self.weights, curve, self.value, 0.0, self.bound)

    def begin(self, start: ndarray, fixed: Plane) -> None:
        """For a working set. `fixed` is the plane of the other pairs."""
        gradient = fixed.gradient
        if len(gradient) == 1:
            gradient = np.vstack([-gradient, gradient])
        self.space.fixed_gradient[:, : self.size] = gradient
        self.space.weights[:, : self.size] = as_classes(start)
        self._reset()
        self.cursors["fixed_offset"] = fixed.offset

    def advance(self, goal: Goal) -> list[float]:
        """Take up to `max_iter` more steps. Returns the objective after each."""
        curve = np.empty(min(goal.max_iter, MOST_STEPS))
        arguments = self.problem.loss, self.problem.classes, self.margins, self.space, self.cursors
        return curve[: follow(*arguments, goal.reg, goal.tol, curve)].tolist()

    @property
    def weights(self) -> ndarray:
        return as_outputs(self.space.weights[:, : self.size].copy())

    @property
    def value(self) -> float:
        """The objective of the latest weights, unless pairs outside the set have crossed."""
        return float(self.cursors["value"][0])

    @property
    def bound(self) -> float:
        return float(self.cursors["bound"][0])

    @property
    def has_begun(self) -> bool:
        return bool(self.cursors["n_steps"][0])

    @property
    def is_at_end(self) -> bool:
        return bool(self.cursors["is_at_end"][0])

    @property
    def plane(self) -> Plane:
        """Under the loss of all pairs, chosen or not."""
        gradient = self.space.gradient[:, : self.size]
        outputs = gradient[1:] if len(gradient) == 2 else gradient
        return Plane(float(self.cursors["offset"][0]), outputs.copy())

    def alphas(self) -> tuple[ndarray, ndarray, ndarray]:
        """Each pair's row, its wrong class and its alpha."""
        return self.pairs.row_ids, self.pairs.wrong, self.space.table[slacks.ALPHA]

    def _reset(self) -> None:
        rows, _, shares = self.problem.data
        wildness = np.zeros(len(rows))
        find_wildness(rows, shares, self.problem.centre, wildness)
        self.space.table[slacks.MARGIN] = wildness[self.pairs.row_ids]
        self.cursors.fill(0)


def _looseness(shares: ndarray) -> ndarray:
    """For each row. The light ones all resist a step alike."""
    light = _LIGHT * shares.max()
    return light / np.minimum(np.maximum(shares, light / _LOOSEST), light)


def _listed(problem: Problem, is_chosen: ndarray) -> Pairs:
    n_classes = is_chosen.shape[1]
    n_groups = n_classes * (n_classes - 1) // 2
    n_chosen = np.count_nonzero(is_chosen)
    room = n_chosen + LANES * min(n_groups, n_chosen)
    starts = np.zeros(n_groups + 1, np.int64)
    pairs = Pairs(starts, *np.empty((2, room), np.int64), *np.zeros((2, room)))
    _, labels, shares = problem.data
    list_pairs(is_chosen, labels, shares, np.zeros(n_groups, np.int64), pairs)
    return Pairs(starts, *(each[: starts[-1]] for each in pairs[1:]))
