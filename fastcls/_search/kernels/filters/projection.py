"""Short rows whose distances are lower bounds. docs/exactness.md has the proof.

With orthonormal directions P, and ρ the length of what they leave of a centred row,

    ‖q − p‖² ≥ ‖Pq − Pp‖² + (ρ_q − ρ_p)²
"""

import math

from numpy import float64, ndarray

from fastcls._kernels.products import products
from fastcls._runtime.jit import jit
from fastcls._search.kernels.filters.codes import LANES, LEAST_SCALE, centred
from fastcls._simd.memory import load, store
from fastcls._simd.vector import multiply_add, quick_total, zeros

_multiply = products("float32")[0]


@jit
def project(
    rows: ndarray,
    factors: ndarray,
    centre: ndarray,
    scales: ndarray,
    directions: ndarray,
    error: float,
    staged: ndarray,
    sums: ndarray,
    out: ndarray,
    slacks: ndarray,
) -> None:
    """out = (P·u, ρ) for u = factor × row − centre, to within the slacks.

    Divided by its scale, each u is well within float32's range. `error` bounds that of P·u, as a
    share of ‖u‖. The directions are columns, and all from the last column of `out` on are 0.
    """
    for start in range(0, len(rows), len(staged)):
        height = min(len(staged), len(rows) - start)
        for i in range(start, start + height):
            squares = zeros(LANES, float64)
            for j in range(0, rows.shape[1], LANES):
                x = centred(rows[i], j, factors[i], centre) * (1 / scales[i])
                store(staged[i - start], j, x)
                squares = multiply_add(x, x, squares)
            slacks[i] = quick_total(squares)  # kept here until the products are known
        ahead = rows.ctypes.data + (start + height) * rows.strides[0]
        following = min(height, len(rows) - start - height - 1) * rows.strides[0]
        _multiply(staged[:height], directions, sums, False, (ahead, ahead + following))
        for i in range(start, start + height):
            kept = zeros(LANES, float64)
            for j in range(0, out.shape[1], LANES):
                y = load(sums[i - start], j, LANES, float64)
                store(out[i], j, scales[i] * y)
                kept = multiply_add(y, y, kept)
            square = slacks[i]
            rest = math.sqrt(max(square - quick_total(kept), 0.0))
            doubt = 3 * error * square  # in rest²
            rest_error = doubt / max(rest, math.sqrt(doubt), LEAST_SCALE)
            out[i, -1] = scales[i] * rest
            slacks[i] = scales[i] * (error * math.sqrt(square) + rest_error) + LEAST_SCALE
