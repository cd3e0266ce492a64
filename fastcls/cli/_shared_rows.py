"""Counts the test rows that equal a training row, since those flatter every score."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np

_DIGEST_BYTES = 16  # so that no two different rows will ever share one


def count(train: Any, test: Any) -> int:
    """Memory grows with the number of test rows alone, as the training rows may be mapped."""
    if hasattr(train, "columns") or hasattr(test, "columns"):
        return _count_in_tables(train, test)
    dtype = np.result_type(train.dtype, test.dtype)
    is_sparse = hasattr(train, "tocsr") or hasattr(test, "tocsr")
    digests = _sparse_digests if is_sparse else _dense_digests
    unmatched = Counter(digests(test, dtype))
    return sum(unmatched.pop(digest, 0) for digest in digests(train, dtype))


def _count_in_tables(train: Any, test: Any) -> int:
    import pandas

    names = train.columns if hasattr(train, "columns") else test.columns
    train, test = (
        X if hasattr(X, "columns") else pandas.DataFrame(X, columns=names, dtype=float)
        for X in (train, test)
    )
    return len(test.merge(train.drop_duplicates()))  # which takes two gaps to be equal


def _dense_digests(rows: np.ndarray, dtype: np.dtype) -> Iterator[bytes]:
    zero = dtype.type(0)
    for row in np.asarray(rows):
        yield _digest((row + zero).tobytes())  # the sum has the common type, and no −0.0


def _sparse_digests(rows: Any, dtype: np.dtype) -> Iterator[bytes]:
    from scipy.sparse import csr_array

    if isinstance(rows, np.ndarray):
        rows = rows.reshape(len(rows), -1)
    matrix = csr_array(rows, dtype=dtype, copy=True)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    columns = matrix.indices.astype(np.int64)
    for start, stop in zip(matrix.indptr, matrix.indptr[1:]):
        yield _digest(columns[start:stop].tobytes() + matrix.data[start:stop].tobytes())


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=_DIGEST_BYTES).digest()
