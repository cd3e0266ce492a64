"""One tile of rows against one panel, over any number of features.

The panel holds points and the rows are queries or, in the float filter, the other way round.
"""

from collections.abc import Callable
from functools import cache

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._simd.cpu import STEPS
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.tile import tile


@cache
def panel_sums(step: str) -> Callable[..., None]:
    n_rows = STEPS[step].rows
    group = STEPS[step].group
    most_steps = STEPS[step].most_steps

    @inline
    def fill(rows: ndarray, top: int, panel: ndarray, sums: ndarray) -> None:
        """sums[i, j] = Σ f(rows[top + i], the panel's j-th). Their type must hold them all."""
        # The first few tiles on a panel each fetch a part of the next one.
        part = min(top // n_rows * len(panel) * CACHE_LINE, panel.nbytes)
        ahead = panel.ctypes.data + panel.nbytes + part
        for start in range(0, len(panel), most_steps):
            a = rows[top : top + n_rows, start * group :]
            b = panel[start : start + most_steps]
            tile(step, a, b, sums, start > 0, ahead + start * CACHE_LINE)

    return fill
