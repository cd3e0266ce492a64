"""Races of the search by inner product and on bits, against faiss's exact indexes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

import fastcls
from benchmarks.race.harness import THREADS, Race
from fastcls.datasets import Dataset

_K = 10
_POINTS = 40_000
_QUERIES = 4000


def _race(title: str, target: float, rows: ndarray, metric: str, peer: Callable[[], Any]) -> Race:
    queries, points = np.split(rows, [_QUERIES])

    def check(found: tuple[ndarray, ndarray]) -> bool:
        expected = fastcls.reference.nearest_neighbors(queries[::500], points, _K, metric)
        return np.array_equal([part[::500] for part in found], expected)

    return Race(
        f"{title}, {_POINTS:,} points, {_QUERIES:,} queries, k = {_K}",
        target,
        lambda: fastcls.nearest_neighbors(queries, points, _K, metric, n_jobs=THREADS),
        {"faiss": peer},
        lambda ours, theirs: f"agrees on {np.mean(ours[1] == theirs):.2%} of the neighbours",
        check,
    )


def inner_product(_: Dataset) -> Race:
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((_QUERIES + _POINTS, 384), np.float32)
    rows *= rng.lognormal(0, 0.5, (len(rows), 1))

    def peer() -> ndarray:
        import faiss

        return faiss.knn(rows[:_QUERIES], rows[_QUERIES:], _K, faiss.METRIC_INNER_PRODUCT)[1]

    return _race("inner product of 384 normal features", 2, rows, "inner_product", peer)


def bits(metric: str, n_bits: int, data: Dataset) -> Race:
    """Hashes of the images: the signs of random projections. faiss is given them packed."""
    images = data.X_train[: _QUERIES + _POINTS].reshape(_QUERIES + _POINTS, -1).astype(np.float32)
    directions = np.random.default_rng(0).standard_normal((images.shape[1], n_bits), np.float32)
    rows = (images - images.mean(axis=0)) @ directions > 0
    packed = np.packbits(rows, axis=1)

    def peer() -> ndarray:
        from faiss import IndexBinaryFlat

        index = IndexBinaryFlat(n_bits)
        index.add(packed[_QUERIES:])
        return index.search(packed[:_QUERIES], _K)[1]

    return _race(f"{metric} on {n_bits:,} bits; faiss takes hamming", 1, rows, metric, peer)


RACES: dict[str, Callable[[Dataset], Race]] = {
    "inner-product": inner_product,
    "hamming-256": partial(bits, "hamming", 256),
    "hamming-2048": partial(bits, "hamming", 2048),
    "jaccard-2048": partial(bits, "jaccard", 2048),
}
