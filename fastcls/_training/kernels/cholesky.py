"""Cholesky's factor L of a symmetric matrix, and solving L Lᵀ x = b with it."""

import math

from numpy import float64, ndarray

from fastcls._kernels.products import nothing_ahead, products
from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import stack_array
from fastcls._training.kernels.vectors import add_scaled, add_scaled_rows, dot, scale

ROUNDING = 2e-15  # of a diagonal entry: what its sum may have lost

_, _multiply_rows = products("float64")


@part
def factor(matrix: ndarray, size: int) -> None:
    """From the upper triangle, put L below the diagonal and Lᵀ above. The padding must be 0.

    A band of rows first takes in all earlier rows by the tile. That can only add, so the band is
    negated. An unknown whose pivot is lost in rounding is treated as if nothing depended on it.
    """
    diagonal = stack_array(LANES, float64)
    for top in range(0, size, LANES):
        bottom = min(top + LANES, size)
        for i in range(top, bottom):
            diagonal[i - top] = matrix[i, i]
            scale(matrix[i, top:], -1.0)
        if top:
            earlier = matrix[top:size, :top]
            _multiply_rows(
                earlier[:LANES], earlier, matrix[top:, top:], True, nothing_ahead(matrix)
            )
        for i in range(top, bottom):
            add_scaled_rows(matrix[i, top:], matrix[top:i, i], matrix[top:i, top:])
            root = math.sqrt(_pivot(-matrix[i, i], diagonal[i - top]))
            scale(matrix[i, top:], -1 / root)
            matrix[i, i] = root
        mirror(matrix, top, bottom, size)


@inline
def _pivot(remainder: float, diagonal: float) -> float:
    if remainder > -ROUNDING / 2 * diagonal and diagonal > 0:
        return remainder + ROUNDING * diagonal
    return diagonal if diagonal > 0 else 1.0


@inline
def mirror(matrix: ndarray, top: int, bottom: int, size: int) -> None:
    """Copy some rows of the upper triangle to the lower."""
    for j in range(top + 1, size):
        for i in range(top, min(j, bottom)):
            matrix[j, i] = matrix[i, j]


@part
def solve(factored: ndarray, x: ndarray) -> None:
    """Replace b by the x that solves L Lᵀ x = b. Only the lower triangle is read."""
    for i in range(len(x)):
        whole = i - i % LANES
        known = dot(x[:whole], factored[i])
        for j in range(whole, i):
            known += factored[i, j] * x[j]
        x[i] = (x[i] - known) / factored[i, i]
    for i in range(len(x) - 1, -1, -1):
        whole = i - i % LANES
        x[i] /= factored[i, i]
        add_scaled(x[:whole], -x[i], factored[i])
        for j in range(whole, i):
            x[j] -= x[i] * factored[i, j]


@jit
def solve_each(factors: ndarray, sides: ndarray) -> None:
    """`solve` for many small systems, with no loop over them in Python."""
    for k in range(len(factors)):
        solve(factors[k], sides[k])
