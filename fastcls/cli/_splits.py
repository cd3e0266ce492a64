"""Seeded, stratified splits. Every class keeps a training row, however rare it is.

They deal out groups of rows, which they never part. Without `groups`, each row is one.
"""

import numpy as np
from numpy import ndarray

Split = tuple[ndarray, ndarray]  # the numbers of the training and of the held-out rows


def hold_out(y: ndarray, share: float, groups: ndarray | None = None) -> Split:
    """Hold out the same share, a half at most, of each class."""
    groups = np.arange(len(y)) if groups is None else groups
    spare = _by_class(y, groups)
    is_small = np.bincount(groups)[spare] <= share * len(y)
    if is_small.any():  # or one group would be most of the test
        spare = spare[is_small]
    count = max(1, int(share * len(spare)))
    stretches = np.arange(count, dtype=np.int64)  # of equal length
    middles = (2 * stretches + 1) * len(spare) // (2 * count)
    return _apart(groups, spare[middles])


def folds(y: ndarray, count: int, groups: ndarray | None = None) -> list[Split]:
    """`count` folds, or fewer if the rows are too few."""
    groups = np.arange(len(y)) if groups is None else groups
    spare = _by_class(y, groups)
    return [_apart(groups, spare[first::count]) for first in range(min(count, len(spare)))]


def _by_class(y: ndarray, groups: ndarray) -> ndarray:
    """The groups that can be spared, by class and size, so that even steps take a share of each."""
    sizes = np.bincount(groups)
    classes = _rarest_classes(y, groups)
    can_be_spared = (sizes > 0) & (np.bincount(classes, sizes > 0)[classes] > 1)
    spare = np.random.RandomState(0).permutation(np.flatnonzero(can_be_spared))
    if not len(spare):
        each = f"Each of the {len(y):,} training rows has a label of its own"
        if sizes.max() > 1:
            each = "The rows of each class are equal, or have one id"
        raise ValueError(
            f"{each}, so none can be held out. Check --target and --id, or add rows; --test and "
            "--set n_neighbors=K or reg=R need none."
        )
    return spare[np.lexsort((sizes[spare], classes[spare]))]


def _rarest_classes(y: ndarray, groups: ndarray) -> ndarray:
    """The code of the one by which each group goes."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    by_rarity = np.argsort(counts[codes], kind="stable")
    present, first = np.unique(groups[by_rarity], return_index=True)
    classes = np.zeros(groups.max() + 1, np.intp)
    classes[present] = codes[by_rarity[first]]
    return classes


def _apart(groups: ndarray, held: ndarray) -> Split:
    is_held = np.isin(groups, held)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)
