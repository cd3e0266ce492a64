"""Sums along one row of floats. The rows are padded to whole vectors, and the first is the shorter."""

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import total, zeros


@inline
def dot(a: ndarray, b: ndarray) -> float:
    sums = zeros(LANES, a.dtype)
    for j in range(0, len(a), LANES):
        sums += load(a, j, LANES, a.dtype) * load(b, j, LANES, a.dtype)
    return total(sums)


@inline
def add_scaled(out: ndarray, factor: float, x: ndarray) -> None:
    """out += factor × x."""
    for j in range(0, len(out), LANES):
        store(out, j, load(out, j, LANES, out.dtype) + factor * load(x, j, LANES, out.dtype))
