"""Sums of x xᵀ over groups of rows, which are the blocks of a Hessian, and solving with them."""

from collections.abc import Callable
from functools import cache

from numpy import int64, ndarray

from fastcls._kernels.products import products
from fastcls._runtime.jit import jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._training.kernels.examples import Standardizer, stage

_BAND = 24  # rows of a block that are summed up to one column: a multiple of every tile's rows


@cache
def outer_kernel(dtype: str) -> Callable[..., None]:
    multiply, _ = products(dtype)

    @jit
    def add_outer_products(
        rows: ndarray,
        row_ids: ndarray,
        groups: ndarray,
        roots: ndarray,
        standardizer: Standardizer,
        staged: ndarray,
        blocks: ndarray,
    ) -> None:
        """blocks[groups[k]] += roots[k]² × x xᵀ for row row_ids[k], in the lower triangle at least.

        A group's entries should lie together. The rows of a block are padded to whole tiles.
        """
        size = blocks.shape[1]
        address = int64(staged.ctypes.data)
        nothing = (address, address)  # to prefetch
        start = 0
        while start < len(row_ids):
            stop = start + 1
            last = min(start + len(staged), len(row_ids))
            while stop < last and groups[stop] == groups[start]:
                stop += 1
            some = staged[: stop - start]
            block = blocks[groups[start]]
            stage(rows, row_ids[start:stop], standardizer, staged)
            for row, root in zip(some, roots[start:stop]):
                for j in range(0, size, LANES):
                    store(row, j, root * load(row, j, LANES, staged.dtype))
            for top in range(0, size, _BAND):
                bottom = min(top + _BAND, size)
                multiply(some[:, top:bottom].T, some, block[top:bottom, :bottom], True, nothing)
            start = stop

    return add_outer_products


@jit
def couple_classes(blocks: ndarray, hessian: ndarray) -> None:
    """hessian += Σ (e_a − e_b)(e_a − e_b)ᵀ ⊗ B over the classes a > b, leaving out class 0.

    B is blocks[a(a − 1)/2 + b], by its lower triangle. hessian: (classes − 1, size) twice over.
    """
    group = 0
    size = blocks.shape[1]
    for a in range(1, len(hessian) + 1):
        for b in range(a):
            for i in range(size):
                for j in range(size):
                    entry = blocks[group, max(i, j), min(i, j)]
                    hessian[a - 1, i, a - 1, j] += entry
                    if b > 0:
                        hessian[b - 1, i, b - 1, j] += entry
                        hessian[a - 1, i, b - 1, j] -= entry
                        hessian[b - 1, i, a - 1, j] -= entry
            group += 1
