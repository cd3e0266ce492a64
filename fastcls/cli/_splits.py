"""Seeded, stratified splits. Every class keeps a training row, however rare it is."""

import numpy as np
from numpy import ndarray

Split = tuple[ndarray, ndarray]  # the numbers of the training and of the held-out rows


def hold_out(y: ndarray, share: float) -> Split:
    """Hold out the same share, a half at most, of each class."""
    rows = _by_class(y)
    count = max(1, int(share * len(rows)))
    stretches = np.arange(count, dtype=np.int64)  # of equal length
    middles = (2 * stretches + 1) * len(rows) // (2 * count)
    return _apart(len(y), rows[middles])


def folds(y: ndarray, count: int) -> list[Split]:
    """`count` folds, or fewer if the rows are too few."""
    rows = _by_class(y)
    return [_apart(len(y), rows[first::count]) for first in range(min(count, len(rows)))]


def _by_class(y: ndarray) -> ndarray:
    """The rows that can be spared, class by class, so that even steps take a share of each."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    rows = np.random.RandomState(0).permutation(np.flatnonzero(counts[codes] > 1))
    if not len(rows):
        raise ValueError(
            f"Each of the {len(y):,} training rows has a label of its own, so none can be held "
            "out. Check --target, or add rows; --test and --set n_neighbors=K or reg=R need none."
        )
    return rows[np.argsort(codes[rows], kind="stable")]


def _apart(n_rows: int, held: ndarray) -> Split:
    return np.delete(np.arange(n_rows), held), np.sort(held)
