"""Rows as integer codes: coarse ones that are safe in the tile, and fine ones."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen, round_up
from fastcls._search.kernels.bytes import encode as encode_bytes
from fastcls._search.kernels.filters.coarse import (
    POINT_BIAS,
    CoarseQueries,
    interleave,
    write_queries,
)
from fastcls._search.kernels.filters.codes import (
    LEAST_SCALE,
    ROW_NORM,
    SLACK_MARGIN,
    CodeRange,
    Codes,
    quantize,
)
from fastcls._search.kernels.filters.fine import FineQueries
from fastcls._search.rows import Rows
from fastcls._simd.codes import RUN, STEP, SUMS_PER_COLUMN
from fastcls._simd.cpu import LANES

if SUMS_PER_COLUMN == 1:
    _SUM_NORM = math.inf
    _LARGEST_IN_PANEL = 127.0
else:  # by Cauchy-Schwarz a product then fits 16 bits, though rounding moves each code by a half
    _SUM_NORM = math.isqrt(np.iinfo(np.int16).max) - math.sqrt(RUN / SUMS_PER_COLUMN) / 2
    _LARGEST_IN_PANEL = 63.0

COARSE_IN_ROWS = CodeRange(127.0, _SUM_NORM, float(POINT_BIAS))
COARSE_IN_PANELS = CodeRange(_LARGEST_IN_PANEL, _SUM_NORM, 0.0)
FINE_POINTS = CodeRange(127.0, math.inf, float(POINT_BIAS))
FINE_QUERIES = CodeRange(32767.0, math.inf, 0.0)
_BYTE_CENTRES: dict[np.dtype, int] = {np.dtype(np.uint8): 128, np.dtype(np.int8): 0}


def blank_codes(n_rows: int, width: int, dtype: Any) -> Codes:
    return Codes(aligned_zeros((n_rows, round_up(width, LANES)), dtype), *np.zeros((3, n_rows)))


def part_of(codes: Codes, part: slice) -> Codes:
    return Codes(*(array[part] for array in codes))


def encode(
    rows: Rows, part: slice | ndarray, centre: ndarray, limits: CodeRange, out: Codes
) -> None:
    quantize(frozen(rows.readable[part]), rows.factors(part), centre, limits, out)
    if rows.metric.is_angular:
        out.slacks[:] += rows.slacks(part)


def _are_their_own_codes(points: Rows) -> bool:
    is_narrow = 128 * math.sqrt(points.width) <= ROW_NORM  # or a product could overflow
    return points.values.dtype in _BYTE_CENTRES and points.metric.sums_differences and is_narrow


def fine_centre(points: Rows) -> ndarray:
    """About which `encode_fine` rounds them."""
    if _are_their_own_codes(points):
        return points.padded(_BYTE_CENTRES[points.values.dtype])
    return points.centre


def encode_fine(points: Rows, part: slice | ndarray, out: Codes) -> None:
    if not _are_their_own_codes(points):
        encode(points, part, points.centre, FINE_POINTS, out)
        return
    rows = frozen(points.values[part]).view(np.uint8)
    encode_bytes(rows, _BYTE_CENTRES[points.values.dtype], POINT_BIAS, 0, out.values, out.squares)
    out.scales[:] = 1
    out.slacks[:] = SLACK_MARGIN * np.sqrt(out.squares) + LEAST_SCALE


def fine_queries(queries: Rows, centre: ndarray) -> FineQueries:
    fine = blank_codes(len(queries), queries.width, np.int16)
    encode(queries, slice(None), centre, FINE_QUERIES, fine)
    offsets = -POINT_BIAS * fine.values.sum(axis=1, dtype=np.int64)
    return FineQueries(fine, offsets, queries.metric.is_signed)


def blank_panels(n_panels: int, width: int) -> tuple[ndarray, ndarray]:
    """And their offsets."""
    panels_shape = n_panels, ceil_div(width, STEP.group), STEP.columns * STEP.group
    offsets_shape = n_panels, ceil_div(width, RUN), STEP.columns * SUMS_PER_COLUMN
    return aligned_zeros(panels_shape, STEP.b_dtype), np.zeros(offsets_shape, STEP.total_dtype)


def as_panels(queries: Codes, width: int, unit: float, is_signed: bool) -> CoarseQueries:
    n_panels = ceil_div(len(queries.values), STEP.columns)
    scales, squares, slacks = np.zeros((3, n_panels * STEP.columns))
    coarse = CoarseQueries(
        *blank_panels(n_panels, width),
        scales=scales,
        squares=squares,
        slacks=slacks,
        unit=unit,
        is_signed=is_signed,
    )
    write_queries(queries, coarse)
    interleave(queries.values, coarse.panels, coarse.offsets)
    return coarse
