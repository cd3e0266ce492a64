"""The values of reg that cross-validation tries, when it is given only their number."""

import numpy as np
from numpy import ndarray

from fastcls._training.features import Features

# The best reg is usually near the features' total variance over the number of rows.
_ABOVE = 100  # the range starts at so many times that
_BELOW = 3e-3  # and ends at so many
_SIGNAL_SHARE = 0.1  # the range reaches down to the smallest features that hold this much signal
_STRIDE = 2  # values that are added at an end at once


def first_range(features: Features, n_rows: float, margin: float, count: int) -> list[float]:
    """From the largest to the smallest, evenly in the logarithm."""
    is_varying = features.variances > 0
    variances = features.variances[is_varying] if is_varying.any() else np.ones(1)
    smallest = float(np.median(variances))
    signal = _signal(features, n_rows)[is_varying]
    if signal.any():
        order = np.argsort(variances)
        position = np.searchsorted(np.cumsum(signal[order]), _SIGNAL_SHARE * signal.sum())
        smallest = min(smallest, variances[order[position]])
    unit = len(variances) / n_rows / margin
    high = _ABOVE * unit * variances.mean()
    low = _BELOW * unit * smallest
    if count == 1:
        return [float(np.sqrt(high * low))]
    return np.geomspace(high, low, count).tolist()


def extensions(regs: list[float], scores: ndarray, count: int) -> list[list[float]]:
    """The next values beyond an end that has the best score, or beyond both if all tie.

    The first `count` regs are the first range. Each end gains at most as many again.
    """
    if count == 1:
        return []
    ratio = regs[0] / regs[1]
    best = regs[int(np.nanargmax(scores))]
    all_tie = np.nanmin(scores) == np.nanmax(scores)
    n_above = sum(reg > regs[0] for reg in regs)
    n_below = len(regs) - count - n_above
    runs = []
    for end, factor, n_added in (max(regs), ratio, n_above), (min(regs), 1 / ratio, n_below):
        if (all_tie or best == end) and n_added < count:
            runs.append([end * factor ** (1 + i) for i in range(min(_STRIDE, count - n_added))])
    return runs


def _signal(features: Features, n_rows: float) -> ndarray:
    """The share of each feature's variance that lies between the classes, beyond chance."""
    shares = features.class_shares
    between = shares @ features.class_means**2
    explained = between / np.where(features.variances > 0, features.variances, np.inf)
    freedom = max(int(np.count_nonzero(shares)) - 1, 0)
    by_chance = freedom + 3 * np.sqrt(2 * freedom)  # 3 deviations above χ²'s mean
    return np.maximum(explained - by_chance / n_rows, 0)
