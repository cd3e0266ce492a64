"""Finds equal rows. On both sides of a split, they flatter every score."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.categories import keys_of

_DIGEST_BYTES = 16  # so that no two different rows will ever share one
_FEWEST_DIFFERENT = 10  # rows. Fewer are all that the features can say, and recur of necessity
_RECURRING = 4  # times on average. So do rows that recur as often, and outnumber the combinations
_MOST_VARYING = 64  # columns, with more of which the combinations outnumber any rows


def codes(X: Any) -> ndarray | None:
    """Equal for equal rows. None if there are none, or if the features cannot tell rows apart."""
    if hasattr(X, "columns"):
        X = _as_numbers(X)
    digests = _sparse_digests if hasattr(X, "tocsr") else _dense_digests
    n_rows = X.shape[0]
    found = np.fromiter(digests(X, X.dtype), f"S{_DIGEST_BYTES}", n_rows)
    _, firsts, found = np.unique(found, return_index=True, return_inverse=True)
    if len(firsts) == n_rows or len(firsts) < _FEWEST_DIFFERENT:
        return None
    if n_rows >= _RECURRING * len(firsts) and _has_few_combinations(X[np.sort(firsts)], n_rows):
        return None
    return firsts[found]


def _as_numbers(frame: Any) -> ndarray:
    """With a code for each category, whatever its letter case."""
    columns = []
    for _, column in frame.items():
        if column.dtype.name == "category":
            keys = np.unique(np.array(keys_of(column.array), object), return_inverse=True)[1]
            columns.append(keys[column.array.codes])
        else:
            columns.append(column.fillna(np.inf))  # since NaN has many forms
    return np.column_stack(columns)


def _has_few_combinations(different: Any, most: int) -> bool:
    if hasattr(different, "tocsr"):
        used = np.unique(different.tocsr().indices)
        if len(used) > _MOST_VARYING:
            return False
        different = different[:, used].toarray()
    combinations = 1
    for column in different.reshape(len(different), -1).T:
        combinations *= len(np.unique(column))
        if combinations > most:
            return False
    return True


def count(train: Any, test: Any) -> int:
    """The test rows that equal a training row. Memory grows with the test rows alone."""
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
    train, test = (
        pandas.DataFrame({name: _comparable(X[name]) for name in names}) for X in (train, test)
    )
    return len(test.merge(train.drop_duplicates()))  # which takes two gaps to be equal


def _comparable(column: Any) -> Any:
    if column.dtype.name != "category":
        return column.to_numpy()
    return np.array(keys_of(column.array), object)[column.array.codes]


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
