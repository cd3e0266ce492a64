"""Holds a few rows for the kernels in `kernels/small/`, and makes the arrays that they share."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, frozen, round_up
from fastcls._input.sparse import dense
from fastcls._simd.cpu import LANES
from fastcls._simd.storage import LINE_FLOATS
from fastcls._training.kernels.bound import Classes
from fastcls._training.kernels.examples import Examples
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.kernels.small import gram
from fastcls._training.kernels.small.rows import fill_columns
from fastcls._training.layout import ROW_GROUP
from fastcls._training.shard import Shard


class Problem(NamedTuple):
    data: Examples  # dense rows in float64, whose weights are their shares of all the weight
    centre: ndarray  # that the solver takes off the rows
    has_bias: bool
    classes: Classes
    loss: LossParameters


def held_rows(shard: Shard, row_ids: ndarray) -> Examples:
    """Some of the rows, as a `Problem` holds them."""
    rows = shard.rows
    _, labels, weights = shard.data
    if len(row_ids) < len(rows):
        rows = rows[row_ids]
        labels = frozen(labels[row_ids])
        weights = weights[row_ids]
    return Examples(frozen(dense(rows), np.float64), labels, weights / shard.summary.weight)


def padded_size(size: int) -> int:
    """Of a row that holds so many results of a product, which may write a few more."""
    return round_up(size + ROW_GROUP - 1, LANES)


def squares(count: int, size: int) -> ndarray:
    """So many square matrices, with room for a product to read and write past their ends."""
    return aligned_zeros((count, size + ROW_GROUP - 1, padded_size(size)), np.float64)


def columns_of(problem: Problem, row_ids: ndarray, signs: ndarray, length: int) -> ndarray:
    """Some centred rows, each with the bias's feature and times its sign, as padded columns."""
    # An odd number of cache lines in a row keeps a column from filling one set of the cache.
    shape = len(problem.centre) + ROW_GROUP, length + LINE_FLOATS
    columns = aligned_zeros(shape, np.float64)
    fill_columns(problem.data.rows, problem.centre, problem.has_bias, row_ids, signs, columns)
    return columns


def gram_scratch() -> ndarray:
    return aligned_zeros((gram.BAND, gram.LENGTH), np.float64)
