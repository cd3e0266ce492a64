"""The checks that the readers share."""

import importlib
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy import ndarray

MAX_BYTES = 16 * 2**30  # of one array, decoded; the 8.1 million images of MNIST8M take 6 GiB
_FREE_PADDING = 16  # characters, which take as much as a Python string's own header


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


def as_strings(texts: list[str]) -> ndarray:
    """NumPy pads every string to the longest. If that would double their size, they are objects."""
    lengths = np.array([len(text) for text in texts])
    is_ragged = lengths.max() > 2 * lengths.mean() + _FREE_PADDING
    return np.array(texts, object if is_ragged else str)


def require(path: Path, module: str, package: str, extra: str) -> ModuleType:
    """Import an optional dependency that reading `path` needs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'Reading {path} needs {package}. In the fastcls clone, run: pip install ".[{extra}]"'
        ) from error
