"""Keeps the least upper bounds that a query has met. The k-th of them is a limit.

A few are kept in order, and their limit is always current. Many are kept in a buffer, which is
thinned by counting when it fills: that vectorises, and writes memory in order.
"""

import math

import numpy as np
from numpy import float64, ndarray, uint64

from fastcls._runtime.jit import inline, part
from fastcls._simd.memory import load, store
from fastcls._simd.vector import shifted, zeros

_MOST_IN_ORDER = 64  # for a greater k, inserting costs more than a current limit saves
_LANES = 8
_SPARE = 4  # a buffer has room for k / 4 more
_MOST_BISECTIONS = 16  # the bound holds after any number, and ties would never let them end


def blank_uppers(n_queries: int, k: int) -> ndarray:
    if k > _MOST_IN_ORDER:
        return np.empty((n_queries, k + k // _SPARE))
    return np.full((n_queries, k + -k % _LANES), np.inf)


@inline
def note(uppers: ndarray, sizes: ndarray, i: int, k: int, upper: float, limit: float) -> float:
    """Keep an upper bound, if it is below query i's limit. Returns the limit that then holds."""
    if k <= _MOST_IN_ORDER:
        _insert(uppers[i], upper)
        return min(limit, uppers[i, uint64(k - 1)])
    if not upper < limit:
        return limit
    uppers[i, sizes[i]] = upper
    sizes[i] += 1
    if sizes[i] < uppers.shape[1]:
        return limit
    sizes[i], kth = _thin(uppers[i], k)
    return min(limit, kth)


@inline
def _insert(ordered: ndarray, key: float) -> None:
    """And drop the greatest. It takes no branch on the values, which no processor could predict."""
    before = zeros(_LANES, float64) - math.inf
    for j in range(0, len(ordered), _LANES):
        keys = load(ordered, j, _LANES, float64)
        store(ordered, j, max(shifted(before, keys), min(key, keys)))
        before = keys


@part
def _thin(uppers: ndarray, k: int) -> tuple[int, float]:
    """Find a bound that a little over k do not exceed. Returns how many are kept, and the bound."""
    most = k + (len(uppers) - k) // 4  # dropping more than the rest is safe, as ties may force
    low = math.inf
    high = -math.inf
    for upper in uppers:
        low = min(low, upper)
        high = max(high, upper)
    for _ in range(_MOST_BISECTIONS):
        middle = min((low + high) / 2, high)
        within = 0
        for at in range(len(uppers)):
            if uppers[at] <= middle:
                within += 1
        if within >= k:
            high = middle
        else:
            low = middle
        if k <= within <= most:
            break
    kept = 0
    for at in range(len(uppers)):
        upper = uppers[at]
        uppers[kept] = upper
        if upper <= high:
            kept += 1
    return min(kept, most), high
