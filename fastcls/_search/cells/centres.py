"""Clusters of the points, by a few rounds of k-means. Poor ones cost time, and never exactness."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime import blas
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.cells.space import Space
from fastcls._search.costs import K_MEANS_ROUNDS, SAMPLED_PER_CLUSTER
from fastcls._search.kernels.cells.planes import BLOCK, STEP, multiply
from fastcls._search.packed.panels import pack
from fastcls._search.sample import draw, squared_norms

_LEAST_GAP = 1e-15  # whose product with a slack does not underflow in float32


class Centres:
    def __init__(self, values: ndarray) -> None:
        self.values = frozen(values, np.float32)
        self.squares = squared_norms(self.values.astype(np.float64))
        self.panels = pack(STEP, values.shape, self._copy)
        self.padded_count = len(self.panels) * STEP.columns
        self.half_squares = np.full(self.padded_count, np.inf, np.float32)
        self.half_squares[: len(values)] = self.squares / 2
        width = max(values.shape[1], sizes.LEAST_PACKED_WIDTH)
        self.task_rows = 1 + sizes.CENTRE_WORK // (self.padded_count * width)
        # An advance or a height is off by less than doubt × ‖x‖ (‖a‖ + ‖c‖).
        self.doubt = 1.1 * (values.shape[1] + 8) * 2.0**-24

    def _copy(self, some: slice, out: ndarray) -> None:
        out[: some.stop - some.start] = self.values[some]

    def __len__(self) -> int:
        return len(self.values)

    def homes(self, places: ndarray) -> ndarray:
        """The number of the centre that is nearest to each row, or nearly so."""
        return self._multiply(places, BLOCK)[1]

    def products(self, places: ndarray) -> tuple[ndarray, ndarray]:
        """Those of each row with each centre, and the rows' homes."""
        return self._multiply(places, len(places))

    def _multiply(self, places: ndarray, n_kept: int) -> tuple[ndarray, ndarray]:
        products = np.empty((n_kept, self.padded_count), np.float32)
        homes = np.empty(len(places), np.uint16)
        multiply(places, self.panels, self.half_squares, products, homes)
        return products, homes

    def gaps(self) -> ndarray:
        """Above the distance between each two, and so never 0. NaN pads the rows."""
        exact = self.values.astype(np.float64)
        with blas.single_threaded():
            squares = exact @ (-2 * exact.T)
        raised = self.squares * (1 + (exact.shape[1] + 8) * 2.0**-51) + _LEAST_GAP**2
        squares += raised
        squares += raised[:, None]
        gaps = np.full((len(self), self.padded_count), np.nan, np.float32)
        np.sqrt(squares, out=gaps[:, : len(self)])
        return gaps


def k_means(space: Space, count: int) -> Centres:
    """On a sample, from its first rows. A centre that no row is nearest to is dropped."""
    points = space.points
    places = space.of_points(draw(len(points), count * SAMPLED_PER_CLUSTER)).values
    centres = Centres(places[:count])
    for _ in range(K_MEANS_ROUNDS):
        parts = [places[span] for span in blocks(len(places), centres.task_rows)]
        homes = np.concatenate(parallel_map(centres.homes, parts, points.threads))
        counts = np.bincount(homes)
        counts = counts[counts > 0]
        members = places.take(np.argsort(homes, kind="stable"), axis=0)
        sums = np.add.reduceat(members, np.cumsum(counts) - counts)
        centres = Centres(sums / counts[:, None])
    return centres


def sort_points(space: Space, centres: Centres) -> tuple[ndarray, ndarray]:
    """By cluster. Returns the order, and the clusters' sizes."""

    def find_homes(span: slice) -> ndarray:
        return centres.homes(space.of_points(span).values)

    spans = blocks(len(space.points), centres.task_rows)
    homes = np.concatenate(parallel_map(find_homes, spans, space.points.threads))
    return np.argsort(homes, kind="stable"), np.bincount(homes, minlength=len(centres))
