"""The loss of a row and its derivative by the scores, for a vector of rows at a time.

Scores are (classes, rows). A loss sees the right class's score as `own`, and −∞ in its place. It
overwrites each wrong class's score with the derivative, and returns the losses and the derivatives'
sum: both losses ignore a shift of all scores, so the right class's derivative is minus that sum.
"""

import math
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._kernels.examples import Examples
from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import lane, where, zeros


class Loss(NamedTuple):
    is_hinge: bool  # or else softmax
    delta: float = 1.0
    smoothing: float = 0.0  # the width over which the hinge's slope rises from 0 to 1


SOFTMAX = Loss(False)


@inline
def _hinge(scores: ndarray, at: int, own: Any, weight: Any, loss: Loss) -> Any:
    losses = slopes = zeros(LANES, scores.dtype)
    steepness = 1 / loss.smoothing if loss.smoothing else 0.0
    for row in scores:
        margin = max(0.0, load(row, at, LANES, scores.dtype) - own + loss.delta)
        slope = where(margin <= loss.smoothing, margin * steepness, 1.0)
        losses += slope * (margin - slope * (loss.smoothing / 2))
        slopes += slope
        store(row, at, weight * slope)
    return losses, weight * slopes


@inline
def _softmax(scores: ndarray, at: int, own: Any, weight: Any) -> Any:
    top, wrong = own, zeros(LANES, scores.dtype)
    for row in scores:
        top = max(top, load(row, at, LANES, scores.dtype))
    for row in scores:
        odds = math.exp(load(row, at, LANES, scores.dtype) - top)
        wrong += odds
        store(row, at, odds)
    right = math.exp(own - top)
    share = weight / (right + wrong)
    for row in scores:
        store(row, at, share * load(row, at, LANES, scores.dtype))
    return math.log1p(right - 1 + wrong) + (top - own), share * wrong  # accurate for a tiny loss


@part
def differentiate(loss: Loss, scores: ndarray, data: Examples, numbers: ndarray) -> float:
    """Replace the scores of the numbered rows by weight × derivative. Returns Σ weight × loss."""
    owns, weights, result = stack_array(LANES, scores.dtype), stack_array(LANES, scores.dtype), 0.0
    for at in range(0, len(numbers), LANES):
        some = numbers[at : at + LANES]
        for i in range(LANES):
            owns[i] = weights[i] = 0
        for i, number in enumerate(some):
            owns[i], weights[i] = scores[data.labels[number], at + i], data.weights[number]
            scores[data.labels[number], at + i] = -math.inf
        own, weight = load(owns, 0, LANES, scores.dtype), load(weights, 0, LANES, scores.dtype)
        if loss.is_hinge:
            losses, sums = _hinge(scores, at, own, weight, loss)
        else:
            losses, sums = _softmax(scores, at, own, weight)
        for i, number in enumerate(some):
            scores[data.labels[number], at + i] = -lane(sums, i)
            result += data.weights[number] * lane(losses, i)
    return result


@jit
def differentiate_block(loss: Loss, data: Examples, scores: ndarray, numbers: ndarray) -> float:
    """The same, for Python to call."""
    return differentiate(loss, scores, data, numbers)
