"""Exact distances between rows of 8-bit integers, which stay bytes all the way to the CPU.

manhattan = Σ|q − p|, and sqeuclidean = Σq² + Σp² − 2 Σq·p. In integers nothing cancels.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load
from fastcls._simd.vector import lane, pop_lane, true_lanes

_RUN = 2**14  # terms whose sum fits 32 bits, which vectorise twice as wide as 64


@jit
def encode(
    rows: ndarray, centre: int, bias: int, other_bias: int, codes: ndarray, terms: ndarray
) -> None:
    """Store x = row − centre, a signed byte, as x + bias, and the row's term of the square.

    A bias is 128 where the instruction needs an unsigned byte, or else 0. The tile then gives
    Σ x·(y + other_bias), so the term is Σx² + 2 × other_bias × Σx, which cancels the excess.
    """
    for i in range(len(rows)):
        term = np.int64(0)
        for start in range(0, rows.shape[1], _RUN):
            row = rows[i, start : start + _RUN]
            code = codes[i, start:]
            part = np.int32(0)
            for j in range(len(row)):
                x = np.int8(row[j] - centre)
                code[j] = x + bias
                part = np.int32(part + x * np.int16(x + 2 * other_bias))
            term += part
        terms[i] = term


def byte_step(metric: Metric) -> str:
    return "byte_dot" if metric.power == 2 else "byte_l1"


@cache
def search_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    step = byte_step(metric)
    fill = panel_sums(step)
    rows = STEPS[step].rows
    columns = STEPS[step].columns
    limit, put, takes_ties = SINKS[sink_type]
    factor = -2.0 if metric.power == 2 else 1.0  # of the tile's sum: −2 Σq·p, or Σ|q − p|
    takes_root = metric.takes_root
    # Totals are integers, so a half turns `<` into ≤ or a strict <, despite a limit's rounding.
    tie_slack = 0.5 if takes_ties else -0.5

    @jit
    def search(
        queries: ndarray,
        query_terms: ndarray,
        panels: ndarray,
        point_terms: ndarray,
        first: int,
        sums: ndarray,
        sink: Any,
    ) -> None:
        """Offer the points, numbered from `first`, to each query. No matrix is kept."""
        for p in range(len(panels)):
            terms = load(point_terms, p * columns, columns, float64)
            for top in range(0, len(queries), rows):
                fill(queries, top, panels[p], sums)
                for i in range(top, min(top + rows, len(queries))):
                    partial = terms + factor * load(sums[i - top], 0, columns, float64)
                    most = limit(sink, i) * limit(sink, i) if takes_root else limit(sink, i)
                    closer = true_lanes(partial < most + tie_slack - query_terms[i])
                    while closer:
                        j, closer = pop_lane(closer)
                        total = query_terms[i] + lane(partial, j)
                        distance = math.sqrt(total) if takes_root else total
                        put(sink, i, distance, first + p * columns + j)

    return search
