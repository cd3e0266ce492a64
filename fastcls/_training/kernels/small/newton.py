"""Minimises the softmax objective by Newton's method.

Nocedal and Wright (2006), "Numerical Optimization", section 7.1.

A row with the probabilities p has the Hessian (diag(p) − p pᵀ) ⊗ z zᵀ. Each class's own block of
the sum is factored. With two classes that is all of it. With more, it preconditions conjugate
gradients, which find what the classes' couplings add. Older blocks would be cheaper, but with them
the steps magnify rounding, and a row of weight 2 no longer gives the fit of two copies.
"""

import math
from typing import NamedTuple

from numpy import float64, ndarray

from fastcls._kernels.products import nothing_ahead, products
from fastcls._runtime.jit import compact_jit, inline, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import zeros
from fastcls._training.kernels import cholesky
from fastcls._training.kernels.bound import Classes, bound_under
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.losses import SOFTMAX, differentiate
from fastcls._training.kernels.small.gram import gram
from fastcls._training.kernels.small.weights import copy_coef, remove_shift
from fastcls._training.kernels.vectors import add_scaled, clear, copy, dot

_MOST_CG_STEPS = 40  # for one direction. Any number gives a direction of descent
_ROUGHEST = 0.03  # the share of the squared residual that they may leave, far from the optimum
_FLAT = 0.2  # a length is taken once the slope there is within this share of the first
_MOST_TRIALS = 30  # of a length, beyond which only rounding can be in the way
_LEAST_SHARE = 0.1  # of the bracket, by which each trial narrows it
_TINY = 1e-300  # which keeps the padding's quotients finite

_multiply, _multiply_rows = products("float64")


class Point(NamedTuple):
    """Some weights, and what `_evaluate` finds there. The last three have one shape."""

    derivatives: ndarray  # (classes, rows): share × (p − 1 for the right class)
    weights: ndarray
    coef: ndarray  # the weights, less their biases
    gradient: ndarray


class Space(NamedTuple):
    """What a step is found in. The rows are padded as the columns are."""

    blocks: ndarray  # for each output, its block's factor
    scratch: ndarray  # of `gram`
    moves: ndarray  # (classes, rows): how a direction changes the scores
    # These have the shape of the weights. All but the first are for conjugate gradients.
    step: ndarray
    residual: ndarray
    direction: ndarray
    product: ndarray


@compact_jit
def minimise(
    padded: Examples,
    row_ids: ndarray,
    classes: Classes,
    point: Point,
    space: Space,
    reg: float,
    tol: float,
    curve: ndarray,
) -> tuple[int, float, float]:
    """Step from the weights until the gap is within tol, or the curve of objectives is full.

    The examples' rows are columns, and their weights shares. Returns the number of steps, the
    objective and its lower bound.
    """
    ridge = reg if len(point.weights) == 1 else 2 * reg  # the penalty's second derivative
    size = classes.means.shape[1] + 1
    data = Examples(padded.rows[:size, 0:], padded.labels, padded.weights)
    step = space.step
    value, offset = _evaluate(data, row_ids, point, ridge)
    bound = 0.0
    n_steps = 0
    while True:
        copy(step, point.gradient)  # which holds the loss's own gradient for a moment
        add_scaled(step, -ridge, point.coef)
        bound = max(bound, bound_under(offset, step, SOFTMAX, classes, reg))
        if value - bound <= tol * value or n_steps == len(curve):
            return n_steps, value, bound
        _factor_blocks(data, point.derivatives, space, ridge)
        _find_step(data, point, space, ridge, value)
        value, offset, has_moved = _search_line(data, row_ids, point, step, ridge, value)
        curve[n_steps] = value
        n_steps += 1
        if not has_moved:
            return n_steps, value, bound


@part
def _evaluate(data: Examples, row_ids: ndarray, point: Point, ridge: float) -> tuple[float, float]:
    """Returns the objective, and the offset of the loss's tangent plane."""
    derivatives, weights, coef, gradient = point
    _forward(weights, data.rows, derivatives)
    loss = differentiate(SOFTMAX, derivatives, data, row_ids)
    _backward(derivatives, data.rows, gradient)
    offset = loss - dot(gradient, weights)
    squares = copy_coef(weights, len(data.rows) - 1, coef)
    add_scaled(gradient, ridge, coef)
    return loss + ridge / 2 * squares, offset


@part
def _forward(weights: ndarray, columns: ndarray, scores: ndarray) -> None:
    """If two classes share an output, the first's score is 0."""
    clear(scores[0])
    _multiply(weights, columns, scores[-len(weights) :], False, nothing_ahead(scores))


@part
def _backward(derivatives: ndarray, columns: ndarray, gradient: ndarray) -> None:
    outputs = derivatives[-len(gradient) :, 0:]
    _multiply_rows(outputs, columns, gradient[:, 0:], False, nothing_ahead(gradient))


@inline
def _factor_blocks(data: Examples, derivatives: ndarray, space: Space, ridge: float) -> None:
    """A class's curvature is p·(1 − p), and the size of its derivative is one or the other."""
    size = len(data.rows)
    curvatures = space.moves[0]
    for output in range(len(space.blocks)):
        own = derivatives[output - len(space.blocks)]
        for at in range(0, len(own), LANES):
            share = max(load(data.weights, at, LANES, float64), _TINY)
            steepness = abs(load(own, at, LANES, float64))
            store(curvatures, at, steepness * max(1.0 - steepness / share, 0.0))
        block = space.blocks[output]
        gram(data.rows, curvatures, size, space.scratch, block)
        for j in range(size - 1):
            block[j, j] += ridge
        cholesky.factor(block, size)


@inline
def _find_step(data: Examples, point: Point, space: Space, ridge: float, value: float) -> None:
    """Solve Hessian·step = −gradient: roughly at first, and more exactly as less is left."""
    size = len(data.rows)
    blocks, _, moves, step, residual, direction, product = space
    clear(step)
    clear(residual)
    add_scaled(residual, -1.0, point.gradient)
    left = _precondition(blocks, size, residual, direction)
    if len(step) == 1:
        copy(step, direction)
        return
    chances = point.derivatives  # which become share × p. The point is about to be left
    for i in range(len(data.labels)):
        chances[data.labels[i], i] += data.weights[i]
    enough = min(_ROUGHEST, math.sqrt(left / value)) * left
    for _ in range(_MOST_CG_STEPS):
        _forward(direction, data.rows, moves)
        _to_derivative_changes(moves, chances, data.weights)
        _backward(moves, data.rows, product)
        copy_coef(direction, size - 1, point.coef)
        add_scaled(product, ridge, point.coef)
        curvature = dot(direction, product)
        if not curvature > 0:
            return
        add_scaled(step, left / curvature, direction)
        add_scaled(residual, -left / curvature, product)
        was_left = left
        left = _precondition(blocks, size, residual, product)
        if left <= enough:
            return
        add_scaled(product, left / was_left, direction)
        copy(direction, product)


@part
def _precondition(blocks: ndarray, size: int, residual: ndarray, result: ndarray) -> float:
    """Solve each block for its part of the residual. Returns the residual's square in that norm."""
    copy(result, residual)
    for output in range(len(result)):
        cholesky.solve(blocks[output], result[output, :size])
    remove_shift(result)
    return dot(residual, result)


@inline
def _to_derivative_changes(moves: ndarray, chances: ndarray, shares: ndarray) -> None:
    """A row's derivatives change by p × (move − the mean move)."""
    for at in range(0, len(shares), LANES):
        mean = zeros(LANES, float64)
        for cell in range(at, moves.size, len(shares)):
            mean += load(chances, cell, LANES, float64) * load(moves, cell, LANES, float64)
        mean /= max(load(shares, at, LANES, float64), _TINY)
        for cell in range(at, moves.size, len(shares)):
            move = load(moves, cell, LANES, float64) - mean
            store(moves, cell, load(chances, cell, LANES, float64) * move)


@inline
def _search_line(
    data: Examples, row_ids: ndarray, point: Point, step: ndarray, ridge: float, first_value: float
) -> tuple[float, float, bool]:
    """Move along the step to where the objective is nearly flat.

    Returns what `_evaluate` does there, and whether such a place was found. Where the classes
    nearly separate, it lies well beyond Newton's own length.
    """
    first_slope = dot(point.gradient, step)
    short, short_slope = 0.0, first_slope
    long, long_slope = math.inf, 0.0
    last_length, length = 0.0, 1.0
    value = offset = 0.0
    for _ in range(_MOST_TRIALS):
        add_scaled(point.weights, length - last_length, step)
        value, offset = _evaluate(data, row_ids, point, ridge)
        slope = dot(point.gradient, step)
        has_fallen = slope <= 0 or value <= first_value
        if has_fallen and abs(slope) <= -_FLAT * first_slope:
            return value, offset, first_slope < 0
        if slope < 0:
            short, short_slope = length, slope
        else:
            long, long_slope = length, slope
        last_length = length
        if long == math.inf:
            length *= 2
        else:  # where the slope would be 0, if it were a line
            share = short_slope / (short_slope - long_slope)
            if short > 0 and share < _LEAST_SHARE:  # a wild row's wall, which may stand anywhere
                share = 0.5
            length = short + min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE) * (long - short)
    return value, offset, False
