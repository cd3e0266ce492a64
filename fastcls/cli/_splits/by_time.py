"""Splits in which every held-out row is later than every training row.

With `groups`, a later row is held out only if no training row is of its group.
"""

import numpy as np
from numpy import ndarray

from fastcls.cli._splits.stratified import Split


def hold_out(times: ndarray, share: float, groups: ndarray | None) -> list[Split]:
    """The latest rows, as near to this share as whole moments come. None, if there are none."""
    return _splits(times, np.array([1 - share]), groups)


def folds(times: ndarray, count: int, groups: ndarray | None) -> list[Split]:
    """Cut the rows into `count` + 1 stretches, and hold out each but the first.

    There are fewer if the moments are too few.
    """
    count = min(count, len(np.unique(times)) - 1)
    return _splits(times, np.arange(1, count + 1) / (count + 1), groups)


def _splits(times: ndarray, shares: ndarray, groups: ndarray | None) -> list[Split]:
    """`shares` are those of the rows that should lie before each cut."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return []
    shares_before = np.cumsum(counts[:-1]) / len(times)
    places = np.array([abs(shares_before - share).argmin() for share in shares])
    steps = np.arange(len(places))  # by which cuts that fall together are moved apart
    places = np.maximum.accumulate(places - steps).clip(max=len(moments) - 1 - len(places)) + steps
    starts = moments[places + 1]
    splits = []
    for start, stop in zip(starts, [*starts[1:], np.inf]):
        is_earlier = times < start
        is_held = ~is_earlier & (times < stop)
        if groups is not None:
            is_held &= ~np.isin(groups, groups[is_earlier])
        if is_held.any():
            splits.append((np.flatnonzero(is_earlier), np.flatnonzero(is_held)))
    return splits
