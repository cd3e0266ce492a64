"""A small training set, and the columns that are made of it."""

from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.bound import Classes
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.kernels.vectors import dot


class Problem(NamedTuple):
    """Its weights are as in `LinearObjective`, but each row is padded to whole vectors."""

    rows: ndarray  # dense, in float64
    labels: ndarray
    shares: ndarray  # of the weight, for each row
    centre: ndarray  # that the solver takes off the rows
    has_bias: bool
    classes: Classes
    loss: LossParameters


@jit
def describe(problem: Problem, sizes: ndarray) -> None:
    """Fill in the centre and the classes, and how large each feature's typical cell is."""
    rows, labels, shares, centre, has_bias, classes, _ = problem
    width = rows.shape[1]
    if has_bias:
        for i in range(len(rows)):
            share = shares[i]
            for j in range(width):
                centre[j] += share * rows[i, j]
    for i in range(len(rows)):
        share = shares[i]
        mean = classes.means[labels[i]]
        classes.shares[labels[i]] += share
        for j in range(width):
            mean[j] += share * (rows[i, j] - centre[j])
            sizes[j] += share * abs(rows[i, j] - centre[j])
    for c in range(len(classes.shares)):
        for j in range(width):
            classes.means[c, j] /= classes.shares[c] or 1.0
    for j in range(width):
        sizes[j] += abs(centre[j])


@jit
def fill_columns(problem: Problem, row_ids: ndarray, signs: ndarray, columns: ndarray) -> None:
    """columns[:, k] = signs[k] × row row_ids[k], less the centre."""
    rows = problem.rows
    width = rows.shape[1]
    for start in range(0, len(row_ids), LANES):  # so that each cache line is written whole
        stop = min(start + LANES, len(row_ids))
        for j in range(width):
            centre = problem.centre[j]
            for k in range(start, stop):
                columns[j, k] = signs[k] * (rows[row_ids[k], j] - centre)
        for k in range(start, stop):
            columns[width, k] = signs[k] * problem.has_bias


@inline
def ridge_of(problem: Problem, reg: float) -> float:
    """The penalty's second derivative. Two classes share one output, whose penalty is half."""
    return reg if len(problem.classes.shares) == 2 else 2 * reg


@inline
def copy_coef(weights: ndarray, width: int, coef: ndarray) -> float:
    """Write the weights with 0 for each bias, which has no penalty. Returns their squares' sum."""
    for output in range(len(weights)):
        for j in range(width):
            coef[output, j] = weights[output, j]
    return dot(coef, coef)


@inline
def remove_shift(weights: ndarray) -> None:
    """No loss sees a shift of all classes alike, and the penalty is least without one."""
    if len(weights) > 1:
        for j in range(weights.shape[1]):
            total = 0.0
            for output in range(len(weights)):
                total += weights[output, j]
            for output in range(len(weights)):
                weights[output, j] -= total / len(weights)
