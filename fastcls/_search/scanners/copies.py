"""Equal rows are searched once, so that their ties cost nothing."""

import numpy as np
from numpy import ndarray

from fastcls._input.sparse import Matrix, SparseRows, row_cells
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner
from fastcls._search.kernels.copies import offer_kernel
from fastcls._search.sample import draw

_SAMPLED_ROWS = 512  # in which a large group shows up more than once
_SAMPLED_VALUES = 2**19  # at most, for wide rows
_ROWS_PER_SAMPLED = 32  # so that looking costs a small part of one pass
_FEWEST_SAMPLED = 32  # or else the rows are too few for ties to cost much, or too wide to sample
_OFTEN = 0.05  # of the sampled rows. Where fewer repeat, no group is large enough to matter
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which mixes bits well


def repeats_often(rows: Matrix) -> bool:
    count = min(_SAMPLED_ROWS, len(rows) // _ROWS_PER_SAMPLED, 1 + _SAMPLED_VALUES // _length(rows))
    if count < _FEWEST_SAMPLED:
        return False
    hashes = np.sort(_hashes(rows[draw(len(rows), count)]))
    return bool(np.count_nonzero(hashes[1:] == hashes[:-1]) > _OFTEN * count)


def _length(rows: Matrix) -> int:
    return row_cells(rows) or rows.shape[1]


def _words(values: ndarray) -> ndarray:
    words = values.view(f"u{values.itemsize}").astype(np.uint64)
    words ^= words >> np.uint64(32)  # a round float has only high bits
    return words


def _hashes(rows: Matrix) -> ndarray:
    if not isinstance(rows, SparseRows):
        return _words(rows) @ np.cumprod(np.full(rows.shape[1], _GOLDEN))
    matrix = rows.matrix
    salt = _words((matrix.indices.astype(np.uint64) + np.uint64(1)) * _GOLDEN)
    sums = np.zeros(matrix.nnz + 1, np.uint64)
    np.cumsum(_words(matrix.data) * salt, out=sums[1:])
    return np.diff(sums[matrix.indptr])


def _differ(rows: Matrix, some: ndarray, others: ndarray) -> ndarray:
    if isinstance(rows, SparseRows):
        left, right = (rows.matrix[which].sorted_indices() for which in (some, others))
        return np.diff((left != right).indptr) > 0
    rows = rows.view(f"u{rows.itemsize}")  # as for the hashes, 0.0 is not −0.0
    return (rows.take(some, axis=0) != rows.take(others, axis=0)).any(axis=1)


class Copies:
    """Groups of equal rows, in order of their first members. A group may be split, but seldom is.

    Group g is members[starts[g] : starts[g + 1]], in ascending order.
    """

    def __init__(self, rows: Matrix) -> None:
        spans = blocks(len(rows), sizes.CACHED_VALUES // _length(rows))
        order = np.argsort(np.concatenate([_hashes(rows[span]) for span in spans]), kind="stable")
        previous = np.roll(order, 1)
        is_first = np.empty(len(rows), bool)
        for span in spans:
            checkpoint()
            is_first[span] = _differ(rows, order[span], previous[span])
        is_first[0] = True

        places = np.flatnonzero(is_first)
        by_first = np.argsort(order[places])
        counts = np.diff(places, append=len(rows))[by_first]
        self.largest = int(counts.max())
        self.starts = np.concatenate([[0], np.cumsum(counts)])
        shifts = np.repeat(places[by_first] - self.starts[:-1], counts)
        self.members = order[np.arange(len(rows)) + shifts]
        self.firsts = self.members[self.starts[:-1]]

    def __len__(self) -> int:
        return len(self.firsts)

    def ranks(self) -> ndarray:
        """For each row, how many of its group precede it."""
        ranks = np.empty_like(self.members)
        group_starts = np.repeat(self.starts[:-1], np.diff(self.starts))
        ranks[self.members] = np.arange(len(ranks)) - group_starts
        return ranks


class CopiesScanner(Scanner):
    """Searches the groups' first rows. The k nearest rows are among the k nearest groups'."""

    can_split_points = False

    def __init__(self, copies: Copies, of_firsts: Scanner) -> None:
        self.copies = copies
        self.of_firsts = of_firsts
        self.batch_size = of_firsts.batch_size
        self.speed = of_firsts.speed

    def order(self, queries: ndarray, threads: int) -> ndarray | None:
        return self.of_firsts.order(queries, threads)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        copies = self.copies
        groups = batch.blank()
        self.of_firsts.scan(queries, slice(0, len(copies)), groups)
        most = batch.k or len(copies.members)
        offer = offer_kernel(batch.sink_type)
        owners, found, distances = groups.drain()
        for part in blocks(len(found), sizes.OFFERED_COPIES // min(most, copies.largest)):
            checkpoint()
            some = owners[part], found[part], distances[part]
            batch.fill(offer, *some, copies.starts, copies.members, most)
        batch.count_also(groups)
