"""The search on float tiles: for manhattan, and for data that the 8-bit screen cannot prune."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.sieve import sieve_kernel
from fastcls._ops.arrays import aligned_zeros, empty_panels, frozen, interleave
from fastcls._ops.rows import Rows, tile_type
from fastcls._ops.search.candidates import ROOM, Candidates
from fastcls._ops.search.driver import Neighbors, Scanner
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks
from fastcls._simd.cpu import STEPS


class SieveScanner(Scanner):
    fewest_queries = 8  # a panel of queries must not be nearly all padding

    def __init__(self, points: Rows) -> None:
        self.points = points
        self.batch_size = min(max(2**20 // points.width, 1), 512)

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        self.finish(queries, shard, Candidates(queries, self.points, heaps))

    def finish(self, queries: ndarray, shard: slice, found: Candidates) -> None:
        """Carry a search on through the shard, and settle it."""
        points, k = self.points, found.heaps[0].shape[1]
        dtype = tile_type(Rows(queries, points.metric), points)
        name = f"{dtype.__name__}_{'l1' if points.metric == 'manhattan' else 'l2'}"
        step, origin = STEPS[name], points.padded(0)

        panels = empty_panels(queries, step)
        staged = np.zeros((len(panels) * step.columns, points.width), dtype)
        found.queries.shifted(slice(None), origin, staged)
        interleave(staged, step, panels)
        slacks = np.full(len(staged), np.sqrt(points.width * float(np.finfo(dtype).tiny)))
        slacks[: len(queries)] += found.queries.slacks(slice(None))

        sums = aligned_zeros((step.rows, step.columns), np.float64)
        height = min(ROOM // step.rows, 1 + 2**16 // points.width) * step.rows
        sieve, staged = sieve_kernel(name), np.empty((height, points.width), dtype)
        for span in blocks(shard.stop - shard.start, len(staged)):
            part: slice | ndarray = slice(shard.start + span.start, shard.start + span.stop)
            numbers = np.arange(shard.start + span.start, shard.start + span.stop)
            if found.evaluated > len(queries) * found.capacity:
                part = numbers = numbers[self._earlier_copies[part] < k]
            if points.values.dtype == dtype and points.metric != "cosine":
                rows = points.values[part]
            else:
                rows = staged[: len(points.shifted(part, origin, staged))]
            found.make_room(len(rows))
            sieve(panels, slacks, frozen(rows), points.slacks(part), numbers, sums, found.lists)
        found.settle()

    @lazy
    def _earlier_copies(self) -> ndarray:
        """At least so many equal rows precede each row. After k, it is no one's neighbour."""
        values, ramp = self.points.values, np.arange(len(self.points))
        spans = blocks(len(values), 2**18 // self.points.width)
        salt = np.random.default_rng(0).integers(2**63, size=self.points.width, dtype=np.uint64) | 1
        hashes = np.concatenate([values[span].view(f"u{values.itemsize}") @ salt for span in spans])
        order = np.argsort(hashes, kind="stable")
        repeats = np.concatenate(
            [(values[order[span]] == values[order[ramp[span] - 1]]).all(axis=1) for span in spans]
        )
        copies = np.empty_like(order)
        copies[order] = ramp - np.maximum.accumulate(np.where(repeats, 0, ramp))
        return copies
