"""Rows projected on a few directions, as codes whose slacks allow for every rounding."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, frozen, round_up
from fastcls._runtime import blas
from fastcls._search.filters.codes import blank_codes
from fastcls._search.kernels.filters.codes import CodeRange, Codes, quantize
from fastcls._search.kernels.filters.projection import project
from fastcls._search.rows import Rows
from fastcls._simd.cpu import STEPS

_STEP = STEPS["float32_dot"]
_STAGED_ROWS = 8 * _STEP.rows  # which share each panel of the directions while it is in cache
_ROUNDING = 2.0**-24  # of one float32 operation, relatively
_SPARE = 1.1  # covers the products of errors, and the rounding in float64


class Projection:
    def __init__(self, points: Rows, directions: ndarray) -> None:
        """The directions are nearly orthonormal columns, one short of whole vectors."""
        n_features, n_directions = directions.shape
        self.centre = points.centre
        self.unit = points.sample.norm
        self.width = n_directions + 1
        shape = len(self.centre), round_up(self.width, _STEP.columns)
        self.directions = aligned_zeros(shape, np.float32)
        self.directions[:n_features, :n_directions] = directions

        # What the directions leave is never negative, so it has a centre of its own.
        self.short_centre = np.zeros(self.width)
        with blas.single_threaded():
            stored = self.directions[:n_features, :n_directions].astype(np.float64)
            skew = float(np.linalg.norm(stored.T @ stored - np.eye(n_directions)))
            sample = points.sample.rows - points.sample.mean
            left = np.linalg.norm(sample - sample @ stored @ stored.T, axis=1)
        self.short_centre[-1] = np.median(left)
        roundings = _STEP.most_steps + n_features / _STEP.most_steps + 4  # along any one sum
        self.error = _SPARE * (skew + math.sqrt(n_directions) * roundings * _ROUNDING)

    def shorten(self, rows: Rows, part: slice | ndarray) -> tuple[ndarray, ndarray]:
        """The short rows, and their slacks."""
        factors = rows.factors(part)
        n_rows = len(factors)
        staged = aligned_zeros((_STAGED_ROWS, len(self.centre)), np.float32)
        sums = aligned_zeros((_STAGED_ROWS, self.directions.shape[1]), np.float32)
        short = np.empty((n_rows, self.width))
        slacks = np.empty(n_rows)
        source = frozen(rows.readable[part]), factors, self.centre, self.unit
        project(*source, self.directions, self.error, staged, sums, short, slacks)
        return frozen(short), slacks + rows.slacks(part)

    def encode(self, rows: Rows, part: slice | ndarray, limits: CodeRange, dtype: Any) -> Codes:
        short, slacks = self.shorten(rows, part)
        coarse = blank_codes(len(short), self.width, dtype)
        quantize(short, np.ones(len(short)), self.short_centre, limits, coarse)
        coarse.slacks[:] += slacks
        return coarse
