"""Sparse rows like those of text."""

import numpy as np
from scipy import sparse


def words(rng, n_rows, width, length, skew=4, bits=False):
    """Of 0 to twice `length` cells, in no order. With a skew the first columns are common."""
    row_ids = np.repeat(np.arange(n_rows), rng.integers(2 * length + 1, size=n_rows))
    columns = (width * rng.random(len(row_ids)) ** skew).astype(int)
    X = sparse.csr_array((rng.random(len(row_ids)), (row_ids, columns)), (n_rows, width))
    if bits:
        X.data[:] = 1
    return shuffled(rng, X)


def shuffled(rng, X):
    row_ids = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    order = np.lexsort((rng.random(X.nnz), row_ids))
    return sparse.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)
