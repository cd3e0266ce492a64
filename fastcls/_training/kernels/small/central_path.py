"""Minimises the SVM's objective by an interior-point method, for a fixed set of pairs.

Mehrotra (1992), "On the implementation of a primal-dual interior point method".

A pair's margin is split as m = loss − spare, both positive. With its alpha, the optimum has

    2·reg·W + mean of α·∂m/∂W = 0          α·spare = μ          (1 − α)·loss = μ          for μ → 0.

Newton's method follows these as μ shrinks. Most fits take 5 to 30 steps, whatever the features'
scales. Each solves one system, in which a pair has the curvature 1 / (loss/(1 − α) + spare/α).

With one μ for all, a row of weight 2 takes the very steps of two copies. But a far lighter pair
would barely resist a step, and then cut it short. So it gets a larger μ, by its *looseness*.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.jit import compact_jit, inline
from fastcls._training.kernels import cholesky
from fastcls._training.kernels.bound import Classes, bound_under
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.kernels.small import slacks
from fastcls._training.kernels.small.pairs import Margins, add_gradient, add_hessian, find_changes
from fastcls._training.kernels.small.slacks import MARGIN, TERM
from fastcls._training.kernels.small.weights import copy_coef, remove_shift
from fastcls._training.kernels.vectors import add_scaled, clear, copy, dot

MOST_STEPS = 80  # which only rounding exhausts, or very many rows that all but separate
_TO_BOUNDARY = 0.995  # the share of the way to a bound that a step may go
_FURTHEST_TARGET = 2  # times the present μ. After a short prediction, a correction overshoots
_ROUNDING = 1e-14  # of the objective; a smaller μ gains nothing

# Among many pairs, some few always cut a step short. So it goes further, and they are held back.
_OVERSTEP = 2.5  # times the length that they allow
_KEPT = 0.1  # of a value that is held back
_MOST_SETBACKS = 3  # steps after which μ is not the least so far. From then on, none goes further

# Where the path has got to. A call of the kernel is short, and the next goes on from here.
CURSOR = np.dtype(
    [
        ("fixed_offset", np.float64),  # of the plane of the pairs outside the set
        ("weight", np.float64),  # Σ share × looseness
        ("n_steps", np.int64),
        ("least_products", np.float64),  # of Σ share × (α·spare + (1 − α)·loss), so far
        ("n_setbacks", np.int64),
        ("offset", np.float64),  # of the latest alphas' plane
        ("value", np.float64),  # of the latest weights, unless other pairs have crossed
        ("bound", np.float64),  # the best so far
        ("is_at_end", np.bool_),
    ],
    align=True,
)


class Space(NamedTuple):
    """What a fit works in."""

    table: ndarray  # of `slacks.py`
    # Newton's system, for the weights of all classes but the first, less the first's.
    hessian: ndarray
    side: ndarray
    # These have the shape of the weights, with a row for each class, even of two.
    weights: ndarray
    coef: ndarray  # the weights, less their biases
    fixed_gradient: ndarray  # of the plane of the pairs outside the set
    gradient: ndarray  # of the latest alphas' plane
    step: ndarray


@compact_jit
def follow(
    loss: LossParameters,
    classes: Classes,
    margins: Margins,
    space: Space,
    cursors: ndarray,
    reg: float,
    tol: float,
    curve: ndarray,
) -> int:
    """Step until the gap is within tol, or the curve of objectives is full. Returns the steps."""
    table, hessian, side, weights, coef, fixed_gradient, gradient, step = space
    cursor = cursors[0]
    terms = table[TERM]
    if cursor.n_steps == 0:
        find_changes(margins, weights, terms)
        cursor.weight = slacks.start(table, loss.delta)
    n_steps = 0
    while True:
        # The objective of the weights, and the bound of the alphas.
        find_changes(margins, weights, table[MARGIN])
        hinges, alphas, products = slacks.sum_up(table, loss.delta)
        penalty = reg * copy_coef(weights, margins.size - 1, coef)
        cursor.value = cursor.fixed_offset + dot(fixed_gradient, weights) + hinges + penalty
        cursor.offset = cursor.fixed_offset + loss.delta * alphas
        copy(gradient, fixed_gradient)
        add_gradient(margins, terms, gradient)
        cursor.bound = max(cursor.bound, bound_under(cursor.offset, gradient, loss, classes, reg))

        has_digits_left = products > _ROUNDING * abs(cursor.value)
        cursor.is_at_end = cursor.n_steps >= MOST_STEPS or not has_digits_left
        is_solved = cursor.value - cursor.bound <= tol * cursor.value
        if n_steps:
            curve[n_steps - 1] = cursor.value
        if cursor.is_at_end or is_solved or n_steps == len(curve):
            return n_steps

        slacks.find_curvatures(table)
        clear(hessian)
        add_hessian(margins, terms, hessian)
        _add_penalty(hessian, margins.n_classes, margins.size, reg)
        cholesky.factor(hessian, len(side))

        # First predict how far μ can fall. Then correct for the products that Newton's ignores.
        mu = products / (2 * cursor.weight)
        target = furthest = length = 0.0
        for _ in range(2):
            slacks.aim(table, loss.delta, target, furthest)
            copy(step, gradient)
            add_scaled(step, 2 * reg, coef)
            add_gradient(margins, terms, step)
            _solve(hessian, side, margins.size, step)
            find_changes(margins, step, terms)
            length, ignored = slacks.complete_changes(table)
            target = mu * (1 - length + length**2 * ignored / products) ** 3
            furthest = _FURTHEST_TARGET * mu
        length, kept = _choose_length(cursor, products, length)
        add_scaled(weights, length, step)
        slacks.move(table, length, kept)
        cursor.n_steps += 1
        n_steps += 1


@inline
def _choose_length(cursor: Any, products: float, longest: float) -> tuple[float, float]:
    """Of a step, and the share of each value that it must leave."""
    if cursor.n_steps and products >= cursor.least_products:
        cursor.n_setbacks += 1
    else:
        cursor.least_products = products
    if longest < _TO_BOUNDARY and cursor.n_setbacks < _MOST_SETBACKS:
        return _TO_BOUNDARY * min(_OVERSTEP * longest, 1.0), _KEPT
    return _TO_BOUNDARY * longest, 0.0


@inline
def _add_penalty(hessian: ndarray, n_classes: int, size: int, reg: float) -> None:
    """The system is by v_c = w_c − w₀, whose least penalty is reg·(Σ|v_c|² − |Σ v_c|² / C)."""
    for a in range(n_classes - 1):
        for b in range(a, n_classes - 1):
            coupling = 2 * reg * ((a == b) - 1 / n_classes)
            for j in range(size - 1):
                hessian[a * size + j, b * size + j] += coupling


@inline
def _solve(factored: ndarray, side: ndarray, size: int, step: ndarray) -> None:
    """Replace the gradient that `step` holds by Newton's step."""
    for c in range(1, len(step)):
        for j in range(size):
            side[(c - 1) * size + j] = -step[c, j]
    cholesky.solve(factored, side)
    clear(step)
    for c in range(1, len(step)):
        for j in range(size):
            step[c, j] = side[(c - 1) * size + j]
    remove_shift(step)
