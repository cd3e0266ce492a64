"""From rows to answers in one pass, in float64. A table here is (units, the rows of a block).

The rows are transposed into the tile's panels, so that the weights can be read as they lie.
"""

import math
from typing import Any, NamedTuple

from numpy import float64, ndarray

from fastcls._kernels.products import nothing_ahead, products
from fastcls._runtime.jit import compact_jit, inline
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, load_padded, prefetch, store
from fastcls._simd.storage import CACHE_LINE, LINE_FLOATS
from fastcls._simd.tile import SQUARE, transposed
from fastcls._simd.vector import multiply_add, total, zeros

BLOCK = 32  # rows: a whole number of panels on every CPU
LENGTH = BLOCK + LINE_FLOATS  # of a table's row: an odd number of lines spreads over the cache
DEPTH = STEPS["float64_dot"].most_steps  # features that are transposed at once

# The kinds of answer.
SCORES = 0
PROBABILITIES = 1
LOG_PROBABILITIES = 2
WINNER = 3  # the number of the class with the top score

_multiply, _ = products("float64")


class Affine(NamedTuple):
    weights: ndarray  # (outputs, inputs), in any layout
    biases: ndarray


class Scratch(NamedTuple):
    panels: ndarray  # a table of DEPTH features
    hidden: ndarray  # a table of a net's units
    scores: ndarray  # a table of the classes. If two share an output, the first's score is 0


@compact_jit
def answer_rows(
    rows: ndarray, first: Affine, second: Any, kind: int, scratch: Scratch, out: ndarray
) -> float:
    """`second` is a net's layer after its ReLU, or None. Returns the sum of the cells' squares."""
    width = rows.shape[1]
    outputs = scratch.scores[-len(first.biases) :] if second is None else scratch.hidden
    squares = zeros(SQUARE, float64)
    for top in range(0, len(rows), BLOCK):
        n_rows = min(BLOCK, len(rows) - top)
        _fill(outputs, first.biases)
        for left in range(0, width, DEPTH):
            for i in range(0, n_rows, SQUARE):
                squares += _transpose(rows, top + i, left, scratch.panels, i)
            panels = scratch.panels[: width - left, 0:]
            sums = outputs[:, :n_rows]
            _multiply(first.weights[:, left:], panels, sums, True, nothing_ahead(panels))
        if second is not None:
            _second_layer(second, scratch, n_rows)
        _finish(scratch.scores, kind, out[top : top + n_rows])
    return total(squares)


@compact_jit
def answer_outputs(outputs: ndarray, kind: int, scores: ndarray, out: ndarray) -> None:
    """The same, from a linear model's (rows, outputs)."""
    table = scores[-outputs.shape[1] :]
    for top in range(0, len(outputs), BLOCK):
        n_rows = min(BLOCK, len(outputs) - top)
        for i in range(n_rows):
            for unit in range(len(table)):
                table[unit, i] = outputs[top + i, unit]
        _finish(scores, kind, out[top : top + n_rows])


@inline
def _fill(table: ndarray, biases: ndarray) -> None:
    for unit in range(len(biases)):
        for at in range(0, BLOCK, LANES):
            store(table[unit], at, zeros(LANES, float64) + biases[unit])


@inline
def _transpose(rows: ndarray, top: int, left: int, panels: ndarray, column: int) -> Any:
    """Write some cells of four rows into the panels. Returns sums of their squares.

    The last row stands in for any that are missing, and the next row for cells past a row's end.
    """
    width = rows.shape[1]
    first = top * width + left
    second = min(top + 1, len(rows) - 1) * width + left
    third = min(top + 2, len(rows) - 1) * width + left
    fourth = min(top + 3, len(rows) - 1) * width + left
    squares = others = zeros(SQUARE, float64)
    # As many cells of the next block are fetched meanwhile, in the order in which they lie.
    depth = min(DEPTH, width - left)
    later = (top - column + BLOCK) * width + left * BLOCK + column * depth
    for j in range(0, depth, SQUARE):
        ahead = rows.ctypes.data + min(later + j * SQUARE, rows.size - 1) * rows.itemsize
        prefetch(ahead)
        prefetch(ahead + CACHE_LINE)  # since sixteen cells of float64 take two lines
        a, b, c, d = transposed(
            load_padded(rows, first + j, SQUARE, float64),
            load_padded(rows, second + j, SQUARE, float64),
            load_padded(rows, third + j, SQUARE, float64),
            load_padded(rows, fourth + j, SQUARE, float64),
        )
        at = j * LENGTH + column
        store(panels, at, a)
        store(panels, at + LENGTH, b)
        store(panels, at + 2 * LENGTH, c)
        store(panels, at + 3 * LENGTH, d)
        squares += multiply_add(a, a, b * b)
        others += multiply_add(c, c, d * d)
    return squares + others


@inline
def _second_layer(layer: Affine, scratch: Scratch, n_rows: int) -> None:
    hidden = scratch.hidden
    for unit in hidden:
        for at in range(0, BLOCK, LANES):
            store(unit, at, max(0.0, load(unit, at, LANES, float64)))
    outputs = scratch.scores[-len(layer.biases) :]
    _fill(outputs, layer.biases)
    _multiply(layer.weights, hidden[:, 0:], outputs[:, :n_rows], True, nothing_ahead(hidden))


@inline
def _finish(scores: ndarray, kind: int, out: ndarray) -> None:
    if kind == WINNER:
        for i in range(len(out)):
            out[i, 0] = _winner(scores, i)
        return
    if kind != SCORES:
        for at in range(0, len(out), LANES):
            _normalise(scores, at, kind == LOG_PROBABILITIES)
    first_class = len(scores) - out.shape[1]
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] = scores[first_class + c, i]
    for at in range(0, BLOCK, LANES):  # for the next block, if two classes share an output
        store(scores[0], at, zeros(LANES, float64))


@inline
def _winner(scores: ndarray, i: int) -> int:
    winner = 0
    top = scores[0, i]
    for c in range(1, len(scores)):
        winner = c if scores[c, i] > top else winner
        top = max(top, scores[c, i])
    return winner


@inline
def _normalise(scores: ndarray, at: int, wants_logs: bool) -> None:
    """Replace a vector of rows' scores by their softmax, or by its logarithm."""
    top = load(scores[0], at, LANES, float64)
    for c in range(1, len(scores)):
        top = max(top, load(scores[c], at, LANES, float64))
    all_odds = zeros(LANES, float64)
    for c in range(len(scores)):
        log_odds = load(scores[c], at, LANES, float64) - top
        root = math.exp(0.5 * log_odds)  # since the vector's exp gives 0 long before float64 must
        all_odds += root * root
        store(scores[c], at, log_odds if wants_logs else root * root)
    log_total = math.log1p(all_odds - 1.0)
    for c in range(len(scores)):
        values = load(scores[c], at, LANES, float64)
        store(scores[c], at, values - log_total if wants_logs else values / all_odds)
