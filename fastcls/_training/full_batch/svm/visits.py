"""The arrays that coordinate ascent works in, as `_training/kernels/visits.py` describes them."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.ascent import Scratch
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.visits import CellRoom
from fastcls._training.layout import padded
from fastcls._training.sparse import table_length


class Layout(NamedTuple):
    shape: tuple[int, int]  # outputs, and features + 1
    is_sparse: bool
    dtype: Any

    def pack(self, weights: ndarray) -> ndarray:
        if not self.is_sparse:
            return padded(weights, LANES, self.dtype)
        outputs, size = self.shape
        table = aligned_zeros((round_up(size, LANES), table_length(outputs)), self.dtype)
        table[:size, :outputs] = weights.T
        return table

    def unpack(self, packed: ndarray) -> ndarray:
        outputs, size = self.shape
        return (packed.T if self.is_sparse else packed)[:outputs, :size]

    def scratch(self, standardizer: Standardizer) -> Scratch:
        outputs, size = self.shape
        row: Any = aligned_zeros(standardizer.scale.shape, self.dtype)
        if self.is_sparse:
            centred = np.append(np.flatnonzero(standardizer.centre[: size - 1]), size - 1)
            columns = np.zeros(size, np.uint32)
            slots = np.full(size, -1, np.int32)
            columns[: len(centred)] = centred
            slots[centred] = np.arange(len(centred))
            row = CellRoom(columns, row, len(centred), slots)
        length = round_up(outputs, LANES)
        scores = np.zeros(length, self.dtype)
        factors = np.zeros(length, self.dtype)
        return Scratch(row, np.zeros(length, np.int64), scores, factors, np.zeros(length))
