"""Minimises the SVM's objective by an interior-point method, for a fixed set of pairs.

Mehrotra (1992), "On the implementation of a primal-dual interior point method".

A pair's margin is split as m = loss − spare, both positive. With its alpha, the optimum has

    2·reg·W + mean of α·∂m/∂W = 0          α·spare = μ          (1 − α)·loss = μ          for μ → 0.

Newton's method follows these as μ shrinks. It takes 10 to 30 steps whatever the features' scales,
and each solves one system, in which a pair has the curvature 1 / (loss/(1 − α) + spare/α).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, ndarray

from fastcls._runtime.jit import compact_jit, inline, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import greatest, total, zeros
from fastcls._training.kernels import cholesky
from fastcls._training.kernels.bound import bound_under
from fastcls._training.kernels.small.pairs import Margins, add_gradient, add_hessian, find_changes
from fastcls._training.kernels.small.problem import Problem, copy_coef, remove_shift
from fastcls._training.kernels.vectors import add_scaled, clear, copy, dot

_FIRST_MU = 1.5  # in deltas. The slacks need room for as far as the margins have to go
MOST_STEPS = 80  # far more than it needs, unless rounding stops it
_TO_BOUNDARY = 0.995  # the share of the way to a bound that a step may go
_FURTHEST_TARGET = 2  # times the present μ. After a short prediction, a correction overshoots
_ROUNDING = 1e-14  # of the objective; a smaller μ gains nothing

# Where the path has got to. A call of the kernel is short, and the next goes on from here.
CURSOR = np.dtype(
    [
        ("fixed_offset", np.float64),  # of the plane of the pairs outside the set
        ("weight", np.float64),  # the pairs' shares, summed
        ("n_steps", np.int64),
        ("products", np.float64),  # Σ share × (α·spare + (1 − α)·loss), which is about the gap
        ("offset", np.float64),  # of the latest alphas' plane
        ("value", np.float64),  # of the latest weights, unless other pairs have crossed
        ("bound", np.float64),  # the best so far
        ("is_at_end", np.bool_),
    ],
    align=True,
)


class Space(NamedTuple):
    """What a fit works in."""

    # For each pair.
    shares: ndarray
    alphas: ndarray
    rests: ndarray  # 1 − α, which keeps its own digits
    spares: ndarray
    losses: ndarray
    margins: ndarray  # less delta. At first, by how many deltas to lower them for the start
    curvatures: ndarray
    terms: ndarray  # of a product with the columns
    alpha_changes: ndarray
    spare_changes: ndarray
    loss_changes: ndarray
    # These have the shape of the weights, with a row for each class, even of two.
    weights: ndarray
    coef: ndarray  # the weights, less their biases
    fixed_gradient: ndarray  # of the plane of the pairs outside the set
    gradient: ndarray  # of the latest alphas' plane
    step: ndarray
    # Newton's system, for the weights of all classes but the first, less the first's.
    hessian: ndarray
    side: ndarray


@compact_jit
def follow(
    problem: Problem,
    margins: Margins,
    space: Space,
    cursors: ndarray,
    reg: float,
    tol: float,
    curve: ndarray,
) -> int:
    """Step until the gap is within tol, or the curve of objectives is full. Returns the steps."""
    cursor = cursors[0]
    if cursor.n_steps == 0:
        _start(problem, margins, space, cursor)
        _arrive(problem, margins, space, cursor, reg)
    for n_steps in range(len(curve)):
        if cursor.is_at_end or cursor.value - cursor.bound <= tol * cursor.value:
            return n_steps
        _factor(margins, space, reg)
        # Predict how far μ can fall, and then correct for the products that Newton's ignores.
        mu = cursor.products / (2 * cursor.weight)
        length, ignored = _find_direction(problem, margins, space, reg, 0.0, 0.0)
        fall = 1 - length + length**2 * ignored / cursor.products
        furthest = _FURTHEST_TARGET * mu
        length, _ = _find_direction(problem, margins, space, reg, mu * fall**3, furthest)
        _move(space, _TO_BOUNDARY * length)
        cursor.n_steps += 1
        _arrive(problem, margins, space, cursor, reg)
        curve[n_steps] = cursor.value
    return len(curve)


@inline
def _at(values: ndarray, at: int) -> Any:
    return load(values, at, LANES, float64)


@inline
def _start(problem: Problem, margins: Margins, space: Space, cursor: Any) -> None:
    """The alphas and slacks that meet the last two conditions at the weights."""
    delta = problem.loss.delta
    mu = _FIRST_MU * delta
    find_changes(margins, space.weights, space.terms)
    for k in range(len(space.shares)):
        cursor.weight += space.shares[k]
        margin = space.terms[k] + delta * (1 - space.margins[k])
        larger = math.sqrt(mu**2 + margin**2 / 4) + abs(margin) / 2
        smaller = mu**2 / larger  # which is the root − |m|/2, without cancellation
        space.spares[k] = mu + (smaller if margin > 0 else larger)
        space.losses[k] = mu + (larger if margin > 0 else smaller)
        space.alphas[k] = mu / space.spares[k]
        space.rests[k] = mu / space.losses[k]


@part
def _arrive(problem: Problem, margins: Margins, space: Space, cursor: Any, reg: float) -> None:
    """Take the objective of the weights, and the bound of the alphas."""
    delta = problem.loss.delta
    find_changes(margins, space.weights, space.margins)
    losses = alphas = products = zeros(LANES, float64)
    for at in range(0, len(space.shares), LANES):
        share = _at(space.shares, at)
        alpha = _at(space.alphas, at)
        term = share * min(alpha, 1.0)  # which rounding may have passed
        store(space.terms, at, term)
        alphas += term
        losses += share * max(0.0, _at(space.margins, at) + delta)
        products += share * alpha * _at(space.spares, at)
        products += share * _at(space.rests, at) * _at(space.losses, at)
    copy(space.gradient, space.fixed_gradient)
    add_gradient(margins, space.terms, space.gradient)

    cursor.products = total(products)
    cursor.offset = cursor.fixed_offset + delta * total(alphas)
    bound = bound_under(cursor.offset, space.gradient, problem.loss, problem.classes, reg)
    cursor.bound = max(cursor.bound, bound)
    fixed_loss = cursor.fixed_offset + dot(space.fixed_gradient, space.weights)
    penalty = reg * copy_coef(space.weights, len(problem.centre), space.coef)
    cursor.value = fixed_loss + total(losses) + penalty
    has_digits_left = cursor.products > _ROUNDING * abs(cursor.value)
    cursor.is_at_end = cursor.n_steps >= MOST_STEPS or not has_digits_left


@inline
def _factor(margins: Margins, space: Space, reg: float) -> None:
    """The system is by v_c = w_c − w₀, whose least penalty is reg·(Σ|v_c|² − |Σ v_c|² / C)."""
    for at in range(0, len(space.shares), LANES):
        alpha = _at(space.alphas, at)
        rest = _at(space.rests, at)
        curvature = alpha * rest / (_at(space.losses, at) * alpha + _at(space.spares, at) * rest)
        store(space.curvatures, at, curvature)
        store(space.terms, at, _at(space.shares, at) * curvature)
    clear(space.hessian)
    add_hessian(margins, space.terms, space.hessian)
    size = margins.size
    for a in range(margins.n_classes - 1):
        for b in range(a, margins.n_classes - 1):
            coupling = 2 * reg * ((a == b) - 1 / margins.n_classes)
            for j in range(size - 1):
                space.hessian[a * size + j, b * size + j] += coupling
    cholesky.factor(space.hessian, len(space.side))


@part
def _find_direction(
    problem: Problem, margins: Margins, space: Space, reg: float, mu: float, furthest: float
) -> tuple[float, float]:
    """Towards the products μ, less those of the changes in `space`, but no further from 0.

    Returns the longest step, up to 1, that leaves nothing negative; and Σ share × the products of
    the new changes.
    """
    delta = problem.loss.delta
    for at in range(0, len(space.shares), LANES):
        change = _at(space.alpha_changes, at)
        spare = _within(mu - change * _at(space.spare_changes, at), furthest) / _at(
            space.alphas, at
        )
        loss = _within(mu + change * _at(space.loss_changes, at), furthest) / _at(space.rests, at)
        change = _at(space.curvatures, at) * (_at(space.margins, at) + delta + spare - loss)
        store(space.spare_changes, at, spare - _at(space.spares, at))  # if alpha stayed
        store(space.loss_changes, at, loss - _at(space.losses, at))
        store(space.alpha_changes, at, change)  # if the weights stayed
        store(space.terms, at, _at(space.shares, at) * change)
    copy(space.step, space.gradient)
    add_scaled(space.step, 2 * reg, space.coef)
    add_gradient(margins, space.terms, space.step)
    _solve(margins, space)
    find_changes(margins, space.step, space.terms)

    fastest_fall = zeros(LANES, float64) + 1.0
    products = zeros(LANES, float64)
    for at in range(0, len(space.shares), LANES):
        spare = _at(space.spares, at)
        loss = _at(space.losses, at)
        change = _at(space.alpha_changes, at) + _at(space.curvatures, at) * _at(space.terms, at)
        alpha_growth = change / _at(space.alphas, at)
        rest_fall = change / _at(space.rests, at)
        spare_change = _at(space.spare_changes, at) - spare * alpha_growth
        loss_change = _at(space.loss_changes, at) + loss * rest_fall
        slowest_growth = min(alpha_growth, min(spare_change / spare, loss_change / loss))
        fastest_fall = max(fastest_fall, max(rest_fall, 0.0 - slowest_growth))
        products += _at(space.shares, at) * change * (spare_change - loss_change)
        store(space.alpha_changes, at, change)
        store(space.spare_changes, at, spare_change)
        store(space.loss_changes, at, loss_change)
    return 1 / greatest(fastest_fall), total(products)


@inline
def _within(values: Any, furthest: float) -> Any:
    return min(max(values, -furthest), furthest)


@inline
def _solve(margins: Margins, space: Space) -> None:
    """Replace the gradient that `step` holds by Newton's step."""
    size = margins.size
    for c in range(1, margins.n_classes):
        for j in range(size):
            space.side[(c - 1) * size + j] = -space.step[c, j]
    cholesky.solve(space.hessian, space.side)
    clear(space.step)
    for c in range(1, margins.n_classes):
        for j in range(size):
            space.step[c, j] = space.side[(c - 1) * size + j]
    remove_shift(space.step)


@inline
def _move(space: Space, length: float) -> None:
    add_scaled(space.weights, length, space.step)
    add_scaled(space.alphas, length, space.alpha_changes)
    add_scaled(space.rests, -length, space.alpha_changes)
    add_scaled(space.spares, length, space.spare_changes)
    add_scaled(space.losses, length, space.loss_changes)
