"""A fitted model's answers for some rows, which are read once, as they are stored."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, readable, round_up
from fastcls._input.checks import LARGEST, check_finite
from fastcls._input.sparse import Matrix, SparseRows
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
    n_outputs = len((layers.second or layers.first).biases)
    n_classes = max(n_outputs, 2)
    n_columns = {Answer.SCORES: n_outputs, Answer.WINNER: 1}.get(answer, n_classes)
    out = np.empty((len(rows), n_columns))
    n_units = len(layers.first.biases)
    row_work = _ANSWER_WORK * n_classes + (layers.second.weights.size if layers.second else 0)
    if isinstance(rows, SparseRows):
        check_finite(rows, "X", threads)
        _predict_sparse(layers, rows, answer, out, row_work, threads)
        return out

    cells = readable(rows)

    def run(span: slice) -> float:
        scratch = _scratch(layers, n_classes)
        return kernels.answer_rows(cells[span], *layers, answer.value, scratch, out[span])

    row_work += rows.shape[1] * (n_units + sizes.READ_WORK)
    threads = threads_for(len(rows) * row_work, threads)
    totals = parallel_map(run, _spans(len(rows), sizes.CALL_WORK // row_work, threads), threads)
    if not sum(totals) <= LARGEST**2 / 2:
        check_finite(rows, "X", threads)
    return out


def _predict_sparse(
    layers: Layers, rows: SparseRows, answer: Answer, out: ndarray, row_work: int, threads: int
) -> None:
    matrix = rows.matrix
    weights, biases = layers.first
    if rows.size < rows.shape[1]:  # for a few rows, transposing all weights would take longer
        used = np.unique(matrix.indices)
        matrix = matrix[:, used]
        weights = weights[:, used]
    table = np.ascontiguousarray(weights.T)
    n_classes = max(len((layers.second or layers.first).biases), 2)

    def run(span: slice) -> None:
        outputs = matrix[span] @ table + biases
        scratch = _scratch(layers, n_classes)
        kernels.answer_outputs(outputs, layers.second, answer.value, scratch, out[span])

    threads = threads_for(len(rows) * row_work + rows.size * (CELL_COST + len(biases)), threads)
    parallel_map(run, _spans(len(rows), sizes.SPARSE_SCORES * 4 // len(biases), threads), threads)


def _spans(n_rows: int, longest: int, threads: int) -> list[slice]:
    n_spans = 1 if threads == 1 else sizes.FEWEST_RUNS * threads
    return blocks(n_rows, round_up(min(ceil_div(n_rows, n_spans), longest + 1), BLOCK))


def _scratch(layers: Layers, n_classes: int) -> Scratch:
    n_units = len(layers.first.biases)
    n_hidden = n_units if layers.second else 0
    tables = aligned_zeros((DEPTH + n_hidden + n_classes, LENGTH), np.float64)
    scores = tables[-n_classes:]
    outputs = tables[DEPTH : DEPTH + n_hidden] if layers.second else scores[-n_units:]
    return Scratch(tables[:DEPTH], outputs, scores)
