"""Rows of 8-bit integers, laid out for the byte tiles."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen, round_up
from fastcls._search.kernels.bytes import byte_step, encode
from fastcls._search.kernels.metric import Metric
from fastcls._search.packed.panels import pack
from fastcls._simd.cpu import STEPS


class PackedBytes:
    """Points as the panels of a tile, and each one's term of the distance."""

    may_cancel = False  # every distance is exact
    tolerance = 0.0
    floor = -1.0  # below every distance, so that a matrix evaluates none again

    def __init__(self, points: ndarray, metric: Metric, dtype: type, threads: int) -> None:
        self.metric = metric
        self.dtype = dtype
        self.step_name = byte_step(metric)
        self.step = STEPS[self.step_name]
        self.terms = np.zeros(round_up(len(points), self.step.columns))
        query_bias, point_bias = self.step.biases

        def encode_points(rows: slice, codes: ndarray) -> None:
            self.terms[rows] = self._encode(points[rows], point_bias, query_bias, codes)

        self.panels = pack(self.step, points.shape, encode_points, threads, padding=point_bias)

    def encode_queries(self, queries: ndarray) -> tuple[ndarray, ndarray]:
        query_bias, point_bias = self.step.biases
        shape = len(queries), round_up(queries.shape[1], self.step.group)
        codes: ndarray = np.full(shape, query_bias, self.step.a_dtype)
        return codes, self._encode(queries, query_bias, point_bias, codes)

    def _encode(self, rows: ndarray, bias: int, other_bias: int, codes: ndarray) -> ndarray:
        """Write the codes, and return the rows' terms. A sum of differences has none."""
        terms = np.zeros(len(rows))
        centre = 128 if self.dtype is np.uint8 else 0
        encode(frozen(rows, self.dtype).view(np.uint8), centre, bias, other_bias, codes, terms)
        return terms if self.metric.power == 2 else np.zeros(len(rows))
