"""Minimises the softmax objective by Newton's method.

Nocedal and Wright (2006), "Numerical Optimization", section 7.1.

A row with the probabilities p has the Hessian (diag(p) − p pᵀ) ⊗ z zᵀ. Each class's own block of
the sum is factored. With two classes that is all of it. With more, it preconditions conjugate
gradients, which find what the classes' couplings add.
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
from fastcls._training.kernels.bound import bound_under
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.losses import differentiate
from fastcls._training.kernels.small.gram import gram
from fastcls._training.kernels.small.problem import Problem, copy_coef, remove_shift, ridge_of
from fastcls._training.kernels.vectors import add_scaled, clear, copy, dot, scale

_MOST_CG_STEPS = 40  # for one direction. Any number gives a direction of descent
_ROUGHEST = 0.03  # the share of the squared residual that they may leave, far from the optimum
_FLAT = 0.2  # a length is taken once the slope there is within this share of the first
_MOST_TRIALS = 30  # of a length, beyond which only rounding can be in the way
_LEAST_SHARE = 0.1  # of the bracket, by which each trial narrows it
_TINY = 1e-300  # which keeps the padding's quotients finite

_multiply, _multiply_rows = products("float64")


class Space(NamedTuple):
    """What a fit works in. A table is (classes, rows), with each row padded as the columns are."""

    columns: ndarray
    row_ids: ndarray  # 0, 1, 2, …
    shares: ndarray  # of the rows, padded
    derivatives: ndarray  # a table: share × (p − 1 for the right class). Later, share × p
    moves: ndarray  # a table: how a direction changes the scores
    curvatures: ndarray  # of one class, for each row
    blocks: ndarray  # for each output, its block's factor
    scratch: ndarray  # of `gram`
    # These have the shape of the weights.
    weights: ndarray
    coef: ndarray  # some weights, less their biases
    gradient: ndarray
    step: ndarray
    residual: ndarray  # from here on, for conjugate gradients
    direction: ndarray
    product: ndarray


@compact_jit
def minimise(
    problem: Problem, space: Space, reg: float, tol: float, curve: ndarray
) -> tuple[int, float, float]:
    """Step from the weights until the gap is within tol, or the curve of objectives is full.

    Returns the number of steps, the objective and its lower bound.
    """
    ridge = ridge_of(problem, reg)
    value, offset = _evaluate(problem, space, ridge)
    bound = 0.0
    n_steps = 0
    while True:
        copy(space.product, space.gradient)
        add_scaled(space.product, -ridge, space.coef)
        bound = max(bound, bound_under(offset, space.product, problem.loss, problem.classes, reg))
        if value - bound <= tol * value or n_steps == len(curve):
            return n_steps, value, bound
        _factor_blocks(problem, space, ridge)
        _find_step(problem, space, ridge, value)
        value, offset, has_moved = _search_line(problem, space, ridge, value)
        curve[n_steps] = value
        n_steps += 1
        if not has_moved:
            return n_steps, value, bound


@part
def _evaluate(problem: Problem, space: Space, ridge: float) -> tuple[float, float]:
    """Find the gradient at the weights. Returns the objective, and the loss's tangent's offset."""
    _forward(problem, space, space.weights, space.derivatives)
    data = Examples(problem.rows, problem.labels, problem.shares)
    loss = differentiate(problem.loss, space.derivatives, data, space.row_ids)
    _backward(problem, space, space.derivatives, space.gradient)
    offset = loss - dot(space.gradient, space.weights)
    squares = copy_coef(space.weights, len(problem.centre), space.coef)
    add_scaled(space.gradient, ridge, space.coef)
    return loss + ridge / 2 * squares, offset


@inline
def _forward(problem: Problem, space: Space, weights: ndarray, table: ndarray) -> None:
    """If two classes share an output, the first's score is 0."""
    columns = space.columns[: len(problem.centre) + 1, 0:]
    clear(table[0])
    outputs = table[len(table) - len(weights) :, : len(space.shares)]
    _multiply(weights, columns, outputs, False, nothing_ahead(table))


@inline
def _backward(problem: Problem, space: Space, table: ndarray, gradient: ndarray) -> None:
    columns = space.columns[: len(problem.centre) + 1, 0:]
    outputs = table[len(table) - len(gradient) :, : len(space.shares)]
    _multiply_rows(outputs, columns, gradient[:, 0:], False, nothing_ahead(table))


@inline
def _factor_blocks(problem: Problem, space: Space, ridge: float) -> None:
    """A class's curvature is p·(1 − p), and the size of its derivative is one or the other."""
    width = len(problem.centre)
    first_output = len(space.derivatives) - len(space.blocks)
    for output in range(len(space.blocks)):
        for at in range(0, len(space.shares), LANES):
            share = max(load(space.shares, at, LANES, float64), _TINY)
            size = abs(load(space.derivatives[first_output + output], at, LANES, float64))
            store(space.curvatures, at, size * max(1.0 - size / share, 0.0))
        block = space.blocks[output]
        gram(space.columns[:, 0:], space.curvatures, width + 1, space.scratch, block)
        for j in range(width):
            block[j, j] += ridge
        cholesky.factor(block, width + 1)


@inline
def _find_step(problem: Problem, space: Space, ridge: float, value: float) -> None:
    """Solve Hessian·step = −gradient: roughly at first, and more exactly as less is left."""
    step, residual, direction, product = space.step, space.residual, space.direction, space.product
    copy(residual, space.gradient)
    scale(residual, -1.0)
    _precondition(problem, space, step)
    if len(step) == 1:
        return
    for i in range(len(problem.labels)):
        space.derivatives[problem.labels[i], i] += problem.shares[i]
    copy(direction, step)
    clear(step)
    left = dot(residual, direction)
    enough = min(_ROUGHEST, math.sqrt(left / value)) * left
    for _ in range(_MOST_CG_STEPS):
        _multiply_by_hessian(problem, space, ridge)
        curvature = dot(direction, product)
        if not curvature > 0:
            return
        add_scaled(step, left / curvature, direction)
        add_scaled(residual, -left / curvature, product)
        _precondition(problem, space, product)
        was_left = left
        left = dot(residual, product)
        if left <= enough:
            return
        scale(direction, left / was_left)
        add_scaled(direction, 1.0, product)


@part
def _precondition(problem: Problem, space: Space, result: ndarray) -> None:
    """Solve each block for its part of the residual."""
    copy(result, space.residual)
    for output in range(len(result)):
        cholesky.solve(space.blocks[output], result[output, : len(problem.centre) + 1])
    remove_shift(result)


@inline
def _multiply_by_hessian(problem: Problem, space: Space, ridge: float) -> None:
    """product = Hessian·direction. A row's derivatives change by p × (move − the mean move)."""
    moves = space.moves
    _forward(problem, space, space.direction, moves)
    for at in range(0, len(space.shares), LANES):
        mean = zeros(LANES, float64)
        for c in range(len(moves)):
            part = load(space.derivatives[c], at, LANES, float64)
            mean += part * load(moves[c], at, LANES, float64)
        mean /= max(load(space.shares, at, LANES, float64), _TINY)
        for c in range(len(moves)):
            part = load(space.derivatives[c], at, LANES, float64)
            store(moves[c], at, part * (load(moves[c], at, LANES, float64) - mean))
    _backward(problem, space, moves, space.product)
    copy_coef(space.direction, len(problem.centre), space.coef)
    add_scaled(space.product, ridge, space.coef)


@inline
def _search_line(
    problem: Problem, space: Space, ridge: float, first_value: float
) -> tuple[float, float, bool]:
    """Move along the step to where the objective is nearly flat.

    Returns what `_evaluate` does there, and whether such a place was found. Where the classes
    nearly separate, it lies well beyond Newton's own length.
    """
    first_slope = dot(space.gradient, space.step)
    short, short_slope = 0.0, first_slope
    long, long_slope = math.inf, 0.0
    last_length, length = 0.0, 1.0
    value = offset = 0.0
    for _ in range(_MOST_TRIALS):
        add_scaled(space.weights, length - last_length, space.step)
        value, offset = _evaluate(problem, space, ridge)
        slope = dot(space.gradient, space.step)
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
            length = short + min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE) * (long - short)
    return value, offset, False
