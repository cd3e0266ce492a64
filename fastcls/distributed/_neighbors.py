"""kNN on Dask arrays: each chunk finds its own nearest rows, and a tree of merges keeps the best.

A neighbour travels as its distance and a tag: its row's number × the number of classes + its class
code. Tags sort as row numbers do, and spare the client from holding the labels.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import dask
import numpy as np
from dask.delayed import Delayed, delayed
from distributed import futures_of
from numpy import ndarray

from fastcls._input.checks import as_matrix, check_bits
from fastcls._input.growth import joined as joined_rows
from fastcls._input.sparse import Matrix, unwrapped
from fastcls._runtime.pool import blocks
from fastcls._search.collectors.nearest import Neighbors, merge, others_than_self
from fastcls._search.index import Index
from fastcls.distributed._base import Distributed, Part, Parts
from fastcls.distributed._chunks import Chunk, Place, chunks, joined
from fastcls.distributed._tasks import at_home, combined, compute, task_threads
from fastcls.estimators import _neighbors
from fastcls.estimators._classifier import Classifier
from fastcls.estimators._state import all_or_nothing

_BYTES_PER_TASK = 2**24  # of the queries and their results
_NEIGHBOR_BYTES = 16  # a distance and a tag


class _Points:
    """A part that is ready to be searched, on its worker."""

    def __init__(self, part: Part, classes: ndarray, *options: Any) -> None:
        row_ids = part.start + np.arange(len(part.rows), dtype=np.int64)
        self.tags = row_ids * len(classes) + np.searchsorted(classes, part.labels)
        self.index = Index(part.rows, *options)
        self._check_bits(part.rows, "X", part.start)
        self.own_bytes = part.own_bytes

    def __sizeof__(self) -> int:
        return self.own_bytes

    def search(self, queries: Matrix, k: int, n_jobs: int | None, lender: Any) -> Neighbors:
        """As an argument, the chunk that lent the rows shows Dask where their bytes lie."""
        k = min(k, len(self.tags))
        threads = task_threads(n_jobs)
        queries = as_matrix(queries, "X")
        self._check_bits(queries, "A chunk of the queries", 0)
        distances, indices = self.index.nearest(queries, k, threads)
        return distances, self.tags[indices]

    def warm_up(self, k: int, n_jobs: int | None) -> None:
        self.index.warm_up(k, task_threads(n_jobs))

    def _check_bits(self, rows: Matrix, name: str, first_row: int) -> None:
        if self.index.metric.counts_bits:
            check_bits(rows, name, self.index.metric.name, first_row=first_row)


def _untag(found: Neighbors, n_classes: int, own: ndarray | None) -> tuple[ndarray, ...]:
    """Distances, indices and class codes. A query that is a training row leaves itself out."""
    distances = found[0]
    indices, codes = np.divmod(found[1], n_classes)
    if own is None:
        return distances, indices, codes
    kept = others_than_self(indices, own)
    return distances[kept], indices[kept], codes[kept]


class KNeighborsClassifier(Distributed, _neighbors.KNeighborsClassifier):
    """`fastcls.KNeighborsClassifier` on Dask arrays, with the same neighbours.

    The rows stay on their workers, so a fitted model needs its cluster and cannot be saved. It has
    one output, and refuses `standardize`.

    Parameters
    ----------
    n_neighbors : int, default 5
        How many neighbours vote. A tied vote goes to the first class in `classes_`.
    weights : {"uniform", "distance", "softmax"} or callable, default "uniform"
        A neighbour's vote: 1; 1 / distance, where those at 0 take all of it;
        exp(−distance / temperature); or a function of the (n_queries, k) distances. An inner
        product may be negative, so it refuses "distance".
    metric : str, default "minkowski"
        Or "euclidean", "sqeuclidean", "manhattan", "cosine", "inner_product", "hamming",
        "jaccard", or another name that `nearest_neighbors` takes.
    p : {1, 2}, default 2
        The power of the minkowski metric.
    temperature : float, default 0.07
        The scale of `weights="softmax"`. Predicting warns if it gives the nearest neighbour over
        99% of the vote for over 90% of the queries.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    standardize : bool, default False
        Give each feature mean 0 and variance 1 first, in a float64 copy of the rows.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default "auto"
        May change the speed, never the answer. Both tree names ask for a k-d tree, which only
        euclidean and manhattan have. A large map or sparse matrix gets one only where it pays.
    leaf_size : int, default 30
        The most points in a leaf of the tree. Less than 8 counts as 8.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    effective_metric_ : str
        The metric's usual name.
    n_samples_fit_ : int
        The training rows.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> import dask.array as da
    >>> from fastcls.distributed import KNeighborsClassifier
    >>> X = da.arange(-50.0, 50.0, chunks=25)[:, None]
    >>> model = KNeighborsClassifier().fit(X, X[:, 0] > 0)
    >>> model.predict([[-30], [30]]).tolist()
    [False, True]
    """

    _IN_STATE = _neighbors.KNeighborsClassifier._IN_STATE | {"_parts", "_points", "_X"}

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Keep each chunk of the rows on a worker, with its labels.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,)
            Their labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        if isinstance(self.class_weight, list):
            raise ValueError("On Dask there is one output, so class_weight cannot be a list.")
        if self.standardize:
            raise ValueError(
                "On Dask, standardize first: s = X.std(0); X = (X - X.mean(0)) / (s + (s == 0))."
            )
        parts, tally = self._training_parts(X, y)
        self.effective_metric_ = self._metric_name()
        self.n_samples_fit_ = int(tally.counts.sum())
        self._vote_scale = self._class_weights(tally.weights)
        options = self.classes_, self.effective_metric_, self.algorithm, self.leaf_size
        self._parts = parts.converted(_Points, *options)
        return self

    def kneighbors(  # type: ignore[override]
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest training rows, on all workers.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool, default True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            In float64, nearest first. Only with `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
            The training rows' numbers. Equal distances are in order of index.
        """
        k = self._checked_k(X, n_neighbors)
        likes = np.empty((0, k)), np.empty((0, k), np.int64)
        found = self._answer(X, k, lambda distances, indices, _: (distances, indices), *likes)
        return found if return_distance else found[1]

    def predict(self, X: Any) -> Any:
        """Find the class that wins each row's vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The labels.
        """
        k = self._checked_k(X, None)
        vote = self._votes[0]
        return self._answer(X, k, lambda d, _, codes: [vote.winners(d, codes)], vote.classes)[0]

    def predict_proba(self, X: Any) -> Any:
        """Find each class's share of the vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            In the order of `classes_`. With several outputs, a list with an array for each.
        """
        k = self._checked_k(X, None)
        vote = self._votes[0]
        like = np.empty((0, len(vote.classes)))
        return self._answer(X, k, lambda d, _, codes: [vote.shares(d, codes)], like)[0]

    def _search(self, X: Any, n_neighbors: int | None, among: Any) -> Any:
        if among is not None:
            raise TypeError("On Dask there is no search among some rows: fit on those.")
        return compute(*self.kneighbors(X, n_neighbors))

    def _warm_up(self) -> None:
        """On each worker that holds a part."""
        compute(*at_home(self._parts.values, lambda points: points.warm_up(self._k, self.n_jobs)))

    def _answer(self, X: Any, k: int, finish: Callable[..., Any], *likes: ndarray) -> tuple:
        """The arrays that `finish(distances, indices, codes)` gives, which resemble `likes`."""

        def task(queries: Delayed, own: Any = None) -> Any:
            wanted = k + 1 if X is None else k  # a training row finds itself

            def search(points: Delayed, lender: Delayed | None) -> Delayed:
                return points.search(queries, wanted, self.n_jobs, lender)

            each = at_home(self._parts.values, search, self._parts.lenders)
            found = combined(partial(merge, k=wanted), each)
            return delayed(finish)(*delayed(_untag, nout=3)(found, len(self.classes_), own))

        if X is None or dask.is_dask_collection(X):
            spans = self._own_chunks() if X is None else chunks(self._chunked_queries(X))
            tasks = []
            for x in spans:
                own = None
                if X is None:
                    own = delayed(np.arange)(x.place.shape[0], dtype=np.int64) + x.place.start
                tasks.append(task(x.rows(), own))
            columns = ([each[i] for each in tasks] for i in range(len(likes)))
            return tuple(joined(zip(spans, pieces), like) for pieces, like in zip(columns, likes))
        rows = self._rows_to_predict(X)
        query_bytes = rows.nbytes // len(rows) + _NEIGHBOR_BYTES * k
        answers: list[Any] = []
        with self._progress("Searching", len(rows)) as progress:
            for span in blocks(len(rows), _BYTES_PER_TASK // query_bytes):
                answers += compute(task(delayed(rows[span])))
                progress.advance(span.stop - span.start)
        return tuple(np.concatenate(arrays) for arrays in zip(*answers))

    def _own_chunks(self) -> list[Chunk]:
        places = (Place(start, (n, self.n_features_in_)) for start, (n, *_) in self._parts.places)
        rows = (points.index.points for points in self._parts.values)
        return list(map(Chunk, places, rows))

    @property
    def _rows(self) -> ndarray:
        raise TypeError("A distributed kNN model's rows are on its workers: index X by kneighbors.")

    def _state(self) -> dict[str, Any]:
        raise TypeError("A distributed kNN model cannot be saved: keep its X and y, and fit again.")

    def _pickled_state(self) -> dict[str, Any]:
        """Without a cluster the chunks are at hand, and are pickled as one matrix."""
        if futures_of(self._parts.values):  # a copy could not reach them
            return self._state()
        gathered = self._gathered(self._parts.values, len(self.classes_))
        return Classifier._state(self) | gathered | {"vote_scale": self._vote_scale}

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        gathered = self._gathered(attributes["_points"], len(attributes["classes_"]))
        return gathered | {"vote_scale": attributes["_vote_scale"]}

    @staticmethod
    def _gathered(parts: Sequence[Delayed], n_classes: int) -> dict[str, Any]:
        points = dask.compute(*parts, scheduler="synchronous")
        rows = unwrapped(joined_rows([each.index.points for each in points]))
        codes = np.concatenate([each.tags for each in points]) % n_classes
        return {"rows": rows, "codes": codes, "standard": None}

    def _index_rows(self, rows: Matrix) -> None:
        """Of a pickle: as one chunk."""
        place = Place(0, rows.shape)
        codes = self._codes
        part = Part(rows, place, self.classes_[codes], np.ones(len(rows)), is_kept=False)
        options = self.classes_, self.effective_metric_, self.algorithm, self.leaf_size
        self._parts = Parts([delayed(_Points(part, *options))], (place,), [None])
