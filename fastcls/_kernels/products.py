"""The two matrix products of a forward and a backward pass, cut into register tiles.

Both take `ahead`, a range of addresses to prefetch while they work, and return what is left of it.
Even an empty range must be in mapped memory, or each prefetch costs a walk of the page tables.
"""

from collections.abc import Callable
from functools import cache

from numpy import ndarray

from fastcls._runtime.jit import inline, part
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import CACHE_LINE
from fastcls._simd.tile import row_tile, tile

Addresses = tuple[int, int]


@cache
def products(dtype: str) -> tuple[Callable[..., Addresses], Callable[..., Addresses]]:
    name = f"{dtype}_dot"
    step = STEPS[name]
    rows, vectors, lanes, columns = step.rows, step.vectors, step.lanes, step.columns
    depth = step.most_steps  # so many rows of a panel also fit the first-level cache

    @part
    def multiply(a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses) -> Addresses:
        """out = a @ b, or `+=` if `add`. The rows of `b` and `out` are padded to whole panels."""
        address, end = ahead
        for start in range(0, len(b), depth):
            stop = min(start + depth, len(b))
            for left in range(0, out.shape[1], columns):
                panel = b[start:stop, left:]
                for top in range(0, len(a), rows):
                    some = a[top : top + rows, start:stop]
                    tile(name, some, panel, out[top:, left:], add or start > 0, address)
                    address = min(address + len(panel) * CACHE_LINE, end)
        return address, end

    @part
    def multiply_rows(
        a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses
    ) -> Addresses:
        """The same for a @ b.T. The rows of `a` are whole vectors; `b` is padded to 4 rows."""
        address, end = ahead
        for left in range(0, len(b), vectors):
            for top in range(0, len(a), rows):
                row_tile(name, a[top : top + rows], b[left:], out[top:, left:], add, address)
                address = min(address + a.shape[1] // lanes * CACHE_LINE, end)
        return address, end

    return _for_any_layout(multiply), _for_any_layout(multiply_rows)


def _for_any_layout(product: Callable[..., Addresses]) -> Callable[..., Addresses]:
    @inline
    def call(a: ndarray, b: ndarray, out: ndarray, add: bool, ahead: Addresses) -> Addresses:
        return product(a[:, 0:], b, out, bool(add), ahead)  # a slice has no layout to compile for

    return call
