"""Races of the kNN classifier: fit plus predict, with validation and packing on the clock."""

from collections.abc import Callable, Container
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.preprocessing import normalize

import fastcls
from benchmarks.race.harness import THREADS, Contender, Race, Sampled
from fastcls.datasets import Dataset

_LEVELS = 16  # of Panorama, which is about its fastest so
_TRAINING_ROWS = 5000  # and from which it learns its directions
_PANORAMA_BATCH = 1024  # it refuses a larger k


class Faiss:
    """faiss as a classifier. `faiss.knn` reads the points in place, where an index copies them."""

    def __init__(self, k: int, metric: str) -> None:
        self.k = k
        self.metric = metric

    def fit(self, X: ndarray, y: ndarray) -> "Faiss":
        self.X = X
        (self.classes, self.codes) = np.unique(y, return_inverse=True)
        return self

    def predict(self, X: ndarray) -> ndarray:
        codes = self.codes[self.search(X)]
        return self.classes[np.eye(len(self.classes))[codes].sum(axis=1).argmax(axis=1)]

    def search(self, X: ndarray) -> ndarray:
        import faiss

        points = self.X
        metric = faiss.METRIC_L1 if self.metric == "manhattan" else faiss.METRIC_L2
        if self.metric == "cosine":  # a query's own length does not change its order
            points = points.copy()
            metric = faiss.METRIC_INNER_PRODUCT
            faiss.normalize_L2(points)
        return faiss.knn(X, points, self.k, metric)[1]


class Panorama(Faiss):
    """faiss's exact index that prunes by principal directions, as we do. Not for manhattan."""

    def search(self, X: ndarray) -> ndarray:
        import faiss

        points = self.X
        if self.metric == "cosine":
            points = normalize(points)
            X = normalize(X)
        index = faiss.index_factory(X.shape[1], f"PCA{X.shape[1]},FlatL2Panorama{_LEVELS}")
        index.train(points[:: 1 + len(points) // _TRAINING_ROWS])
        index.add(points)
        return index.search(X, self.k)[1]


def _brute(module: str, k: int, metric: str) -> Any:
    estimator = import_module(module).KNeighborsClassifier
    return estimator(k, metric=metric, algorithm="brute", n_jobs=THREADS)


PEERS = {
    "scikit-learn": partial(_brute, "sklearn.neighbors"),
    "scikit-learn-intelex": partial(_brute, "sklearnex.neighbors"),
    "faiss": Faiss,
    "faiss Panorama": Panorama,
}
SLOW = {"scikit-learn"}  # at manhattan and cosine, where it takes up to a minute


def knn(
    X: ndarray,
    y: ndarray,
    queries: ndarray,
    metric: str,
    target: float,
    k: int = 5,
    slow: Container[str] = (),
) -> Race:
    """The peers get float32, which they like best. The `slow` ones get a tenth of the queries."""
    X = X.reshape(len(X), -1)
    queries = queries.reshape(len(queries), -1)
    X32 = X.astype(np.float32)
    queries32 = queries.astype(np.float32)

    def ours() -> tuple[Any, ndarray]:
        model = fastcls.KNeighborsClassifier(k, metric=metric, n_jobs=THREADS).fit(X, y)
        return model, model.predict(queries)

    def peer(name: str) -> Contender:
        def fit() -> Any:
            return PEERS[name](k, metric).fit(X32, y)

        if name in slow:
            part = queries32[: -(-len(queries) // 10)]
            return Sampled(fit, lambda model: model.predict(part), len(queries) / len(part))
        return lambda: fit().predict(queries32)

    def compare(answer: tuple[Any, ndarray], theirs: ndarray) -> str:
        return f"agrees on {np.mean(answer[1][: len(theirs)] == theirs):.2%} of the predictions"

    def check(answer: tuple[Any, ndarray]) -> bool:
        # Every query is searched, since a few alone would take another kernel than the timed one.
        sample = np.linspace(0, len(queries) - 1, 8, dtype=int)
        distances, indices = (part[sample] for part in answer[0].kneighbors(queries))
        expected = fastcls.reference.nearest_neighbors(queries[sample], X, k, metric)
        return np.allclose(distances, expected[0], 1e-12, 1e-14) and (indices == expected[1]).all()

    title = f"{X.dtype} {metric}, {len(X):,} × {X.shape[1]}, {len(queries):,} queries, k = {k}"
    peers = {name: peer(name) for name in PEERS}
    if metric == "manhattan" or k > _PANORAMA_BATCH:
        del peers["faiss Panorama"]
    return Race(title, target, ours, peers, compare, check)


RACES: dict[str, Callable[[Dataset], Race]] = {
    "bytes-l2": lambda data: knn(data.X_train, data.y_train, data.X_test[:4000], "euclidean", 8),
    "bytes-l1": lambda data: knn(
        data.X_train, data.y_train, data.X_test[:2000], "manhattan", 6, slow=SLOW
    ),
}
