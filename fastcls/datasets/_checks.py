"""The checks that the readers share."""

from pathlib import Path

import numpy as np
from numpy import ndarray

MAX_BYTES = 16 * 2**30  # of one file, decoded; the 8.1 million images of MNIST8M take 6 GiB


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} would decode to {size:,} bytes; the limit is {MAX_BYTES / 2**30:g} GiB."
        )


def as_codes(path: Path, labels: ndarray, n_classes: int) -> ndarray:
    """The labels as int64, once each is known to be a class code."""
    wrong = np.flatnonzero((labels < 0) | (labels >= n_classes))
    if len(wrong):
        raise ValueError(
            f"{path}: image {wrong[0] + 1} has label {labels[wrong[0]]}, "
            f"but the classes are 0 to {n_classes - 1}."
        )
    return labels.astype(np.int64)
