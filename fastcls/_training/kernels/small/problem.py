"""A small training set, and the columns that are made of it."""

import math
from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import compact_jit, inline, jit
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.bound import Classes
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.kernels.moments import WILD_DISTANCE
from fastcls._training.kernels.vectors import dot

_BULK_DEVIATIONS = 8  # mean distances from the centre, beyond which no normal cell lies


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


@compact_jit
def find_wildness(problem: Problem, out: ndarray) -> None:
    """For each row, how far out its wildest cell lies, in typical distances; 0 if it has none.

    A quick form of `features.py`, which trims each column once. It only sets a starting point.
    """
    rows = problem.rows
    shares = problem.shares
    for j in range(rows.shape[1]):
        centre = problem.centre[j]
        deviation = farthest = 0.0
        for i in range(len(rows)):
            deviation += shares[i] * abs(rows[i, j] - centre)
            farthest = max(farthest, abs(rows[i, j] - centre))
        reach = _BULK_DEVIATIONS * deviation
        if farthest <= reach:
            continue
        origin = math.nan  # the bulk's first cell, from which a constant bulk is at exactly 0
        distances = squares = 0.0
        for i in range(len(rows)):
            if abs(rows[i, j] - centre) <= reach:
                origin = rows[i, j] if math.isnan(origin) else origin
                distances += shares[i] * abs(rows[i, j] - origin)
                squares += shares[i] * (rows[i, j] - origin) ** 2
        if squares > 0 and farthest > WILD_DISTANCE * squares / distances:
            for i in range(len(rows)):
                wildness = abs(rows[i, j] - origin) * distances / squares
                out[i] = max(out[i], wildness if wildness > WILD_DISTANCE else 0.0)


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
