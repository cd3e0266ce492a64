"""Bounds manhattan distances between float rows at the speed of bytes."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._search import sizes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.filters.chain import Filter
from fastcls._search.kernels.filters.codes import LEAST_SCALE, quantize_evenly
from fastcls._search.kernels.filters.manhattan import Moved, list_points
from fastcls._search.packed.panels import pack
from fastcls._search.rows import Rows
from fastcls._simd.cpu import LANES, STEPS

_STEP = STEPS["byte_l1"]
_TAIL = 0.005  # of a feature's values, at each end, that may be clipped for a finer step
_STEPS_IN_A_BYTE = 255


class ManhattanFilter(Filter):
    def __init__(self, points: Rows) -> None:
        self.batch_size = sizes.manhattan_batch(points.width)
        origin, self.step = _grid(points.sample.rows)
        self.origin = points.padded(origin)
        self.moved = Moved(*np.full((2, round_up(len(points), _STEP.columns)), np.nan))

        def encode(part: slice, out: ndarray) -> None:
            moved = Moved(self.moved.slacks[part], self.moved.clips[part])
            values = self._encode(points.readable[part], moved)
            out[: len(values)] = values[:, : out.shape[1]]

        self.panels = pack(_STEP, points.values.shape, encode, points.threads)

    def _encode(self, rows: ndarray, moved: Moved) -> ndarray:
        values = np.zeros((len(rows), round_up(rows.shape[1], LANES)), np.uint8)
        quantize_evenly(rows, self.origin, self.step, values, *moved)
        return values

    def run(self, queries: ndarray, span: slice, candidates: Candidates, may_give_up: bool) -> int:
        moved = Moved(*np.empty((2, len(queries))))
        sides = self._encode(candidates.queries.readable, moved), moved, self.panels, self.moved
        sums = aligned_zeros((_STEP.rows, _STEP.columns), np.float64)

        def list_some(start: int, stop: int) -> int:
            return list_points(*sides, self.step, start, stop, sums, candidates.lists)

        return candidates.gather(list_some, span, sizes.TILE_WORK, may_give_up)


def _grid(sample: ndarray) -> tuple[ndarray, float]:
    """Each feature's value at code 0, and the step that fits the widest one's bulk into a byte."""
    ordered = np.sort(sample.T, axis=1)
    n_clipped = int(_TAIL * len(sample))
    lows = ordered[:, n_clipped]
    highs = ordered[:, -1 - n_clipped]
    step = max(float(np.max(highs - lows)) / _STEPS_IN_A_BYTE, LEAST_SCALE)
    # The median lies on the grid, since in sparse data it is most of the values.
    medians = ordered[:, len(sample) // 2]
    n_below = np.round((medians - (lows + highs) / 2) / step + _STEPS_IN_A_BYTE / 2)
    return medians - step * n_below, step
