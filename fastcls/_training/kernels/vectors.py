"""Arithmetic on rows of floats, which are padded to whole vectors. The first sets the length.

A matrix in C order may stand for one row.
"""

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import total, zeros


@inline
def dot(a: ndarray, b: ndarray) -> float:
    sums = zeros(LANES, a.dtype)
    for j in range(0, a.size, LANES):
        sums += load(a, j, LANES, a.dtype) * load(b, j, LANES, a.dtype)
    return total(sums)


@inline
def add_scaled(out: ndarray, factor: float, x: ndarray) -> None:
    """out += factor × x."""
    for j in range(0, out.size, LANES):
        store(out, j, load(out, j, LANES, out.dtype) + factor * load(x, j, LANES, out.dtype))


@inline
def scale(out: ndarray, factor: float) -> None:
    for j in range(0, out.size, LANES):
        store(out, j, factor * load(out, j, LANES, out.dtype))


@inline
def copy(out: ndarray, x: ndarray) -> None:
    for j in range(0, out.size, LANES):
        store(out, j, load(x, j, LANES, out.dtype))


@inline
def clear(out: ndarray) -> None:
    for j in range(0, out.size, LANES):
        store(out, j, zeros(LANES, out.dtype))


@inline
def dot_rows(x: ndarray, rows: ndarray, out: ndarray) -> None:
    """out = rows @ x. Four rows at once share the loads of x, and hide each other's latency."""
    n_grouped = len(rows) - len(rows) % 4
    for i in range(0, n_grouped, 4):
        a = b = c = d = zeros(LANES, x.dtype)
        for j in range(0, len(x), LANES):
            part = load(x, j, LANES, x.dtype)
            a += part * load(rows[i], j, LANES, x.dtype)
            b += part * load(rows[i + 1], j, LANES, x.dtype)
            c += part * load(rows[i + 2], j, LANES, x.dtype)
            d += part * load(rows[i + 3], j, LANES, x.dtype)
        out[i] = total(a)
        out[i + 1] = total(b)
        out[i + 2] = total(c)
        out[i + 3] = total(d)
    for i in range(n_grouped, len(rows)):
        out[i] = dot(x, rows[i])


@inline
def add_scaled_rows(out: ndarray, factors: ndarray, rows: ndarray) -> None:
    """out += factors @ rows. Four rows at once share the loads and stores of `out`."""
    n_grouped = len(rows) - len(rows) % 4
    for i in range(0, n_grouped, 4):
        a = factors[i]
        b = factors[i + 1]
        c = factors[i + 2]
        d = factors[i + 3]
        for j in range(0, len(out), LANES):
            sums = load(out, j, LANES, out.dtype)
            sums += a * load(rows[i], j, LANES, out.dtype)
            sums += b * load(rows[i + 1], j, LANES, out.dtype)
            sums += c * load(rows[i + 2], j, LANES, out.dtype)
            sums += d * load(rows[i + 3], j, LANES, out.dtype)
            store(out, j, sums)
    for i in range(n_grouped, len(rows)):
        add_scaled(out, factors[i], rows[i])
