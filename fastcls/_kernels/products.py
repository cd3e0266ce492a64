"""The two matrix products of a forward and a backward pass, cut into register tiles.

`ahead` is a range of addresses to prefetch meanwhile, and a product returns what is left of it.
Even an empty range must be in mapped memory, or each prefetch costs a walk of the page tables.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._runtime.jit import inline, part
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load, store
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.tile import SQUARE, row_tile, tile, transpose_square

Addresses = tuple[int, int]

CACHED_BYTES = 3328  # of each of a tile's rows, so that all of them stay in the first-level cache


@inline
def nothing_ahead(array: ndarray) -> Addresses:
    """An empty range, at an array that is in use."""
    address: Any = np.int64(array.ctypes.data)
    return address, address


@inline
def _even_share(total: int, most: int) -> int:
    """The size of the fewest equal parts. A short last part would leave a tile half idle."""
    n_parts = (total + most - 1) // most
    return (total + n_parts - 1) // n_parts


@cache
def products(dtype: str) -> tuple[Callable[..., Addresses], Callable[..., Addresses]]:
    name = f"{dtype}_dot"
    step = STEPS[name]
    rows = step.rows
    vectors = step.vectors
    lanes = step.lanes
    columns = step.columns
    depth = step.most_steps  # so many rows of a panel also fit the first-level cache
    cached_vectors = CACHED_BYTES // (lanes * np.dtype(dtype).itemsize)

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
                    others = b[left:, start:]
                    totals = out[top:, left:]
                    row_tile(name, some, others, totals, add or start > 0, address)
                    address = min(address + some.shape[1] // lanes * CACHE_LINE, end)
        return address, end

    return _for_any_layout(multiply), _for_any_layout(multiply_rows)


@cache
def packed_products(dtype: str) -> tuple[Callable[..., Addresses], Callable[..., None]]:
    """The two products for many rows of `a`, which repay turning `b` into panels.

    `a` in the first product and `out` in the second then outgrow the cache, so each is read once
    and in order. `room` holds the panels, one below the other: (any number of steps, columns).
    """
    name = f"{dtype}_dot"
    rows = STEPS[name].rows
    columns = STEPS[name].columns
    tile_bytes = rows * columns * np.dtype(dtype).itemsize

    @inline
    def pack_transposed(b: ndarray, start: int, n_steps: int, room: ndarray) -> None:
        """Some columns of `b` become the panels' steps."""
        for i in range(0, len(b), SQUARE):
            panel = room[i // columns * n_steps :]
            for t in range(0, n_steps, SQUARE):
                transpose_square(b[i:, start + t :], panel[t:, i % columns :])

    @inline
    def pack(b: ndarray, left: int, n_panels: int, room: ndarray) -> None:
        """The rows of `b` become the panels' steps, from column `left` on."""
        for t in range(len(b)):
            for p in range(n_panels):
                values = load(b[t], left + p * columns, columns, b.dtype)
                store(room[p * len(b) + t], 0, values)

    @part
    def multiply_rows(
        a: ndarray, b: ndarray, room: ndarray, out: ndarray, ahead: Addresses
    ) -> Addresses:
        """out = a @ b.T."""
        address, end = ahead
        n_panels = (len(b) + columns - 1) // columns
        most_squares = len(room) // n_panels // SQUARE  # down each panel
        length = _even_share(a.shape[1] // SQUARE, most_squares) * SQUARE
        for start in range(0, a.shape[1], length):
            n_steps = min(length, a.shape[1] - start)
            pack_transposed(b, start, n_steps, room)
            for top in range(0, len(a), rows):
                some = a[top : top + rows, start:]
                for p in range(n_panels):
                    panel = room[p * n_steps : (p + 1) * n_steps]
                    tile(name, some, panel, out[top:, p * columns :], start > 0, address)
                    address = min(address + n_steps * CACHE_LINE, end)
        return address, end

    @part
    def multiply(a: ndarray, b: ndarray, room: ndarray, out: ndarray, add: bool) -> None:
        """out = a @ b, or `+=` if `add`. Each tile prefetches a share of the next rows of `out`."""
        n_steps = len(b)
        most_panels = len(room) // n_steps
        width = _even_share(out.shape[1] // columns, most_panels) * columns
        last_prefetched = max(len(a) - 2 * rows, 0)  # the row from which prefetches stay in `out`
        for left in range(0, out.shape[1], width):
            n_panels = min(width, out.shape[1] - left) // columns
            pack(b, left, n_panels, room)
            for top in range(0, len(a), rows):
                some = a[top : top + rows, :n_steps]
                next_top = min(top + rows, last_prefetched)
                next_rows = out[next_top:].ctypes.data
                for p in range(n_panels):
                    panel = room[p * n_steps : (p + 1) * n_steps]
                    address = next_rows + (left // columns + p) * tile_bytes
                    tile(name, some, panel, out[top:, left + p * columns :], add, address)

    return multiply_rows, multiply


def _for_any_layout(product: Callable[..., Addresses]) -> Callable[..., Addresses]:
    @inline
    def call(a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses) -> Addresses:
        # Numba types `a[:, 0:]` as "any layout", so one compiled product serves every caller.
        return product(a[:, 0:], b, out, bool(add), ahead)

    return call
