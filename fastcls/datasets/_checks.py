"""The checks that the readers share."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy import ndarray

from fastcls._runtime import forks

GIB = 2**30
MAX_BYTES = 16 * GIB  # of one array, decoded; the 8.1 million images of MNIST8M take 6 GiB
_FREE_PADDING = 16  # characters, which take as much as a Python string's own header


def exceeds_limit(size: int) -> bool:
    return size > MAX_BYTES


def check_size(path: Path, size: int) -> None:
    if exceeds_limit(size):
        raise ValueError(
            f"{path} would decode to {size:,} bytes; the limit is {MAX_BYTES / GIB:g} GiB."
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
        with forks.importing():
            return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'Reading {path} needs {package}. In the fastcls clone, run: pip install ".[{extra}]"'
        ) from error


@contextmanager
def library_errors(path: Path, form: str) -> Iterator[None]:
    """Name the file. A library's parser may raise an exception of any kind at a damaged one."""
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"{path} is damaged, or not {form}: {reason}") from None
