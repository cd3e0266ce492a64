"""What the estimators on Dask arrays do with their input. Only counts reach the client."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from distributed import futures_of
from numpy import ndarray
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcls._input.checks import as_weights, check_some_weight
from fastcls._input.sparse import is_sparse, row_cells, unwrapped
from fastcls._runtime.pool import thread_count
from fastcls.distributed._chunks import (
    Place,
    as_chunked_rows,
    chunks,
    chunks_beside,
    with_known_chunks,
)
from fastcls.distributed._origins import is_frame
from fastcls.distributed._pairing import paired
from fastcls.distributed._tasks import at_home, compute, persist
from fastcls.estimators._classifier import Classifier, batch_labels, plain_labels


class Tally(NamedTuple):
    classes: ndarray
    weights: ndarray  # of each class's rows
    counts: ndarray  # of those with a weight above zero
    dtype: np.dtype
    row_cells: int  # 0 if any chunk is dense


class Part:
    """A checked chunk of the training set, on its worker."""

    def __init__(self, rows: Any, place: Place, labels: Any, weights: Any, is_kept: bool) -> None:
        """`is_kept` says that the user has persisted the rows, so that Dask counts them already."""
        self.start = place.start
        self.rows = place.checked(rows)
        self.labels = np.asarray(plain_labels(labels))
        if len(labels) != len(self.rows):
            raise ValueError(f"A chunk of X has {len(self.rows)} rows, but y's has {len(labels)}.")
        batch_labels(labels, "y")
        self.weights = as_weights(weights, (len(self.rows),), "sample_weight", place.start)
        is_borrowed = is_kept and np.may_share_memory(_cells(rows), _cells(unwrapped(self.rows)))
        self.own_bytes = self.weights.nbytes + self.labels.nbytes
        if not is_borrowed:
            self.own_bytes += self.rows.nbytes

    def __sizeof__(self) -> int:  # by which Dask decides when to spill, and what to move
        return self.own_bytes

    def tally(self) -> Tally:
        classes, codes = np.unique(self.labels, return_inverse=True)
        weights = np.bincount(codes, self.weights)
        counts = np.bincount(codes, self.weights > 0)
        return Tally(classes, weights, counts, self.rows.dtype, row_cells(self.rows))


def _cells(rows: Any) -> Any:
    """The array that holds a chunk's values, or None if it is of another kind."""
    values = getattr(rows, "data", None) if is_sparse(rows) else rows
    return values if isinstance(values, ndarray) else None


class Parts(NamedTuple):
    """Only these hold the chunks. Whatever is made from them must take their place."""

    values: list[Delayed]
    places: tuple[Place, ...]
    lenders: list[Delayed | None]  # the user's persisted chunks, which must stay counted

    def converted(self, make: Callable[..., Any], *args: Any) -> "Parts":
        """With make(part, *args) on each part's worker."""
        tasks = at_home(self.values, lambda part: delayed(make)(part, *args))
        return self._replace(values=list(persist(tasks)))


class Distributed(Classifier):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
            Their true labels.
        sample_weight : array-like of shape (n_queries,), optional
            Weighs the rows.

        Returns
        -------
        float
            The weighted share of the rows that are right, in all of their outputs.
        """
        X, *given = paired(X, y, sample_weight)
        given = [with_known_chunks(each) if is_frame(each) else each for each in given]
        # In one run, since a task that loads rows with their labels may shuffle them.
        predicted, y, sample_weight = compute(self.predict(X), *given, optimize_graph=False)
        return float(accuracy_score(plain_labels(y), predicted, sample_weight=sample_weight))

    def _takes_batches(self) -> bool:
        return False

    def _training_parts(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Parts, Tally]:
        """Check the data on the workers and keep it there; note the features and classes."""
        self._check_call(y)
        thread_count(self.n_jobs)
        kept = {future.key for future in futures_of(X)} if isinstance(X, da.Array) else set()
        X, y, sample_weight = paired(X, y, sample_weight)
        rows = as_chunked_rows(X)
        if sample_weight is None or np.isscalar(sample_weight):
            weight = 1.0 if sample_weight is None else sample_weight
            sample_weight = da.full(len(rows), weight, chunks=rows.chunks[:1])
        others = chunks_beside(rows, y, "y"), chunks_beside(rows, sample_weight, "sample_weight")
        places, values = zip(*chunks(rows))
        lenders = [value if value.key in kept else None for value in values]
        are_kept = [lender is not None for lender in lenders]
        parts = dask.persist(*at_home(values, delayed(Part), places, *others, are_kept))
        labels, *sums, dtypes, n_cells = zip(*compute(*(part.tally() for part in parts)))
        self._check_features(X, rows, reset=True)
        self.classes_, codes = np.unique(np.concatenate(labels), return_inverse=True)
        self._row_shape = tuple(map(int, rows.shape[1:]))
        weights, counts = (np.bincount(codes, np.concatenate(each)) for each in sums)
        check_some_weight(weights)
        mean_cells = 0
        if all(n_cells):
            mean_cells = round(np.average(n_cells, weights=[place.shape[0] for place in places]))
        tally = Tally(self.classes_, weights, counts, np.result_type(*{*dtypes}), mean_cells)
        return Parts(list(parts), places, lenders), tally

    def _chunked_queries(self, X: Any) -> da.Array:
        check_is_fitted(self)
        rows = as_chunked_rows(X)
        self._check_features(X, rows, reset=False)
        return rows

    def _check_features(self, X: Any, rows: da.Array, reset: bool) -> None:
        """On a stand-in with the same columns, since looking at X would gather it."""
        if not hasattr(X, "columns"):
            stand_in = np.empty((0, rows.size // len(rows)))
        elif dask.is_dask_collection(X):
            stand_in = X._meta
        else:
            stand_in = X
        validate_data(self, stand_in, skip_check_array=True, reset=reset)
