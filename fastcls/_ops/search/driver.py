"""Cuts a search into jobs, each a batch of queries against a shard of points, and merges them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray

from fastcls._kernels.heap import sort_heaps
from fastcls._ops.arrays import round_up
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, threads_for
from fastcls._runtime.progress import Progress
from fastcls._simd.cpu import PANEL

Neighbors = tuple[ndarray, ndarray]  # distances and indices, each (queries, k)

_HEAP_ENTRIES = 2**19  # over all threads


class Scanner(ABC):
    """One way to search the points."""

    batch_size: int  # queries that stay in cache together
    takes_shards = True  # or else all of the points alone

    @abstractmethod
    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        """Leave in each query's heap the nearest points of the shard."""


def empty_heaps(length: int, k: int) -> Neighbors:
    return np.full((length, k), np.inf), np.full((length, k), -1, np.int64)


def segments(shard: slice, queries: ndarray, work: int = 2**29) -> Iterator[slice]:
    """Parts of a shard that take a kernel some milliseconds, with a chance to stop between them."""
    size = round_up(1 + work // (len(queries) * max(queries.shape[1], 512)), PANEL)
    for start in range(shard.start, shard.stop, size):
        checkpoint()
        yield slice(start, min(start + size, shard.stop))


def merge(parts: Sequence[Neighbors], k: int) -> Neighbors:
    """The k nearest of sorted results, which come in the order of their points' indices."""
    distances, indices = (np.hstack(columns) for columns in zip(*parts))
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def others_than_self(indices: ndarray, own: ndarray) -> tuple[ndarray, ndarray]:
    """For queries that are the points numbered `own`: the places of their other neighbours.

    Where earlier copies have pushed a point off its own list, the last neighbour is dropped.
    """
    others = indices != own[:, None]
    others[others.all(axis=1), -1] = False
    rows, columns = np.nonzero(others)
    return rows.reshape(len(others), -1), columns.reshape(len(others), -1)


def run(
    scanner: Scanner, queries: ndarray, n_points: int, k: int, threads: int, progress: Progress
) -> Neighbors:
    threads = threads_for(len(queries) * n_points * max(queries.shape[1], 16), threads)
    size = max(1, min(scanner.batch_size, _HEAP_ENTRIES // (threads * k)))
    # Few queries cannot keep the threads busy, so then the points are shared out instead.
    n_shards = threads if scanner.takes_shards and len(queries) <= min(size, 32 * threads) else 1
    n_batches = round_up(-(-len(queries) // size), threads // n_shards)
    batches = blocks(len(queries), -(-len(queries) // n_batches))
    shards = blocks(n_points, round_up(-(-n_points // n_shards), PANEL))
    results = [empty_heaps(len(queries), k) for _ in shards]

    def job(place: tuple[slice, slice, Neighbors]) -> None:
        batch, shard, (distances, indices) = place
        scanner.scan(queries[batch], shard, (distances[batch], indices[batch]))
        sort_heaps(distances[batch], indices[batch])
        progress.advance((batch.stop - batch.start) / len(shards))

    places = [(batch, *rest) for batch in batches for rest in zip(shards, results)]
    parallel_map(job, places, threads)
    return results[0] if len(shards) == 1 else merge(results, k)
