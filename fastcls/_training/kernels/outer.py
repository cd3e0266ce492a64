"""Sums of x xᵀ over groups of rows, which are the blocks of a Hessian, and putting it together."""

from collections.abc import Callable
from functools import cache

from numpy import ndarray

from fastcls._kernels.products import nothing_ahead, products
from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._training.kernels.cholesky import mirror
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
        nothing = nothing_ahead(staged)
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


@inline
def group_of(a: int, b: int) -> int:
    """A number for each two classes, counting from 0."""
    high = max(a, b)
    return high * (high - 1) // 2 + min(a, b)


@inline
def couple(block: ndarray, size: int, a: int, b: int, hessian: ndarray) -> None:
    """hessian += (e_a − e_b)(e_a − e_b)ᵀ ⊗ block, for classes a > b. Class 0 is left out."""
    a_start = (a - 1) * size
    b_start = (b - 1) * size
    _add_block(block, size, 1.0, hessian[a_start:], a_start)
    if b > 0:
        _add_block(block, size, 1.0, hessian[b_start:], b_start)
        _add_block(block, size, -1.0, hessian[a_start:], b_start)
        _add_block(block, size, -1.0, hessian[b_start:], a_start)


@part
def _add_block(block: ndarray, size: int, sign: float, rows: ndarray, left: int) -> None:
    for i in range(size):
        out = rows[i, left:]
        for j in range(size):
            out[j] += sign * block[i, j]


@jit
def couple_classes(blocks: ndarray, hessian: ndarray) -> None:
    """`couple` the block of each group, which is given by its lower triangle."""
    size = blocks.shape[1]
    for a in range(1, len(hessian) // size + 1):
        for b in range(a):
            block = blocks[group_of(a, b)]
            mirror(block.T, 0, size, size)
            couple(block, size, a, b, hessian)
