"""A fitted model's answers for some rows, which are read once, as they are stored."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, readable, round_up
from fastcls._input.checks import LARGEST, check_finite
from fastcls._input.sparse import Matrix, SparseRows, dense
from fastcls._runtime.pool import blocks, parallel_map, threads_for
from fastcls._training import sizes
from fastcls._training.kernels import prediction as kernels
from fastcls._training.kernels.prediction import BLOCK, DEPTH, LENGTH, Affine, Scratch
from fastcls._training.sparse import CELL_COST

_ANSWER_WORK = 60  # multiply-adds that take as long as one class's probability


class Answer(IntEnum):
    SCORES = kernels.SCORES  # one for each output
    PROBABILITIES = kernels.PROBABILITIES
    LOG_PROBABILITIES = kernels.LOG_PROBABILITIES
    WINNER = kernels.WINNER


class Layers(NamedTuple):
    first: Affine
    second: Affine | None = None  # of a net, after its ReLU

    @property
    def n_outputs(self) -> int:
        return len((self.second or self.first).biases)

    @property
    def n_classes(self) -> int:
        return max(self.n_outputs, 2)  # two classes may share one output


def affine(weights: ndarray, biases: ndarray, n_inputs: int) -> Affine:
    """From attributes that a user may have set. The weights are (outputs, inputs)."""
    weights = np.asarray(weights, np.float64).view()
    weights.setflags(write=False)  # or a loaded model's would compile a kernel of their own
    if weights.ndim != 2 or weights.shape[1] != n_inputs or not len(weights):
        raise ValueError(
            f"The model's weights have shape {weights.shape}, and do not fit {n_inputs} inputs."
        )
    all_biases = np.empty(len(weights))
    all_biases[:] = biases
    return Affine(weights, all_biases)


def predict(layers: Layers, rows: Matrix, answer: Answer, threads: int) -> ndarray:
    """(rows, columns) in float64; `WINNER` has one column. It refuses rows that are not finite."""
    n_columns = {Answer.SCORES: layers.n_outputs, Answer.WINNER: 1}.get(answer, layers.n_classes)
    out = np.empty((len(rows), n_columns))
    if isinstance(rows, SparseRows) and layers.second is None:
        check_finite(rows, "X", threads)
        _answer_sparse(layers, rows, answer, out, threads)
        return out
    squares = _answer_dense(layers, rows, answer, out, threads)
    # Some CPU paths load float16's NaN and infinity as finite numbers, so the sum cannot tell.
    if rows.dtype == np.float16 or not squares <= LARGEST**2 / 2:
        check_finite(rows, "X", threads)  # which names the cell, if there is a bad one
    return out


def _answer_dense(
    layers: Layers, rows: Matrix, answer: Answer, out: ndarray, threads: int
) -> float:
    """Returns the sum of the cells' squares. A net reads sparse rows as dense, as in its fit."""
    first, second = layers
    n_hidden = len(first.biases) if second else 0
    n_classes = layers.n_classes

    def run(span: slice) -> float:
        tables = aligned_zeros((DEPTH + n_hidden + n_classes, LENGTH), np.float64)
        scratch = Scratch(tables[:DEPTH], tables[DEPTH:-n_classes], tables[-n_classes:])
        cells = readable(dense(rows[span]))
        return kernels.answer_rows(cells, first, second, answer.value, scratch, out[span])

    width = rows.shape[1]
    row_work = first.weights.size + sizes.READ_WORK * width + (n_hidden + _ANSWER_WORK) * n_classes
    longest = sizes.CALL_WORK // row_work
    if isinstance(rows, SparseRows):
        longest = min(longest, sizes.STAGED_VALUES // width)
    return sum(_map_spans(run, len(rows), longest, threads_for(len(rows) * row_work, threads)))


def _answer_sparse(
    layers: Layers, rows: SparseRows, answer: Answer, out: ndarray, threads: int
) -> None:
    matrix = rows.matrix
    weights, biases = layers.first
    if rows.size < rows.shape[1]:  # for a few rows, transposing all weights would take longer
        used = np.unique(matrix.indices)
        matrix = matrix[:, used]
        weights = weights[:, used]
    table = np.ascontiguousarray(weights.T)
    n_classes = layers.n_classes

    def run(span: slice) -> None:
        scores = aligned_zeros((n_classes, LENGTH), np.float64)
        kernels.answer_outputs(matrix[span] @ table + biases, answer.value, scores, out[span])

    work = rows.size * (CELL_COST + n_classes) + len(rows) * n_classes * _ANSWER_WORK
    _map_spans(run, len(rows), sizes.STAGED_VALUES // n_classes, threads_for(work, threads))


def _map_spans(run: Callable[[slice], Any], n_rows: int, longest: int, threads: int) -> list[Any]:
    n_spans = 1 if threads == 1 else sizes.FEWEST_RUNS * threads
    length = min(round_up(ceil_div(n_rows, n_spans), BLOCK), longest)
    return parallel_map(run, blocks(n_rows, length), threads)
