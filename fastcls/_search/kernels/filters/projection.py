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

FARTHEST = 1e15  # units. A longer row's square might not fit float32, so it is given no bounds
UNDERFLOW = 1e-15  # units, whose square is far more than float32 can lose
_multiply = products("float32")[0]


@jit
def project(
    rows: ndarray,
    factors: ndarray,
    centre: ndarray,
    unit: float,
    directions: ndarray,
    error: float,
    staged: ndarray,
    sums: ndarray,
    out: ndarray,
    slacks: ndarray,
) -> None:
    """out = (P·u, ρ) for u = factor × row − centre, to within the slacks.

    In the unit, a typical u is well within float32's range. `error` bounds that of P·u, as a
    share of ‖u‖. The directions are columns, and all from the last column of `out` on are 0.
    """
    for start in range(0, len(rows), len(staged)):
        height = min(len(staged), len(rows) - start)
        for i in range(start, start + height):
            squares = zeros(LANES, float64)
            for j in range(0, rows.shape[1], LANES):
                x = centred(rows[i], j, factors[i], centre) * (1 / unit)
                store(staged[i - start], j, x)
                squares = multiply_add(x, x, squares)
            slacks[i] = quick_total(squares)  # kept here until the products are known
        ahead = rows.ctypes.data + (start + height) * rows.strides[0]
        following = min(height, len(rows) - start - height - 1) * rows.strides[0]
        _multiply(staged[:height], directions, sums, False, (ahead, ahead + following))
        for i in range(start, start + height):
            square = slacks[i]
            if not square <= FARTHEST**2:
                out[i] = 0.0
                slacks[i] = math.inf
                continue
            kept = zeros(LANES, float64)
            for j in range(0, out.shape[1], LANES):
                y = load(sums[i - start], j, LANES, float64)
                store(out[i], j, unit * y)
                kept = multiply_add(y, y, kept)
            rest = math.sqrt(max(square - quick_total(kept), 0.0))
            doubt = 3 * error * square  # in rest²
            rest_error = doubt / max(rest, math.sqrt(doubt), LEAST_SCALE)
            out[i, -1] = unit * rest
            slacks[i] = unit * (error * math.sqrt(square) + rest_error + UNDERFLOW) + LEAST_SCALE
