"""Races of exact neighbour graphs against approximate ones, and of the tree against other trees."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.spatial import cKDTree

import fastcls
from benchmarks.race.harness import THREADS, Race
from fastcls.datasets import Dataset

_LINKS = 15  # of each row, with the one to itself, as in UMAP
_CHECKED = 8  # queries
_SIDE = 7  # of a patch


def graph(X: ndarray, target: float, metric: str = "euclidean") -> Race:
    def ours() -> Any:
        model = fastcls.KNeighborsTransformer(n_neighbors=_LINKS - 1, metric=metric, n_jobs=THREADS)
        return model.fit_transform(X)

    def pynndescent() -> ndarray:
        from pynndescent import NNDescent

        return NNDescent(X32, metric, n_neighbors=_LINKS, n_jobs=THREADS).neighbor_graph[0]

    def recall(found: Any, theirs: ndarray) -> str:
        exact = found.indices.reshape(len(X), _LINKS, 1)
        return f"its recall is {(exact == theirs[:, None]).any(axis=2).mean():.1%}"

    def check(found: Any) -> bool:
        some = slice(None, None, len(X) // _CHECKED)
        expected = fastcls.reference.nearest_neighbors(X[some], X, _LINKS, metric)[1]
        return np.array_equal(found.indices.reshape(len(X), _LINKS)[some], expected)

    X32 = X.astype(np.float32, copy=False)
    title = f"a {metric} graph of {len(X):,} × {X.shape[1]}, {_LINKS} links a row"
    return Race(title, target, ours, {"pynndescent": pynndescent}, recall, check)


def pixels(data: Dataset) -> ndarray:
    images = np.concatenate([data.X_train, data.X_test])
    return images.reshape(len(images), -1)


def components(data: Dataset, count: int = 50) -> ndarray:
    X = pixels(data).astype(np.float32)
    X -= X.mean(axis=0)
    return X @ np.linalg.eigh(X.T @ X)[1][:, : -count - 1 : -1]


def patches(data: Dataset, count: int) -> ndarray:
    """Of shrunken images, whose patches are seldom blank. Equal ones are left out."""
    images = pixels(data).reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4), dtype=np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(images, (_SIDE, _SIDE), axis=(1, 2))
    rows = windows[:, ::2, ::2].reshape(-1, _SIDE**2)
    firsts = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True)[1]
    return rows[np.sort(firsts)[:count]]


def tree(n_points: int, width: int, n_queries: int, k: int, _: Dataset) -> Race:
    rng = np.random.default_rng(0)
    X, queries = np.split(rng.random((n_points + n_queries, width), np.float32), [n_points])

    def pykdtree() -> ndarray:
        from pykdtree.kdtree import KDTree

        return KDTree(X).query(queries, k=k)[1]

    def scipy() -> ndarray:
        return cKDTree(X, balanced_tree=False).query(queries, k, workers=THREADS)[1]

    def check(found: ndarray) -> bool:
        some = slice(None, None, n_queries // _CHECKED)
        return np.array_equal(
            found[some], fastcls.reference.nearest_neighbors(queries[some], X, k)[1]
        )

    return Race(
        f"{n_points:,} × {width} uniform points, {n_queries:,} queries, k = {k}",
        1.2,
        lambda: fastcls.nearest_neighbors(queries, X, k, n_jobs=THREADS)[1],
        {"pykdtree": pykdtree, "SciPy": scipy},
        lambda ours, theirs: (
            f"agrees on {np.mean(ours.ravel() == theirs.ravel()):.3%} of the points"
        ),
        check,
    )


RACES: dict[str, Callable[[Dataset], Race]] = {
    "graph-components": lambda data: graph(components(data), 1.5),
    "graph-pixels": lambda data: graph(pixels(data), 1),
    "graph-patches": lambda data: graph(patches(data, 300_000), 1.5),
    "graph-million": lambda data: graph(patches(data, 10**6), 1),
    "tree-2d": partial(tree, 10**6, 2, 100_000, 10),
    "tree-3d": partial(tree, 200_000, 3, 50_000, 5),
    "tree-4d": partial(tree, 10**6, 4, 10**6, 1),
}
