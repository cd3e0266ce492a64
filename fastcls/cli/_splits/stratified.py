"""Seeded splits that give each side its share of every class.

They deal out groups of rows, which they never part. Without `groups`, each row is one.
"""

import numpy as np
from numpy import ndarray

Split = tuple[ndarray, ndarray]  # the numbers of the training and of the held-out rows

_DECIMALS = 6  # of a product with a share, since 0.29 × 100 is a little under 29


def hold_out(y: ndarray, share: float, groups: ndarray | None = None, seed: int = 0) -> Split:
    """Hold out the same share of each class. Every class keeps a training row."""
    groups = np.arange(len(y)) if groups is None else groups
    classes = _rarest_classes(y, groups)
    spare = _by_class(_spare(classes, groups), classes, groups, seed)
    is_small = np.bincount(groups)[spare] <= share * len(y)
    if is_small.any():  # or one group would be most of the test
        spare = spare[is_small]
    count = max(1, int(round(share * len(spare), _DECIMALS)))
    stretches = np.arange(count, dtype=np.int64)  # of equal length
    held = spare[(2 * stretches + 1) * len(spare) // (2 * count)]
    kept = np.setdiff1d(groups, held)
    absent = held[~np.isin(classes[held], classes[kept])]  # which only a share over a half leaves
    _, firsts = np.unique(classes[absent], return_index=True)
    return _apart(groups, np.setdiff1d(held, absent[firsts]))


def folds(y: ndarray, count: int, groups: ndarray | None = None, seed: int = 0) -> list[Split]:
    """`count` folds, or fewer if the rows are too few. Every class keeps a training row."""
    groups = np.arange(len(y)) if groups is None else groups
    classes = _rarest_classes(y, groups)
    return _deal(_by_class(_spare(classes, groups), classes, groups, seed), count, groups)


def folds_of_all(y: ndarray, count: int, groups: ndarray | None, seed: int) -> list[Split]:
    """Each row is held out once, even the only one of its class."""
    groups = np.arange(len(y)) if groups is None else groups
    classes = _rarest_classes(y, groups)
    return _deal(_by_class(np.unique(groups), classes, groups, seed), count, groups)


def _deal(dealt: ndarray, count: int, groups: ndarray) -> list[Split]:
    return [_apart(groups, dealt[first::count]) for first in range(min(count, len(dealt)))]


def _spare(classes: ndarray, groups: ndarray) -> ndarray:
    """The groups that are not the only one of their class."""
    sizes = np.bincount(groups)
    spare = np.flatnonzero((sizes > 0) & (np.bincount(classes, sizes > 0)[classes] > 1))
    if not len(spare):
        each = f"Each of the {len(groups):,} training rows has a label of its own"
        if sizes.max() > 1:
            each = "The training rows of each class are equal, or have one id or group"
        raise ValueError(
            f"{each}, so none can be held out. Check --target, --id and --group, or add rows; "
            "--test and --set n_neighbors=K or reg=R need none."
        )
    return spare


def _by_class(some: ndarray, classes: ndarray, groups: ndarray, seed: int) -> ndarray:
    """These groups in order of class and size, so that even steps take a share of each."""
    some = np.random.RandomState(seed).permutation(some)
    return some[np.lexsort((np.bincount(groups)[some], classes[some]))]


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
