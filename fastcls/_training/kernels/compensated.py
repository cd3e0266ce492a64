"""A matrix product that keeps every rounding error, for sums whose large terms cancel.

It is Dot2 of Ogita, Rump and Oishi (2005): as if worked in twice the digits, and rounded once.
"""

from numpy import ndarray

from fastcls._runtime.jit import inline, jit

_SPLITTER = 2.0**27 + 1  # cuts a float64 into two halves whose products are exact


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    part_of_b = total - a
    return total, (a - (total - part_of_b)) + (b - part_of_b)


@inline
def _halves(a: float) -> tuple[float, float]:
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


@inline
def _two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product, and what the rounding lost."""
    product = a * b
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return product, lost


@jit
def centred_product(
    rows: ndarray, centre: ndarray, matrix: ndarray, errors: ndarray, out: ndarray
) -> None:
    """out = (rows − centre) @ matrix. `errors` is room for one row of it."""
    for i in range(len(rows)):
        sums = out[i]
        for k in range(len(sums)):
            sums[k] = 0.0
            errors[k] = 0.0
        for j in range(len(matrix)):
            x, x_lost = _two_sum(rows[i, j], -centre[j])
            factors = matrix[j]
            for k in range(len(sums)):
                term, term_lost = _two_product(x, factors[k])
                total, total_lost = _two_sum(sums[k], term)
                sums[k] = total
                errors[k] += total_lost + term_lost + x_lost * factors[k]
        for k in range(len(sums)):
            sums[k] += errors[k]
