"""Decides whether a table's numbers share one scale, as pixels, spectra and embeddings do."""

from typing import Any

import numpy as np

_WIDE = 40  # columns. More, on one scale, are pixels or a spectrum, whose scale has a meaning
_NARROW_SPAN = 1 / 3  # of the widest column's
_EDGE_SHARE = 1 / 4  # of the columns may be narrow, as the pixels at an image's edge are
_DROWNED_SPAN = 1 / 10  # of the widest column's: next to no say in a distance
_DEAD_SPAN = 1e-4  # and an embedding's entry that holds only rounding
_LIVELY_SHARE = 0.02  # of the rows, off the median. A pixel in a corner has fewer
_FEWEST_LIVELY = 3  # rows


def share_one_scale(rows: Any) -> bool:
    """Of an array or a DataFrame of numbers, which may have gaps."""
    if rows.shape[1] <= _WIDE:
        return False
    numbers = np.asarray(rows)
    spans = np.fmax.reduce(numbers).astype(np.float64) - np.fmin.reduce(numbers)
    widest = np.nanmax(spans, initial=0)
    varying = spans[spans > 0]
    if np.sum(varying < _NARROW_SPAN * widest) > _EDGE_SHARE * len(varying):
        return False
    # A flag among per cents is narrow too, but it varies.
    drowned = numbers[:, (spans > _DEAD_SPAN * widest) & (spans < _DROWNED_SPAN * widest)]
    if not drowned.size:
        return True
    n_off = np.sum(abs(drowned - np.nanmedian(drowned, axis=0)) > 0, axis=0)
    return bool(n_off.max() < max(_FEWEST_LIVELY, _LIVELY_SHARE * len(numbers)))
