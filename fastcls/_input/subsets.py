"""Some of the fitted rows, as a user names them."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy import ndarray


def as_row_numbers(among: Any, n_rows: int) -> ndarray:
    """Ascending and distinct, from a mask or from numbers."""
    given = np.asarray(list(among) if isinstance(among, Set) else among)
    if given.ndim != 1:
        found = f"shape {given.shape}" if given.ndim else repr(among)
        raise ValueError(f"among must be a 1D mask or a list of row numbers, got {found}.")
    if given.dtype == bool:
        if len(given) != n_rows:
            raise ValueError(f"among is a mask of {len(given)} rows, but {n_rows} are fitted.")
        return np.flatnonzero(given)
    if not len(given):
        return np.empty(0, np.int64)
    if given.dtype.kind not in "iu":
        raise ValueError(f"among must hold booleans or integers, got dtype {given.dtype}.")
    least = int(given.min())
    most = int(given.max())
    if least < 0 or most >= n_rows:
        raise ValueError(
            f"among holds the row number {least if least < 0 else most}, which is out of range: "
            f"the fitted rows are 0 to {n_rows - 1}."
        )
    if most <= 1 and len(given) == n_rows > 2:
        raise ValueError("among has a 0 or a 1 for each fitted row. For a mask, pass booleans.")
    numbers = given.astype(np.int64)
    return numbers if (numbers[1:] > numbers[:-1]).all() else np.unique(numbers)
