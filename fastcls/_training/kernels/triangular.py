"""Solves many small systems from their Cholesky factors, with no loop over them in Python."""

from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.vectors import add_scaled, dot


@jit
def solve_factored(factors: ndarray, sides: ndarray) -> None:
    """Replace each row b of `sides` by the x that solves L Lᵀ x = b, for its lower triangle L."""
    for k in range(len(factors)):
        factor = factors[k]
        x = sides[k]
        for i in range(len(x)):
            whole = i - i % LANES
            known = dot(x[:whole], factor[i])
            for j in range(whole, i):
                known += factor[i, j] * x[j]
            x[i] = (x[i] - known) / factor[i, i]
        for i in range(len(x) - 1, -1, -1):
            whole = i - i % LANES
            x[i] /= factor[i, i]
            add_scaled(x[:whole], float64(-x[i]), factor[i])
            for j in range(whole, i):
                x[j] -= x[i] * factor[i, j]
