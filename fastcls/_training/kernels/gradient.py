"""The fused gradient of a linear model: each block of rows is read once, and stays in cache."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._kernels.products import Addresses, packed_products, products
from fastcls._runtime.jit import inline, jit
from fastcls._training.kernels.examples import Examples, Standardizer, addresses, stage
from fastcls._training.kernels.losses import LossParameters, differentiate
from fastcls._training.kernels.optimizer import Layer, Rule, descend
from fastcls._training.kernels.vectors import add_scaled_rows, dot_rows


class Scratch(NamedTuple):
    staged: ndarray  # (rows of a block, features)
    scores: ndarray  # (classes, rows of a block)
    panels: Any  # room to pack the block if there are many classes, or else None


# The forms of the two products.
ONE_ROW = "one row"
TILED = "tiled"
PACKED = "packed"

Passes = tuple[Callable[..., Addresses], Callable[..., None]]


@cache
def passes(dtype: str, form: str) -> Passes:
    """scratch.scores = weights @ rows.T, and gradient = scratch.scores @ rows, or `+=` if `add`.

    Two classes may share one row of weights: the first class's score is then 0. One row is too few
    for a tile, and takes plain dot products. Only the form that is asked for gets compiled.
    """
    if form == ONE_ROW:
        return _forward_one_row, _backward_one_row
    return _packed_passes(dtype) if form == PACKED else _tiled_passes(dtype)


def _tiled_passes(dtype: str) -> Passes:
    multiply, multiply_rows = products(dtype)

    @inline
    def forward(weights: ndarray, rows: ndarray, scratch: Scratch, ahead: Addresses) -> Addresses:
        return multiply_rows(weights, rows, scratch.scores, False, ahead)

    @inline
    def backward(
        scratch: Scratch, rows: ndarray, gradient: ndarray, add: bool, ahead: Addresses
    ) -> None:
        multiply(scratch.scores, rows, gradient, add, ahead)

    return forward, backward


def _packed_passes(dtype: str) -> Passes:
    multiply_rows, multiply = packed_products(dtype)

    @inline
    def forward(weights: ndarray, rows: ndarray, scratch: Scratch, ahead: Addresses) -> Addresses:
        return multiply_rows(weights, rows, scratch.panels, scratch.scores, ahead)

    @inline
    def backward(
        scratch: Scratch, rows: ndarray, gradient: ndarray, add: bool, ahead: Addresses
    ) -> None:
        multiply(scratch.scores, rows, scratch.panels, gradient, add)

    return forward, backward


@inline
def _forward_one_row(
    weights: ndarray, rows: ndarray, scratch: Scratch, ahead: Addresses
) -> Addresses:
    scratch.scores[0] = 0
    dot_rows(weights[0], rows, scratch.scores[1])
    return ahead


@inline
def _backward_one_row(
    scratch: Scratch, rows: ndarray, gradient: ndarray, add: bool, ahead: Addresses
) -> None:
    if not add:
        gradient[0] = 0
    add_scaled_rows(gradient[0], scratch.scores[1], rows)


@cache
def gradient_kernel(dtype: str, form: str) -> Callable[..., float]:
    forward, backward = passes(dtype, form)

    @jit
    def loss_and_gradient(
        loss: LossParameters,
        weights: ndarray,
        data: Examples,
        row_ids: ndarray,
        standardizer: Standardizer,
        scratch: Scratch,
        gradient: ndarray,
    ) -> float:
        """The summed loss of the given rows. Its gradient, shaped as the weights, is written."""
        staged, scores, _ = scratch
        size = len(staged)
        result = 0.0
        for start in range(0, len(row_ids), size):
            block = row_ids[start : start + size]
            ahead = addresses(data.rows, row_ids[start + size : start + 2 * size])
            stage(data.rows, block, standardizer, staged)
            ahead = forward(weights, staged[: len(block)], scratch, ahead)
            result += differentiate(loss, scores, data, block)
            backward(scratch, staged[: len(block)], gradient, start > 0, ahead)
        return result

    return loss_and_gradient


@cache
def descent_kernel(dtype: str, form: str) -> Callable[..., float]:
    loss_and_gradient = gradient_kernel(dtype, form)

    @jit
    def descend_batches(
        loss: LossParameters,
        layer: Layer,
        data: Examples,
        row_ids: ndarray,
        standardizer: Standardizer,
        scratch: Scratch,
        rule: Rule,
        steps_before: int,
        batch_size: int,
    ) -> float:
        """Take a step for each batch of the given rows. Returns their summed loss."""
        result = 0.0
        weights = layer.weights
        for step, start in enumerate(range(0, len(row_ids), batch_size), steps_before + 1):
            batch = row_ids[start : start + batch_size]
            result += loss_and_gradient(
                loss, weights, data, batch, standardizer, scratch, layer.gradient
            )
            descend(layer, rule, step, batch_size)
        return result

    return descend_batches
