"""Finds a text that several rows have. Two people seldom write alike, so those rows are kin."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import folded
from fastcls._schema.vocabulary import is_text

_STOCK_SHARE = 0.05  # of the rows, above which a text is a stock phrase, as "thanks" is
_FEWEST_STOCK_ROWS = 10


def text_codes(X: Any) -> dict[str, ndarray]:
    """For each column of text: equal for equal texts, and −1 for an empty or a stock one."""
    if not hasattr(X, "columns"):
        return {}
    return {name: _codes(column) for name, column in X.items() if is_text(column)}


def _codes(column: Any) -> ndarray:
    codes, texts = column.map(folded).factorize()
    is_stock = np.bincount(codes) > max(_FEWEST_STOCK_ROWS, _STOCK_SHARE * len(codes))
    return np.where((is_stock | (texts == ""))[codes], -1, codes)
