"""The interior-point method's arithmetic on each pair. `central_path.py` has the formulas.

A *table* has a column for each pair, and a row for each quantity below. As one array, it compiles
much sooner than so many would.
"""

import math
from typing import Any

from numpy import float64, int64, ndarray

from fastcls._runtime.jit import inline
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store
from fastcls._simd.vector import greatest, total, zeros

# As int64, since each plain int would compile `_get` and `_set` once more.
SHARE = int64(0)  # of the weight
ALPHA = int64(1)
REST = int64(2)  # 1 − α, which keeps its own digits
SPARE = int64(3)
LOSS = int64(4)
MARGIN = int64(5)  # less delta. Before the start, the wildness of the pair's row
CURVATURE = int64(6)
TERM = int64(7)  # what goes into a product with the columns, or comes out of one
ALPHA_CHANGE = int64(8)
SPARE_CHANGE = int64(9)
LOSS_CHANGE = int64(10)
LOOSENESS = int64(11)  # the pair's own μ, over that of the path
N_QUANTITIES = 12

_FIRST_MU = 1.5  # in deltas. The slacks need room for as far as the margins have to go


@inline
def _get(table: ndarray, quantity: int64, at: int) -> Any:
    return load(table, quantity * table.shape[1] + at, LANES, float64)


@inline
def _set(table: ndarray, quantity: int64, at: int, values: Any) -> None:
    store(table, quantity * table.shape[1] + at, values)


@inline
def start(table: ndarray, delta: float) -> float:
    """Put each pair on its own central path, from its margin in TERM. Returns Σ share × looseness.

    At an ordinary alpha, a wild row's gradient would swamp the rest. So it starts smaller.
    """
    weights = zeros(LANES, float64)
    for at in range(0, table.shape[1], LANES):
        mu = _FIRST_MU * delta * _get(table, LOOSENESS, at)
        margin = _get(table, TERM, at) + delta * (1.0 - _get(table, MARGIN, at))
        # The root − |margin| / 2, without cancellation.
        both = mu + mu * mu / (math.sqrt(mu * mu + margin * margin / 4.0) + abs(margin) / 2.0)
        spare = both + max(0.0 - margin, 0.0)
        loss = both + max(margin, 0.0)
        _set(table, SPARE, at, spare)
        _set(table, LOSS, at, loss)
        _set(table, ALPHA, at, mu / spare)
        _set(table, REST, at, mu / loss)
        weights += _get(table, SHARE, at) * _get(table, LOOSENESS, at)
    return total(weights)


@inline
def sum_up(table: ndarray, delta: float) -> tuple[float, float, float]:
    """The sums of share × the hinge, the alpha and the two products. TERM becomes the second's."""
    hinges = alphas = products = zeros(LANES, float64)
    for at in range(0, table.shape[1], LANES):
        share = _get(table, SHARE, at)
        alpha = _get(table, ALPHA, at)
        term = share * min(alpha, 1.0)  # which rounding may have passed
        _set(table, TERM, at, term)
        hinges += share * max(0.0, _get(table, MARGIN, at) + delta)
        alphas += term
        products += share * alpha * _get(table, SPARE, at)
        products += share * _get(table, REST, at) * _get(table, LOSS, at)
    return total(hinges), total(alphas), total(products)


@inline
def find_curvatures(table: ndarray) -> None:
    """TERM becomes share × curvature."""
    for at in range(0, table.shape[1], LANES):
        alpha = _get(table, ALPHA, at)
        rest = _get(table, REST, at)
        curvature = alpha * rest / (_get(table, LOSS, at) * alpha + _get(table, SPARE, at) * rest)
        _set(table, CURVATURE, at, curvature)
        _set(table, TERM, at, _get(table, SHARE, at) * curvature)


@inline
def aim(table: ndarray, delta: float, mu: float, furthest: float) -> None:
    """Find the changes that would be needed if the weights stayed. TERM becomes share × alpha's.

    Each product's target is μ less the product of the last changes, but within ±furthest.
    """
    for at in range(0, table.shape[1], LANES):
        last = _get(table, ALPHA_CHANGE, at)
        own_mu = mu * _get(table, LOOSENESS, at)
        most = furthest * _get(table, LOOSENESS, at)
        spare_target = min(max(own_mu - last * _get(table, SPARE_CHANGE, at), 0.0 - most), most)
        loss_target = min(max(own_mu + last * _get(table, LOSS_CHANGE, at), 0.0 - most), most)
        spare = spare_target / _get(table, ALPHA, at)
        loss = loss_target / _get(table, REST, at)
        change = _get(table, CURVATURE, at) * (_get(table, MARGIN, at) + delta + spare - loss)
        _set(table, ALPHA_CHANGE, at, change)
        _set(table, SPARE_CHANGE, at, spare - _get(table, SPARE, at))  # if alpha stayed too
        _set(table, LOSS_CHANGE, at, loss - _get(table, LOSS, at))
        _set(table, TERM, at, _get(table, SHARE, at) * change)


@inline
def complete_changes(table: ndarray) -> tuple[float, float]:
    """Add what follows from the margins' changes in TERM.

    Returns the longest step, up to 1, that leaves nothing negative; and Σ share × the products of
    the changes.
    """
    fastest_fall = zeros(LANES, float64) + 1.0
    products = zeros(LANES, float64)
    for at in range(0, table.shape[1], LANES):
        spare = _get(table, SPARE, at)
        loss = _get(table, LOSS, at)
        change = _get(table, ALPHA_CHANGE, at) + _get(table, CURVATURE, at) * _get(table, TERM, at)
        alpha_growth = change / _get(table, ALPHA, at)
        rest_fall = change / _get(table, REST, at)
        spare_change = _get(table, SPARE_CHANGE, at) - spare * alpha_growth
        loss_change = _get(table, LOSS_CHANGE, at) + loss * rest_fall
        slowest_growth = min(alpha_growth, min(spare_change / spare, loss_change / loss))
        fastest_fall = max(fastest_fall, max(rest_fall, 0.0 - slowest_growth))
        products += _get(table, SHARE, at) * change * (spare_change - loss_change)
        _set(table, ALPHA_CHANGE, at, change)
        _set(table, SPARE_CHANGE, at, spare_change)
        _set(table, LOSS_CHANGE, at, loss_change)
    return 1 / greatest(fastest_fall), total(products)


@inline
def move(table: ndarray, length: float, kept: float) -> None:
    """Each pair goes only so far as leaves all of its four values this share of their size."""
    for at in range(0, table.shape[1], LANES):
        alpha = _get(table, ALPHA, at)
        rest = _get(table, REST, at)
        change = length * _get(table, ALPHA_CHANGE, at)
        change = min(max(change, (kept - 1) * alpha), (1 - kept) * rest)
        _set(table, ALPHA, at, alpha + change)
        _set(table, REST, at, rest - change)

        # The slacks rise together, so that their difference is still the margin.
        least_spare = kept * _get(table, SPARE, at)
        least_loss = kept * _get(table, LOSS, at)
        spare = _get(table, SPARE, at) + length * _get(table, SPARE_CHANGE, at)
        loss = _get(table, LOSS, at) + length * _get(table, LOSS_CHANGE, at)
        rise = max(0.0, max(least_spare - spare, least_loss - loss))
        _set(table, SPARE, at, max(spare + rise, least_spare))
        _set(table, LOSS, at, max(loss + rise, least_loss))
