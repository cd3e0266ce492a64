"""Bounds on one pair's length or inner product, from a product of fine codes."""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._search.kernels.filters.codes import Codes
from fastcls._search.kernels.shortlist import Shortlists, admit
from fastcls._simd.codes import code_dot


class FineQueries(NamedTuple):
    codes: Codes
    offsets: ndarray  # that cancel the points' bias
    is_signed: bool  # whether the distance is −q·p


@inline
def _product(fine: FineQueries, i: Any, points: Codes, j: Any) -> float:
    """Of the rounded rows."""
    dot = code_dot(fine.codes.values[i], points.values[j], fine.offsets[i])
    return fine.codes.scales[i] * (points.scales[j] * dot)


@inline
def square_and_slack(fine: FineQueries, i: Any, points: Codes, j: Any) -> tuple[float, float]:
    """The length is within the slack of the square's root."""
    square = fine.codes.squares[i] + points.squares[j] - 2 * _product(fine, i, points, j)
    return square, fine.codes.slacks[i] + points.slacks[j]


@inline
def refine(fine: FineQueries, i: Any, points: Codes, j: Any, name: Any, lists: Shortlists) -> None:
    """List the j-th point for query i, by its name, unless its bound is beyond the limit."""
    if fine.is_signed:
        queries = fine.codes
        length = -_product(fine, i, points, j)
        slack = queries.slacks[i] * math.sqrt(points.squares[j])
        slack += points.slacks[j] * (math.sqrt(queries.squares[i]) + queries.slacks[i])
        if not length - slack <= lists.limits[i]:
            return
    else:
        square, slack = square_and_slack(fine, i, points, j)
        reach = lists.limits[i] + slack
        if not square <= reach * reach:
            return
        length = math.sqrt(max(square, 0.0))
    admit(lists, i, name, length - slack, length + slack)
