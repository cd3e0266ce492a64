"""The search in plain NumPy, which gives the kernels' very bits and does not wait for a compiler.

It takes on a process's searches until their time would have paid for starting the kernels. Times
are estimates in nanoseconds, so the choice depends neither on the clock nor on the disk cache.
"""

from typing import Any

import numpy as np

from fastcls import reference
from fastcls._runtime.pool import blocks
from fastcls._runtime.progress import Progress
from fastcls._search import sizes
from fastcls._search.collectors import Collector
from fastcls._search.kernels.metric import Metric

_START_TIME = 7e8  # to import Numba and load kernels from the cache. Compiling takes longer still
_DIFFERENCE_TIME = 2  # for each feature of a pair
_PAIR_TIME = 40  # to sum a pair's terms and choose among the distances
_QUERY_TIME = 1e4  # the interpreter's, for each query
_SEARCH_TIME = 1e5  # and for each search

time_left = _START_TIME


def takes_on(n_queries: int, n_points: int, width: int) -> bool:
    """Once it has declined, the kernels are there, and it declines for good."""
    global time_left
    query_time = _QUERY_TIME + n_points * (_PAIR_TIME + _DIFFERENCE_TIME * width)
    converting = _DIFFERENCE_TIME * n_points * width
    time_left -= _SEARCH_TIME + converting + n_queries * query_time
    return time_left > 0


def retire() -> None:
    """From now on every search takes the kernels, as it would in a long job."""
    global time_left
    time_left = 0


def search(
    queries: Any, points: Any, metric: Metric, collector: Collector, progress: Progress
) -> None:
    width = points.shape[1]
    parts = blocks(len(points), sizes.DIFFERENCE_VALUES // width)
    for span in blocks(len(queries), sizes.UNCOMPILED_PAIRS // max(len(points), width)):
        some = np.asarray(queries[span], np.float64)
        distances = np.empty((len(some), len(points)))
        with np.errstate(all="ignore"):  # squares may underflow, as they do in the kernels
            for part in parts:
                distances[:, part] = reference.pairwise_distances(some, points[part], metric.name)
        collector.add_matrix(span, distances)
        collector.tally(distances.size, 0)
        progress.advance(len(some))
