"""For a large k: starts each query at a limit guessed from a sample, and checks it afterwards.

A limit that starts at infinity admits some k ln(n / k) points on its way down, and a good guess 2k.
"""

import numpy as np
from numpy import ndarray

from fastcls._search.collectors.base import Batch
from fastcls._search.collectors.nearest import lone_batch
from fastcls._search.driver import Scanner
from fastcls._search.filters.chain import FilterChain


class Guesser(Scanner):
    """A guess is the distance of some rank in the sample."""

    can_split_points = False

    def __init__(self, chain: FilterChain, of_sample: Scanner, n_sampled: int, rank: int) -> None:
        self.chain = chain
        self.of_sample = of_sample
        self.n_sampled = n_sampled
        self.rank = rank
        self.batch_size = chain.batch_size
        self.speed = chain.speed

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        in_sample = lone_batch(len(queries), self.rank)
        self.of_sample.scan(queries, slice(0, self.n_sampled), in_sample)
        guesses = in_sample.limits()
        batch.count_also(in_sample)
        self.chain.scan_within(guesses, queries, span, batch)
        self.chain.rescan(queries, np.flatnonzero(batch.limits() > guesses), batch)
