"""What the search needs to know about a distance. No other file looks at a metric's name."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Metric(NamedTuple):
    """Its *length* is the form of the distance that obeys the triangle inequality."""

    name: str
    power: int  # the length is (Σ |x − y| ** power) ** (1 / power)
    is_angular: bool = False  # if so, x and y are first scaled to unit length
    square_scale: int = 0  # length² = square_scale × distance; 0 if the distance is the length
    is_signed: bool = False  # if so it is −x·y, which stands in for a length although it is none
    counts_bits: bool = False  # if so, the rows hold 0 and 1

    @property
    def sums_differences(self) -> bool:
        """The others sum products."""
        return not (self.is_angular or self.is_signed or self.counts_bits)

    @property
    def is_euclidean(self) -> bool:
        """Whether its length is."""
        return self.power == 2 and not (self.is_signed or self.counts_bits)

    @property
    def takes_root(self) -> bool:
        return self.is_euclidean and not self.square_scale

    def lengths(self, distances: ndarray) -> ndarray:
        return np.sqrt(self.square_scale * distances) if self.square_scale else distances


EUCLIDEAN = Metric("euclidean", power=2)
SQEUCLIDEAN = Metric("sqeuclidean", power=2, square_scale=1)
MANHATTAN = Metric("manhattan", power=1)
COSINE = Metric("cosine", power=2, is_angular=True, square_scale=2)
INNER_PRODUCT = Metric("inner_product", power=2, is_signed=True)
HAMMING = Metric("hamming", power=2, counts_bits=True)
JACCARD = Metric("jaccard", power=2, counts_bits=True)

METRICS = {
    "euclidean": EUCLIDEAN,
    "l2": EUCLIDEAN,
    "sqeuclidean": SQEUCLIDEAN,
    "manhattan": MANHATTAN,
    "l1": MANHATTAN,
    "cityblock": MANHATTAN,
    "cosine": COSINE,
    "inner_product": INNER_PRODUCT,
    "hamming": HAMMING,
    "jaccard": JACCARD,
}


def as_metric(metric: object) -> Metric:
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {', '.join(METRICS)}.")
    return METRICS[metric]
