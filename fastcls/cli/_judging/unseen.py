"""Test labels that a model has never seen, and classes that the test rows lack."""

import warnings
from collections.abc import Iterable

import numpy as np
from numpy import ndarray

from fastcls.cli import _classes


def check(truth: ndarray, known: list[str], positive: str | None) -> None:
    """Before a model is asked. Classes go by their names."""
    is_new = _classes.places(truth, known) < 0
    if is_new.all():
        raise ValueError(
            f"The test labels ('{min(truth)}', ...) are none of the training labels "
            f"('{known[0]}', ...)."
        )
    if is_new.any():
        message = f"Test rows whose label, such as '{min(truth[is_new])}', is not a training label"
        warnings.warn(f"{message} count as wrong: {is_new.sum():,} of them.", stacklevel=1)
    absent = [name for name in known if positive is not None and not np.any(truth == name)]
    if absent:
        message = f"None of {len(truth):,} test rows is of the class '{absent[0]}'"
        warnings.warn(f"{message}, so some of their measures are undefined.", stacklevel=1)


def all_classes(known: Iterable[str], truth: ndarray) -> list[str]:
    """The known ones, and then the others of the test rows."""
    classes = list(dict.fromkeys([*known, *sorted(set(truth.tolist()))]))
    if all(map(str.isdecimal, classes)):  # as text, 10 would come before 2
        classes.sort(key=int)
    return classes
