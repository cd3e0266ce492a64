"""Races of the search on floats: ordinary data, hard data, and the edges where cliffs would be."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn import neighbors
from sklearn.preprocessing import scale

import fastcls
from benchmarks.race.harness import THREADS, Race
from benchmarks.race.search import PEERS, SLOW, knn
from fastcls.datasets import Dataset

Maker = Callable[[np.random.Generator, tuple[int, int]], ndarray]


def standardised(data: Dataset, n_queries: int) -> tuple[ndarray, ndarray, ndarray]:
    rows = np.concatenate([data.X_train, data.X_test[:n_queries]])
    rows = scale(rows.reshape(len(rows), -1)).astype(np.float32)
    return rows[:-n_queries], data.y_train, rows[-n_queries:]


def synthetic(make: Maker, width: int, n_queries: int, n: int = 60_000) -> tuple[ndarray, ...]:
    rng = np.random.default_rng(0)
    rows = make(rng, (n + n_queries, width)).astype(np.float32)
    return rows[:n], rng.integers(0, 10, n), rows[n:]


def noise(rng: np.random.Generator, shape: tuple[int, int]) -> ndarray:
    return rng.normal(size=shape)


HARD: dict[str, Maker] = {
    "clusters": lambda rng, shape: noise(rng, shape) + 1e3 * rng.integers(0, 2, (shape[0], 1)),
    "scales": lambda rng, shape: noise(rng, shape) * 10 ** rng.uniform(-3, 3, shape[1]),
    "tails": lambda rng, shape: rng.standard_cauchy(shape),
    "copies": lambda rng, shape: noise(rng, (4, shape[1]))[rng.integers(0, 4, shape[0])],
}


def ties(_: Dataset) -> Race:
    """Distinct points, all at one distance from every query: no bound can rule one out."""
    X, y, queries = synthetic(lambda rng, shape: rng.choice([-0.5, 0.5], shape), 256, 500)
    return knn(X, y, 0 * queries, "euclidean", 0)


def one_query(data: Dataset) -> Race:
    X, y, queries = standardised(data, 20)

    def one_by_one(model: Any) -> Callable[[], ndarray]:
        def fit_and_predict() -> ndarray:
            model.fit(X, y)
            return np.concatenate([model.predict(query) for query in queries[:, None]])

        return fit_and_predict

    def check(answer: ndarray) -> bool:
        indices = fastcls.reference.nearest_neighbors(queries, X, 5)[1]
        return np.array_equal(answer, fastcls.reference.knn_vote(y[indices], y.max() + 1).argmax(1))

    return Race(
        f"float32 euclidean, {len(X):,} × {X.shape[1]}, a fit and 20 queries one by one",
        1,
        one_by_one(fastcls.KNeighborsClassifier(n_jobs=THREADS)),
        {"faiss": one_by_one(PEERS["faiss"](5, "euclidean"))},
        lambda ours, theirs: f"agrees on {np.mean(ours == theirs):.2%} of the predictions",
        check,
    )


def few_features(_: Dataset) -> Race:
    X, y, queries = synthetic(noise, 3, 50_000, 200_000)
    tree = neighbors.KNeighborsClassifier(algorithm="kd_tree", n_jobs=THREADS)
    peers = {"scikit-learn": lambda: tree.fit(X, y).predict(queries)}
    return replace(knn(X, y, queries, "euclidean", 1), peers=peers)


TABLES: dict[str, Callable[[np.random.Generator, int], ndarray]] = {
    "ratings": lambda rng, n: rng.integers(1, 6, (n, 2)),
    "flags": lambda rng, n: rng.integers(0, 2, (n, 4)),
    "by-time": lambda rng, n: np.column_stack([np.arange(n), rng.normal(size=(n, 9))]),
    "incomes": lambda rng, n: np.column_stack([rng.lognormal(10, 1, n), rng.normal(size=(n, 7))]),
}


def table(make: Callable[[np.random.Generator, int], ndarray], _: Dataset) -> Race:
    """A narrow table, against scikit-learn's own choice of method. The queries come last."""
    rng = np.random.default_rng(0)
    X, queries = np.split(make(rng, 54_000).astype(np.float64), [50_000])
    y = rng.integers(0, 10, len(X))
    peer = neighbors.KNeighborsClassifier(n_jobs=THREADS)
    peers = {"scikit-learn": lambda: peer.fit(X, y).predict(queries)}
    return replace(knn(X, y, queries, "euclidean", 1), peers=peers)


def _hard(make: Maker) -> Callable[[Dataset], Race]:
    return lambda _: knn(*synthetic(make, 256, 2000), "euclidean", 0)


RACES: dict[str, Callable[[Dataset], Race]] = {
    "floats-l2": lambda data: knn(*standardised(data, 4000), "euclidean", 4.5),
    "floats-l1": lambda data: knn(*standardised(data, 1000), "manhattan", 5, slow=SLOW),
    "noise": lambda _: knn(*synthetic(noise, 384, 4000), "euclidean", 2.5),
    "cosine": lambda _: knn(*synthetic(noise, 512, 4000), "cosine", 2.5, 20, SLOW),
    "large-k": lambda data: knn(*standardised(data, 1000), "euclidean", 0, 2000),
    "one-query": one_query,
    "few-features": few_features,
    **{f"table-{name}": partial(table, make) for name, make in TABLES.items()},
    **{f"hard-{name}": _hard(make) for name, make in HARD.items()},
    "hard-ties": ties,
}
