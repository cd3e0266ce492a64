"""Keeps the least upper bounds that a query has met. The k-th of them is a limit.

A few are kept as a max-heap, whose limit is always current. Many are kept in a buffer, which is
thinned by counting when it fills: that vectorises, and writes memory in order.
"""

import math

from numpy import ndarray

from fastcls._runtime.jit import inline, part

_LARGEST_HEAP = 24  # for a greater k, sifting costs more than a current limit saves
_SPARE = 4  # a buffer has room for k / 4 more
_MOST_BISECTIONS = 16  # the bound holds after any number, and ties would never let them end


def room_for(k: int) -> int:
    return k if k <= _LARGEST_HEAP else k + k // _SPARE


@inline
def note(uppers: ndarray, sizes: ndarray, i: int, k: int, upper: float, limit: float) -> float:
    """Keep an upper bound that is below query i's limit. Returns the limit that then holds."""
    if k <= _LARGEST_HEAP:
        _replace_greatest(uppers[i], upper)
        return min(limit, uppers[i, 0])
    uppers[i, sizes[i]] = upper
    sizes[i] += 1
    if sizes[i] < uppers.shape[1]:
        return limit
    sizes[i], kth = _thin(uppers[i], k)
    return min(limit, kth)


@inline
def _replace_greatest(heap: ndarray, key: float) -> None:
    hole = 0
    child = 1
    while child < len(heap):
        sibling = min(child + 1, len(heap) - 1)
        if heap[sibling] > heap[child]:
            child += 1
        if heap[child] <= key:
            break
        heap[hole] = heap[child]
        hole = child
        child = 2 * child + 1
    heap[hole] = key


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
