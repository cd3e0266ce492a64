"""The plain search, in float64. Fastest when there is too little work to prepare the points."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen, round_up
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.kernels.exact import chosen_kernel, search_kernel
from fastcls._search.kernels.screen import Screen, screen_kernel, step_name
from fastcls._search.planner import FEWEST_QUERIES
from fastcls._search.rows import Rows, widened
from fastcls._search.sample import draw
from fastcls._simd.cpu import LANES, STEPS


class DirectScanner(Scanner):
    speed = 4  # where the tile screens

    def __init__(self, points: Rows) -> None:
        self.points = points.operand
        self.metric = points.metric
        self.batch_size = sizes.direct_batch(points.width)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        parts = segments(span, queries.shape, sizes.DIRECT_WORK)
        arguments = widened(queries, self.metric).operand, self.points
        wants_most = 2 * batch.expected > span.stop - span.start  # a screen would then gain nothing
        if len(queries) < FEWEST_QUERIES or wants_most:
            search = search_kernel(self.metric, batch.sink_type)
            for part in parts:
                batch.fill(search, *arguments, part.start, part.stop)
                batch.evaluated += len(queries) * (part.stop - part.start)
            return
        screen = self._screen(*queries.shape)
        screened = screen_kernel(self.metric, batch.sink_type)
        height = len(screen.points)
        for part in parts:
            # Scattered, since in sorted rows each point would be nearer than the last.
            n_tiles = ceil_div(part.stop - part.start, height)
            tops = part.start + height * draw(n_tiles, n_tiles)
            batch.evaluated += batch.fill(screened, screen, *arguments, tops, part.stop)

    def _screen(self, n_queries: int, width: int) -> Screen:
        step = STEPS[step_name(self.metric)]
        n_panels = ceil_div(n_queries, step.columns)
        return Screen(
            aligned_zeros((n_panels, width, step.columns), np.float64),
            np.empty(n_panels * step.columns),
            np.zeros(n_panels * step.columns),
            np.empty((step.rows, round_up(width, LANES))),
            np.empty((step.rows, step.columns)),
        )


class ChosenScanner(Scanner):
    """For a few queries among some of the points, which are known by their places in `ids`."""

    def __init__(self, points: Rows, ids: ndarray) -> None:
        self.points = points.operand
        self.metric = points.metric
        self.ids = frozen(ids, np.int64)
        self.batch_size = sizes.direct_batch(points.width)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        search = chosen_kernel(self.metric, batch.sink_type)
        arguments = widened(queries, self.metric).operand, self.points, self.ids
        for part in segments(span, queries.shape, sizes.DIRECT_WORK):
            batch.fill(search, *arguments, part.start, part.stop)
            batch.evaluated += len(queries) * (part.stop - part.start)
