"""A weighted Gram matrix of some columns, which is a block of a Hessian."""

from numpy import float64, ndarray

from fastcls._kernels.products import nothing_ahead, products
from fastcls._runtime.jit import part
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, store

# The scratch: one tile's rows, so long that summing across the lanes is a small part of the work.
BAND = STEPS["float64_dot"].rows
LENGTH = 384

_, _multiply_rows = products("float64")


@part
def gram(columns: ndarray, factors: ndarray, size: int, scratch: ndarray, out: ndarray) -> None:
    """The upper triangle of out = Σ factors[k] × z zᵀ, over the columns z of so many features."""
    for start in range(0, len(factors), LENGTH):
        length = min(LENGTH, len(factors) - start)
        for top in range(0, size, BAND):
            height = min(BAND, size - top)
            for i in range(height):
                feature = columns[top + i]
                for k in range(0, length, LANES):
                    cells = load(feature, start + k, LANES, float64)
                    store(scratch[i], k, cells * load(factors, start + k, LANES, float64))
            band = scratch[:height, :length]
            others = columns[top:size, start:]
            _multiply_rows(band, others, out[top:, top:], start > 0, nothing_ahead(scratch))
