"""Lays rows out as the panels of a tile.

A panel holds as many rows as the tile has columns, interleaved so that one load gives a few
features of each.
"""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, round_up
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._simd.steps import Step


def pack(
    step: Step,
    shape: tuple[int, ...],
    encode: Callable[[slice, ndarray], object],
    threads: int = 1,
    padding: int = 0,
) -> ndarray:
    """The panels, (panels, steps, columns × group), of the rows that `encode(rows, out)` writes.

    `out` may have more rows and columns than are asked for. They hold the padding.
    """
    n_rows = shape[0]
    width = round_up(shape[1], step.group)
    panel_shape = width // step.group, step.columns * step.group
    panels = aligned_zeros((ceil_div(n_rows, step.columns), *panel_shape), step.b_dtype)
    word = f"u{panels.itemsize * step.group}"  # a lane's features move as one

    def fill(span: slice) -> None:
        start = span.start * step.columns
        stop = span.stop * step.columns
        staged: ndarray = np.full((stop - start, width), padding, step.b_dtype)
        encode(slice(start, min(stop, n_rows)), staged)
        words = staged.view(word).reshape(span.stop - span.start, step.columns, -1)
        panels[span].view(word)[:] = words.swapaxes(1, 2)

    parallel_map(fill, blocks(len(panels), sizes.PACKED_BYTES // panels[0].nbytes), threads)
    return panels
