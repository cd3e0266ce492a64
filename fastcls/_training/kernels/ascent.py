"""Dual coordinate ascent for the SVM: the best alphas for one row at a time.

The staged rows z are scaled so that raising a pair's alpha by d moves the wrong class's weights by
−d × weight × z, and the right class's by as much the other way. `coordinate_ascent.py` has the
formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, prefetch, store
from fastcls._training.kernels.duals import Duals, is_settled
from fastcls._training.kernels.examples import Examples, Standardizer
from fastcls._training.kernels.visits import add_to, score, square, staged_row

MOST_EPOCHS = 100  # in a round: by then the settled pairs may no longer be so
ROW_PRODUCTS = 4  # what staging a row and taking its norm cost, in products with a class
_THRESHOLD = 1.3  # for shrinking: so many times the mean margin of the pairs that still move
_WILD_VISITS = 3  # after each epoch; wild rows barely disturb each other
_MOST_ROOT_STEPS = 50  # so many halvings of the bracket would reach float64's precision
_PREFETCHED_PAIRS = 8  # of a row. With more, its alphas are read nearly in order

# Where a round has got to. A call of the kernel is short, and the next goes on from here.
CURSOR = np.dtype(
    [
        ("position", np.int64),  # in this epoch's order
        ("n_rows", np.int64),  # in this epoch
        ("n_kept", np.int64),  # for the next epoch
        ("epochs", np.int64),
        ("products", np.int64),  # the work so far
        ("random", np.int64),
        ("threshold", np.float64),
        ("keeps_all", np.bool_),  # whether the threshold stays infinite
        ("moved_margins", np.float64),  # Σ |margin| of the pairs that moved in this epoch
        ("n_moved", np.int64),
    ],
    align=True,
)

_TINY = 1e-300  # which keeps a row of zeros from dividing by 0
_SOLVED = 1e-9  # a relative excess, far below what an epoch gains
# Of the generator in Knuth's MMIX.
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407


class Iterate(NamedTuple):
    """Arrays of one layout in `visits.py`, whose sizes are whole vectors."""

    weights: ndarray
    anchor_part: ndarray  # of the weights. The rest comes from the alphas
    average: ndarray  # over the round's epochs, with more weight on the later
    anchor_share: ndarray  # the anchor_part for each unit of the anchor: ρ / (ridge + ρ)


class Scratch(NamedTuple):
    """What one visit works in."""

    row: Any  # dense or sparse
    outputs: ndarray  # those that take part
    scores: ndarray  # for each output, padded to whole vectors
    factors: ndarray  # the same; 0 between visits
    steps: ndarray  # for each active pair


class Problem(NamedTuple):
    data: Examples
    standardizer: Standardizer
    delta: float
    duals: Duals
    scratch: Scratch
    epoch_products: int  # what the passes over the weights after each epoch cost


@jit
def ascend(
    problem: Problem,
    iterate: Iterate,
    order: ndarray,
    wild: ndarray,
    cursors: ndarray,
    budget: int,
    pause: int,
) -> bool:
    """Visit the rows in `order` by epochs, until their products exceed the budget.

    Returns True at the round's end, or False if the products reach `pause` first.
    """
    cursor = cursors[0]
    duals = problem.duals
    while True:
        if cursor.position == 0:
            _move_anchor(iterate)
            _shuffle(order[: cursor.n_rows], cursor)
            cursor.n_kept = 0
            cursor.n_moved = 0
            cursor.moved_margins = 0.0
        while cursor.position < cursor.n_rows:
            at = cursor.position
            last = cursor.n_rows - 1
            soon = order[min(at + 1, last)]
            later = order[min(at + 2, last)]
            _prefetch_duals(duals, soon, later)
            _visit(problem, iterate.weights, order[at], later, cursor.threshold, cursor)
            if duals.n_active[order[at]] > 0:
                order[cursor.n_kept] = order[at]
                cursor.n_kept += 1
            cursor.position += 1
            if cursor.products >= pause:
                return False
        if not cursor.keeps_all:
            cursor.threshold = _THRESHOLD * cursor.moved_margins / max(cursor.n_moved, 1)
        # The least error in a wild row's margin is a large loss, so these have the last word.
        for turn in range(_WILD_VISITS * len(wild)):
            at = turn % len(wild)
            _visit(problem, iterate.weights, wild[at], wild[at], math.inf, cursor)
        cursor.position = 0
        cursor.n_rows = cursor.n_kept
        cursor.epochs += 1
        cursor.products += problem.epoch_products
        _update_average(iterate, 2 / (cursor.epochs + 1))
        if cursor.products >= budget or cursor.n_rows == 0 or cursor.epochs == MOST_EPOCHS:
            return True


@inline
def _prefetch_duals(duals: Duals, soon: int, later: int) -> None:
    """The next row's alphas, and the list that says which of them the row after it needs."""
    n_pairs = min(duals.n_active[soon], _PREFETCHED_PAIRS)
    for wrong in duals.active[soon, :n_pairs]:
        prefetch(duals.alphas[soon, wrong:].ctypes.data)
    prefetch(duals.active[later].ctypes.data)


@inline
def _visit(
    problem: Problem, weights: ndarray, row: int, later: int, threshold: float, cursor: Any
) -> None:
    """Drop the settled pairs of a row, and give the others their best alphas."""
    data, standardizer, delta, duals, scratch, _ = problem
    _, outputs, scores, factors, steps = scratch
    label = data.labels[row]
    weight = data.weights[row]
    alphas = duals.alphas[row]
    active = duals.active[row, : duals.n_active[row]]
    z = staged_row(scratch.row, data.rows, row, standardizer, later)
    stiffness = max(weight * square(z), _TINY)  # how fast a score falls as an alpha rises
    cursor.products += ROW_PRODUCTS + len(active)

    is_binary = len(alphas) == 2  # then class 0 has no weights of its own, and the score 0
    if is_binary:
        outputs[0] = 0
        score(z, weights, outputs[:1], scores)
        scores[1] = scores[0]
        scores[0] = 0
    else:
        outputs[0] = label
        for k, wrong in enumerate(active):
            outputs[1 + k] = wrong
        score(z, weights, outputs[: 1 + len(active)], scores)

    n_active = 0
    for wrong in active:
        margin = float(scores[wrong]) - float(scores[label]) + delta
        if not is_settled(alphas[wrong], margin, threshold):
            active[n_active] = wrong
            steps[n_active] = margin / stiffness
            n_active += 1
    duals.n_active[row] = n_active
    if n_active == 0:
        return

    shared = 0.0 if is_binary else _shared_step(alphas, active[:n_active], steps)
    total = 0.0
    n_moved = 0
    for k, wrong in enumerate(active[:n_active]):
        alpha = _clipped(alphas[wrong] + steps[k] - shared)
        change = alpha - alphas[wrong]
        if change != 0:
            alphas[wrong] = alpha
            total += change
            n_moved += 1
            outputs[n_moved] = wrong
            factors[wrong] = -weight * change
            cursor.moved_margins += abs(steps[k]) * stiffness
    if n_moved == 0:
        return
    cursor.n_moved += n_moved
    cursor.products += n_moved

    factors[label] = weight * total
    if is_binary:  # the only output is class 1's
        factors[0] = factors[1]
        n_moved = 0
    add_to(z, weights, outputs[: 1 + n_moved], factors)
    for output in outputs[: 1 + n_moved]:
        factors[output] = 0


@inline
def _shared_step(alphas: ndarray, active: ndarray, steps: ndarray) -> float:
    """Any alpha's rise lifts the right class, and so lowers all of the row's margins.

    This finds the total rise S = Σ clip(alpha + step − S) − alpha, by Newton's method in a bracket.
    """
    if len(active) == 1:
        return _clipped(alphas[active[0]] + steps[0] / 2) - alphas[active[0]]
    shared = 0.0
    low = -1.0 * len(active)
    high = 1.0 * len(active)
    for _ in range(_MOST_ROOT_STEPS):
        excess = -shared
        n_free = 0
        for k, wrong in enumerate(active):
            target = alphas[wrong] + steps[k] - shared
            excess += _clipped(target) - alphas[wrong]
            if (target > 0) & (target < 1):
                n_free += 1
        if abs(excess) <= _SOLVED * abs(shared):
            break
        if excess > 0:
            low = shared
        else:
            high = shared
        shared += excess / (1 + n_free)
        if not low < shared < high:
            shared = (low + high) / 2
    return shared


@inline
def _clipped(alpha: float) -> float:
    return min(max(alpha, 0.0), 1.0)


@inline
def _move_anchor(iterate: Iterate) -> None:
    """Anchor the weights where they now are."""
    weights, anchor_part, _, anchor_share = iterate
    for j in range(0, weights.size, LANES):
        now = load(weights, j, LANES, weights.dtype)
        new_part = now * load(anchor_share, j, LANES, weights.dtype)
        store(weights, j, now + (new_part - load(anchor_part, j, LANES, weights.dtype)))
        store(anchor_part, j, new_part)


@inline
def _update_average(iterate: Iterate, share: float) -> None:
    weights, _, average, _ = iterate
    for j in range(0, weights.size, LANES):
        mean = load(average, j, LANES, weights.dtype)
        store(average, j, mean + share * (load(weights, j, LANES, weights.dtype) - mean))


@inline
def _shuffle(order: ndarray, cursor: Any) -> None:
    """Fisher and Yates's shuffle, by the top 31 bits of Knuth's linear congruential generator."""
    for i in range(len(order)):
        cursor.random = cursor.random * _MULTIPLIER + _INCREMENT
        fraction = (cursor.random >> 33) & 0x7FFFFFFF
        other = i + (fraction * (len(order) - i) >> 31)
        order[i], order[other] = order[other], order[i]
