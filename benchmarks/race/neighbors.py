"""Races of the search beyond one label a row: within a radius, and with many outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import neighbors

import fastcls
from benchmarks.race.harness import THREADS, Race
from fastcls.datasets import Dataset

_RESULTS = 20  # for the mean query


def radius(against_ourselves: bool, data: Dataset) -> Race:
    X, queries = (rows.reshape(len(rows), -1) for rows in (data.X_train, data.X_test[:4000]))
    X32 = X.astype(np.float32)
    queries32 = queries.astype(np.float32)
    sample = fastcls.pairwise_distances(queries[::4], X).ravel()
    rank = _RESULTS * len(queries[::4])
    reach = float(np.partition(sample, rank)[rank])
    ours = fastcls.NearestNeighbors(n_neighbors=_RESULTS, radius=reach, n_jobs=THREADS)

    def scikit_learn() -> int:
        search = neighbors.NearestNeighbors(radius=reach, algorithm="brute", n_jobs=THREADS)
        return sum(map(len, search.fit(X32).radius_neighbors(queries32)[1]))

    def faiss() -> int:
        from faiss import IndexFlatL2

        index = IndexFlatL2(X.shape[1])
        index.add(X32)
        return len(index.range_search(queries32, reach**2)[2])

    def check(found: Any) -> bool:
        is_within = fastcls.reference.pairwise_distances(queries[::500], X) <= reach
        return np.array_equal(np.concatenate(found[1][::500]), np.nonzero(is_within)[1])

    own = {f"our k = {_RESULTS}": lambda: ours.fit(X).kneighbors(queries)[1].size}
    return Race(
        f"uint8 euclidean, radius {reach:.0f}, {len(X):,} × {X.shape[1]}, {len(queries):,} queries",
        0.8 if against_ourselves else 0,
        lambda: ours.fit(X).radius_neighbors(queries),
        own if against_ourselves else {"scikit-learn": scikit_learn, "faiss": faiss},
        lambda found, count: f"{count:,} results; ours {sum(map(len, found[1])):,}",
        check,
    )


def outputs(_: Dataset) -> Race:
    rng = np.random.default_rng(0)
    X, queries = np.split(rng.normal(size=(2000, 50)), [1500])
    y = rng.integers(3, size=(len(X), 50))
    peer = neighbors.KNeighborsClassifier()
    return Race(
        "50 outputs, 1,500 × 50, 500 queries",
        1,
        lambda: fastcls.KNeighborsClassifier(n_jobs=THREADS).fit(X, y).predict(queries),
        {"scikit-learn": lambda: peer.fit(X, y).predict(queries)},
        lambda ours, theirs: f"agrees on {np.mean(ours == theirs):.2%} of the predictions",
        lambda ours: np.array_equal(ours, peer.predict(queries)),
    )


RACES: dict[str, Callable[[Dataset], Race]] = {
    "radius": lambda data: radius(False, data),
    "radius-against-k": lambda data: radius(True, data),
    "outputs": outputs,
}
