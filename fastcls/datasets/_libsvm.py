"""LIBSVM's text format: on each line a label, then index:value for each feature that is not 0."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from fastcls._runtime import forks
from fastcls._schema.cells import EXACT_INTEGERS
from fastcls.datasets._checks import check_size, library_errors
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._streams import is_compressed, opened

SUFFIXES = (".libsvm", ".svm", ".svmlight")
MOST_FEATURES = 2**26  # every model takes memory for each, however few are used
_ROW = re.compile(rb"[-+]?[\d.]++(\s++qid:\d++)?(\s++\d++:[-+\d.eE]++)+\s*+(#.*)?")
_LABEL_ALONE = re.compile(rb"([-+]?[\d.]++)?\s*+(#.*)?")  # or a comment, or a blank line
_NUMBERING = re.compile(rb"^#.*\b(zero|one)-based", re.MULTILINE | re.IGNORECASE)  # scikit-learn's
_SNIFFED_BYTES = 2**16  # enough to get past comments and empty rows


def is_libsvm(path: Path) -> bool:
    """These files are published under any name, so the first row with features decides."""
    start = _start_of(path)
    if len(start) == _SNIFFED_BYTES:
        start = start.rpartition(b" ")[0]  # the last pair may be cut
    rows = (
        line for line in map(bytes.strip, start.splitlines()) if not _LABEL_ALONE.fullmatch(line)
    )
    return bool(_ROW.fullmatch(next(rows, b"")))


def read(path: Path, request: Request) -> Dataset:
    with forks.importing():
        from sklearn.datasets import load_svmlight_file

    request.refuse_columns(path)
    check_size(path, path.stat().st_size)
    if is_compressed(path):
        _check_unpacked_size(path)
    with opened(path) as file, library_errors(path, "a LIBSVM file"):
        X, y = load_svmlight_file(file, zero_based=True)
    if not X.nnz:
        raise ValueError(f"{path} has no data: no row has a feature.")
    if X.shape[1] > MOST_FEATURES:
        raise ValueError(f"{path} has {X.shape[1]:,} features; the limit is {MOST_FEATURES:,}.")
    if not np.isfinite(X.data).all() or not np.isfinite(y).all():
        raise ValueError(f"{path} contains NaN or infinity.")

    first_index = _first_index(path, X, request)
    X = X[:, first_index:]
    notes = []
    if request.row_shape is not None:
        width = math.prod(request.row_shape)
        if X.shape[1] > width:
            notes.append(f"{path}: features past the training rows' {width:,} are ignored.")
        X.resize(X.shape[0], width)
    if (y == y.round()).all() and abs(y).max() < EXACT_INTEGERS:
        y = y.astype(np.int64)
    labels = y if request.needs_labels else NO_LABELS
    return Dataset(X, labels, notes=tuple(notes), first_index=first_index)


def _check_unpacked_size(path: Path) -> None:
    size = 0
    with opened(path) as file:
        while chunk := file.read(_SNIFFED_BYTES):
            size += len(chunk)
            check_size(path, size)


def _first_index(path: Path, X: Any, request: Request) -> int:
    """The format counts features from 1, but scikit-learn writes them from 0."""
    shown = _shown_first_index(path, X)
    if shown == 0 and request.first_index == 1:
        raise ValueError(
            f"{path} counts its features from 0, but the training rows were read from 1. If they "
            'count from 0 too, start their file with the line "# zero-based", and fit again.'
        )
    if shown is not None:
        return shown
    if request.row_shape is None or request.first_index == 1:
        return 1  # in training rows, at worst a column of zeros is dropped
    ends_as_from_one = X.indices.max() == math.prod(request.row_shape)
    if request.first_index == 0 and not ends_as_from_one:
        return 0
    if request.first_index is None and ends_as_from_one:
        return 1
    raise ValueError(
        f"{path} does not show whether its features count from 0, as scikit-learn writes them, or "
        'from 1, as LIBSVM does. Start it with the line "# zero-based" or "# one-based".'
    )


def _shown_first_index(path: Path, X: Any) -> int | None:
    if X.indices.min() == 0:
        return 0
    if comment := _NUMBERING.search(_start_of(path)):
        return 0 if comment[1].lower() == b"zero" else 1
    return None


def _start_of(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(_SNIFFED_BYTES)
