"""Finds equal rows. On both sides of a split, they flatter every score."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._schema.categories import GAP
from fastcls._schema.cells import folded

_DIGEST_BYTES = 16  # so that no two different rows will ever share one
_FEWEST_DIFFERENT = 10  # rows. Fewer are all that the features can say, and recur of necessity
_RECURRING = 4  # times on average, from which chance may explain it
_BY_CHANCE = 1.25  # times as many different rows, at most, once each column is shuffled
_MOST_VARYING = 64  # columns, with more of which no rows are equal by chance


def copy_codes(X: Any) -> ndarray | None:
    """Equal for equal rows. None if there are none, or if the features cannot tell rows apart."""
    if hasattr(X, "columns"):
        X = _as_numbers(X)
    firsts, found = _distinct(X)
    if len(firsts) == len(found) or len(firsts) < _FEWEST_DIFFERENT:
        return None
    if len(found) >= _RECURRING * len(firsts) and _recur_by_chance(X[firsts], found):
        return None
    return firsts[found]


def count_copies(train: Any, test: Any) -> int:
    """The test rows that equal a training row. Of arrays, memory grows with the test rows alone."""
    if hasattr(train, "columns") or hasattr(test, "columns"):
        train, test = _both_as_numbers(train, test)
    dtype = np.result_type(train.dtype, test.dtype)
    is_sparse = hasattr(train, "tocsr") or hasattr(test, "tocsr")
    digests = _sparse_digests if is_sparse else _dense_digests
    unmatched = Counter(digests(test, dtype))
    return sum(unmatched.pop(digest, 0) for digest in digests(train, dtype))


def _distinct(X: Any) -> tuple[ndarray, ndarray]:
    """The first of each set of equal rows, and each row's set."""
    digests = _sparse_digests if hasattr(X, "tocsr") else _dense_digests
    found = np.fromiter(digests(X, X.dtype), f"S{_DIGEST_BYTES}", X.shape[0])
    _, firsts, sets = np.unique(found, return_index=True, return_inverse=True)
    return firsts, sets


def _recur_by_chance(different: Any, sets: ndarray) -> bool:
    """Whether rows would recur about as often if the columns had nothing to do with each other."""
    if hasattr(different, "tocsr"):
        used = np.unique(different.tocsr().indices)
        if len(used) > _MOST_VARYING:
            return False
        different = different[:, used].toarray()
    different = different.reshape(len(different), -1)
    varying = different[:, (different != different[0]).any(axis=0)]
    if varying.shape[1] > _MOST_VARYING:
        return False
    random = np.random.RandomState(0)
    shuffled = np.column_stack([column[random.permutation(sets)] for column in varying.T])
    return len(_distinct(shuffled)[0]) <= _BY_CHANCE * len(different)


def _as_numbers(frame: Any) -> ndarray:
    """With a code for each category or text, whatever its letter case."""
    import pandas

    columns = []
    for _, column in frame.items():
        if column.dtype.kind == "O":
            codes, distinct = column.factorize()
            keys = [*map(folded, distinct), GAP]  # the last is that of the code −1
            columns.append(pandas.factorize(np.array(keys, object))[0][codes])
        else:
            columns.append(column.fillna(np.inf))  # since NaN has many forms
    return np.column_stack(columns)


def _both_as_numbers(train: Any, test: Any) -> list[ndarray]:
    """With the same codes. One may be an array, if neither has categories."""
    import pandas

    names = train.columns if hasattr(train, "columns") else test.columns
    parts = [X.toarray() if hasattr(X, "toarray") else X for X in (train, test)]
    both = pandas.concat([pandas.DataFrame(X, columns=names) for X in parts])
    return np.split(_as_numbers(both), [len(parts[0])])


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
