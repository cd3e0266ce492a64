"""The two sides of the 8-bit filter's tile, and each row's terms in its test.

The test is in float32. Its lengths are in a unit, that of a typical row, which keeps them in range.
"""

import math
from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.filters.codes import Codes
from fastcls._simd.codes import STEP, SUMS_PER_COLUMN

POINT_BIAS = STEP.biases[0]
MARGIN = 2e-6  # of each square in the test: over 30 roundings of float32
FAR = 1e16  # a length whose square fits float32
_FARTHEST_TESTED = FAR / 10  # a longer row gets the slack FAR, and passes every test
_UNDERFLOW = 1e-30  # far more than float32 can lose in the test
_USUAL_SLACK = 0.01  # over a row's norm. Any value is correct, and the true one is tightest
_COLUMNS = STEP.columns
_GROUP = STEP.group
_RUN_STEPS = STEP.most_steps
_CODES_PER_SUM = _GROUP // SUMS_PER_COLUMN


class CoarsePoints(NamedTuple):
    values: ndarray  # with a tile's rows to spare
    scales: ndarray  # float32, like the next two
    slacks: ndarray
    floors: ndarray  # square − slack²


class CoarseQueries(NamedTuple):
    panels: ndarray
    offsets: ndarray  # that cancel the points' bias: (panels, runs, sums)
    scales: ndarray  # padded to whole panels, like the next two
    squares: ndarray
    slacks: ndarray
    unit: float
    is_signed: bool  # whether the distance is −q·p


@inline
def _terms(codes: Codes, i: int, unit: float) -> tuple[float, float, float]:
    """A row's scale, its square less the margin, and its slack."""
    norm = math.sqrt(codes.squares[i]) / unit
    slack = codes.slacks[i] / unit
    if max(norm, slack) > _FARTHEST_TESTED:
        return 0.0, 0.0, FAR
    return codes.scales[i] / unit, (1 - MARGIN) * norm * norm, slack


@inline
def _product_slack(codes: Codes, i: int) -> float:
    """A product of rounded rows is off by less than the product of the two rows' values of this."""
    slack = codes.slacks[i]
    norm = math.sqrt(codes.squares[i]) + slack
    balance = math.sqrt(_USUAL_SLACK)
    return math.hypot(slack / balance, norm * balance) * (1 + MARGIN / _USUAL_SLACK)


@jit
def write_points(codes: Codes, unit: float, is_signed: bool, first: int, out: CoarsePoints) -> None:
    """The terms of the points from `first` on."""
    for i in range(len(codes.scales)):
        scale, square, slack = _terms(codes, i, unit)
        floor = square - (1 + MARGIN) * slack * slack
        if is_signed:
            floor = 0.0
            slack = _product_slack(codes, i) / unit if slack < FAR else FAR
        out.scales[first + i] = scale
        out.slacks[first + i] = slack
        out.floors[first + i] = floor - _UNDERFLOW


@jit
def write_queries(codes: Codes, out: CoarseQueries) -> None:
    """Their terms."""
    for i in range(len(codes.scales)):
        if out.is_signed:  # a query's own length changes no order, so it is divided out
            out.slacks[i] = _product_slack(codes, i)
            out.scales[i] = codes.scales[i] / out.slacks[i]
        else:
            out.scales[i], out.squares[i], out.slacks[i] = _terms(codes, i, out.unit)


@jit
def interleave(rows: ndarray, panels: ndarray, all_offsets: ndarray) -> None:
    """Turn codes into panels. The offsets start at 0, and wrap around as the tile's sums do."""
    for i in range(len(rows)):
        row = rows[i]
        panel = panels[i // _COLUMNS]
        offsets = all_offsets[i // _COLUMNS]
        column = i % _COLUMNS
        for step in range(len(panel)):
            for g in range(_GROUP):
                code = row[step * _GROUP + g]
                place = column * _GROUP + g
                panel[step, place] = code
                offsets[step // _RUN_STEPS, place // _CODES_PER_SUM] -= POINT_BIAS * code
