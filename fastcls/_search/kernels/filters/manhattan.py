"""Bounds on manhattan distances between float rows, from the byte tile.

All features are clipped, and rounded with one step. Clipping never lengthens a distance, so

    step × Σ|code_q − code_p| − slacks  ≤  distance  ≤  step × Σ|code_q − code_p| + slacks + clips
"""

from typing import NamedTuple

from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.shortlist import Shortlists, admit
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load
from fastcls._simd.vector import lane, pop_lane, true_lanes

_ROWS = STEPS["byte_l1"].rows
_COLUMNS = STEPS["byte_l1"].columns
_fill = panel_sums("byte_l1")


class Moved(NamedTuple):
    """How far each row was moved, by rounding and by clipping."""

    slacks: ndarray
    clips: ndarray


@jit
def list_points(
    codes: ndarray,
    queries: Moved,
    panels: ndarray,
    points: Moved,
    step: float,
    start: int,
    stop: int,
    sums: ndarray,
    lists: Shortlists,
) -> int:
    """List the points within each query's limit. Returns where it ended: early, if a list fills."""
    for first in range(start, stop, _COLUMNS):
        slacks = load(points.slacks, first, _COLUMNS, float64)
        longest = 0
        for top in range(0, len(codes), _ROWS):
            _fill(codes, top, panels[first // _COLUMNS], sums)
            for i in range(top, min(top + _ROWS, len(codes))):
                lengths = step * load(sums[i - top], 0, _COLUMNS, float64)
                within = true_lanes(lengths - slacks <= lists.limits[i] + queries.slacks[i])
                while within:
                    column, within = pop_lane(within)
                    j = first + column
                    length = lane(lengths, column)
                    slack = queries.slacks[i] + points.slacks[j]
                    clips = queries.clips[i] + points.clips[j]
                    admit(lists, i, j, length - slack, length + slack + clips)
                    longest = max(longest, lists.counts[i])
        if longest > lists.entries.shape[1] - _COLUMNS:
            return first + _COLUMNS
    return stop
