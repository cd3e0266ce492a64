"""The two matrix products of a forward and a backward pass, cut into register tiles.

Both take `ahead`, a range of addresses to prefetch while they work, and return what is left of it.
Even an empty range must be in mapped memory, or each prefetch costs a walk of the page tables.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import ndarray

from fastcls._runtime.jit import inline, part
from fastcls._simd.cpu import STEPS
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.tile import SQUARE, row_tile, tile, transpose_square

Addresses = tuple[int, int]

_CACHED_BYTES = 3328  # of each of a tile's rows, so that all of them stay in the first-level cache


@inline
def _even_share(total: int, most: int) -> int:
    """The size of the fewest equal parts. A short last part would leave a tile half idle."""
    n_parts = (total + most - 1) // most
    return (total + n_parts - 1) // n_parts


@cache
def products(dtype: str) -> tuple[Callable[..., Addresses], Callable[..., Addresses]]:
    name = f"{dtype}_dot"
    step = STEPS[name]
    rows, vectors, lanes, columns = step.rows, step.vectors, step.lanes, step.columns
    depth = step.most_steps  # so many rows of a panel also fit the first-level cache
    cached_vectors = _CACHED_BYTES // (lanes * np.dtype(dtype).itemsize)

    @part
    def multiply(a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses) -> Addresses:
        """out = a @ b, or `+=` if `add`. The rows of `b` and `out` are padded to whole panels."""
        address, end = ahead
        height = _even_share(len(a), rows)
        for start in range(0, len(b), depth):
            stop = min(start + depth, len(b))
            for left in range(0, out.shape[1], columns):
                panel = b[start:stop, left:]
                for top in range(0, len(a), height):
                    some = a[top : top + height, start:stop]
                    tile(name, some, panel, out[top:, left:], add or start > 0, address)
                    address = min(address + len(panel) * CACHE_LINE, end)
        return address, end

    @part
    def multiply_rows(
        a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses
    ) -> Addresses:
        """The same for a @ b.T. The rows of `a` are whole vectors; `b` is padded to 4 rows."""
        address, end = ahead
        height = _even_share(len(a), rows)
        length = _even_share(a.shape[1] // lanes, cached_vectors) * lanes
        for start in range(0, a.shape[1], length):
            for top in range(0, len(a), height):
                some = a[top : top + height, start : start + length]
                for left in range(0, len(b), vectors):
                    others, totals = b[left:, start:], out[top:, left:]
                    row_tile(name, some, others, totals, add or start > 0, address)
                    address = min(address + some.shape[1] // lanes * CACHE_LINE, end)
        return address, end

    return _for_any_layout(multiply), _for_any_layout(multiply_rows)


@cache
def packed_product(dtype: str) -> Callable[..., Addresses]:
    """a @ b.T for many rows of `a`, which repay turning `b` into panels: no lanes need summing."""
    name = f"{dtype}_dot"
    rows, columns = STEPS[name].rows, STEPS[name].columns

    @part
    def multiply_packed(
        a: ndarray, b: ndarray, panels: ndarray, out: ndarray, ahead: Addresses
    ) -> Addresses:
        """`panels` is room for a part of b.T: (panels, columns of b, rows of b in a panel)."""
        address, end = ahead
        length = _even_share(a.shape[1] // SQUARE, panels.shape[1] // SQUARE) * SQUARE
        for start in range(0, a.shape[1], length):
            n_steps = min(length, a.shape[1] - start)
            for i in range(0, len(b), SQUARE):
                panel = panels[i // columns]
                for t in range(0, n_steps, SQUARE):
                    transpose_square(b[i:, start + t :], panel[t:, i % columns :])
            for top in range(0, len(a), rows):
                some = a[top : top + rows, start:]
                for left in range(0, len(b), columns):
                    panel = panels[left // columns, :n_steps]
                    tile(name, some, panel, out[top:, left:], start > 0, address)
                    address = min(address + n_steps * CACHE_LINE, end)
        return address, end

    return multiply_packed


def _for_any_layout(product: Callable[..., Addresses]) -> Callable[..., Addresses]:
    @inline
    def call(a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses) -> Addresses:
        # Numba types `a[:, 0:]` as "any layout", so one compiled product serves every caller.
        return product(a[:, 0:], b, out, bool(add), ahead)

    return call
