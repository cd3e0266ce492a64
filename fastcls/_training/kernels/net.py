"""The two-layer net: affine, ReLU, affine, softmax. Activations are (units, rows).

Threads divide the hidden units, so each keeps its share of the first layer in its own cache. They
exchange only the activations, and each repeats the small second layer. No sum is ever split
between threads, so their number changes no bit of the result.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import ndarray

from fastcls._kernels.products import products
from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.atomic import peek, replace
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import lane, where
from fastcls._training.kernels.examples import Examples, Standardizer, addresses, stage
from fastcls._training.kernels.losses import SOFTMAX, differentiate
from fastcls._training.kernels.optimizer import Layer, Rule, descend

# The entries of a share's totals.
LOSS = 0  # summed over the rows
RIGHT = 1  # the weight of the rows that were classified rightly


class Share(NamedTuple):
    """Some hidden units, from number `start` on, and the arrays that their work needs."""

    start: int
    first: Layer
    second: Layer
    staged: ndarray
    scores: ndarray
    d_hidden: ndarray
    totals: ndarray


class Batches(NamedTuple):
    """Rows to work through, in blocks that fit the cache. A batch is a whole number of blocks."""

    row_ids: ndarray
    cuts: ndarray  # where each block starts, and where the last one ends
    batch_size: int
    rule: Rule  # a rate of 0 leaves the gradients, and takes no step
    steps_before: int


@inline
def _keep_where_active(values: ndarray, hidden: ndarray, n_rows: int) -> None:
    """ReLU, if the values are the hidden inputs themselves, and else its backward pass."""
    for unit in range(len(values)):
        for at in range(0, n_rows, LANES):
            value = load(values[unit], at, LANES, values.dtype)
            is_off = load(hidden[unit], at, LANES, values.dtype) <= 0.0
            store(values[unit], at, value - where(is_off, value, 0.0))


@inline
def _weight_of_the_right(scores: ndarray, data: Examples, block: ndarray) -> float:
    """Of the rows whose own class has the top score."""
    result = 0.0
    for at in range(0, len(block), LANES):
        top = load(scores[0], at, LANES, scores.dtype)
        for row in scores:
            top = max(top, load(row, at, LANES, scores.dtype))
        for i, row_id in enumerate(block[at : at + LANES]):
            is_right = scores[data.labels[row_id], at + i] == lane(top, i)
            result += data.weights[row_id] if is_right else 0.0
    return result


@cache
def net_kernel(dtype: str) -> Callable[..., None]:
    multiply, multiply_rows = products(dtype)

    @part
    def forward(
        share: Share, hidden: ndarray, data: Examples, block: ndarray, standardizer: Standardizer
    ) -> None:
        ours = hidden[share.start : share.start + len(share.d_hidden)]
        stage(data.rows, block, standardizer, share.staged)
        idle = addresses(data.rows, block[:0])  # nothing to prefetch
        multiply_rows(share.first.weights, share.staged[: len(block)], ours, False, idle)
        _keep_where_active(ours, ours, len(block))

    @part
    def backward(share: Share, hidden: ndarray, data: Examples, block: ndarray, add: bool) -> None:
        start, first, second, staged, scores, d_hidden, totals = share
        stop = start + len(d_hidden)
        idle = addresses(data.rows, block[:0])  # nothing to prefetch
        multiply(second.weights, hidden, scores, False, idle)
        totals[RIGHT] += _weight_of_the_right(scores, data, block)
        totals[LOSS] += differentiate(SOFTMAX, scores, data, block)
        n_vectors = (len(block) + LANES - 1) // LANES
        d_scores = scores[:, : n_vectors * LANES]
        multiply_rows(d_scores, hidden, second.gradient, add, idle)
        multiply(second.weights.T[start:stop], scores, d_hidden, False, idle)
        _keep_where_active(d_hidden, hidden[start:stop], len(block))
        multiply(d_hidden, staged[: len(block)], first.gradient, add, idle)

    @part
    def take_turn(
        share: Share,
        hidden: ndarray,
        data: Examples,
        standardizer: Standardizer,
        batches: Batches,
        turn: int,
    ) -> None:
        """Go backward through one block, and forward through the next.

        Blocks use the two halves of `hidden` in turn, since another share may still read the last.
        """
        row_ids = batches.row_ids
        cuts = batches.cuts
        size = batches.batch_size
        if turn > 0:
            start = cuts[turn - 1]
            stop = cuts[turn]
            continues_batch = start % size > 0
            backward(share, hidden[1 - turn % 2], data, row_ids[start:stop], continues_batch)
            ends_batch = stop % size == 0 or stop == len(row_ids)
            if batches.rule.rate and ends_batch:
                step = batches.steps_before + start // size + 1
                descend(share.first, batches.rule, step, size)
                descend(share.second, batches.rule, step, size)
        if turn + 1 < len(cuts):
            block = row_ids[cuts[turn] : cuts[turn + 1]]
            forward(share, hidden[turn % 2], data, block, standardizer)

    @jit
    def work(
        me: int,
        shares: tuple[Share, ...],
        hidden: ndarray,
        data: Examples,
        standardizer: Standardizer,
        batches: Batches,
        clocks: ndarray,
    ) -> None:
        """Take our share's turns, and those that no other thread has come for.

        A share's clock is 2 × its next turn, plus 1 while a thread is at it. So a thread waits only
        for one that is running, and alone it does everything.
        """
        for turn in range(len(batches.cuts)):
            due = 2 * turn
            running = due + 1
            done = due + 2
            for offset in range(len(clocks)):
                i = (me + offset) % len(clocks)
                if replace(clocks[i], 0, due, running):
                    take_turn(shares[i], hidden, data, standardizer, batches, turn)
                    replace(clocks[i], 0, running, done)
            for clock in clocks:
                while peek(clock, 0) < done:
                    pass

    return work
