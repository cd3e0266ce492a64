"""The cells' bounds against their formulas, and answers that no clustering can change."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcls._input.arrays import frozen
from fastcls._search.cells import scanner
from fastcls._search.cells.centres import Centres
from fastcls._search.cells.space import Space
from fastcls._search.facts import Plan
from fastcls._search.filters import codes
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.kernels.cells.rounding import MOST_FEATURES, round_rows
from fastcls._search.kernels.metric import EUCLIDEAN
from fastcls._search.rows import Rows
from fastcls._simd.codes import RUN, SUMS_PER_COLUMN
from tests.search.by_plan import check

pytestmark = pytest.mark.slow


def blobs(rng, n_rows, width=11):
    return 4 * rng.normal(size=(9, width))[rng.integers(9, size=n_rows)] + rng.normal(
        size=(n_rows, width)
    )


@pytest.mark.parametrize(
    ("n_rows", "n_centres", "width"), [(1, 1, 8), (25, 17, 16), (61, 130, 136)]
)
def test_products_and_homes_equal_numpys(rng, n_rows, n_centres, width):
    places = frozen(rng.normal(size=(n_rows, width)), np.float32)
    centres = Centres(rng.normal(size=(n_centres, width)))
    exact = centres.values.astype(np.float64)
    products, homes = centres.products(places)
    assert_allclose(products[:, :n_centres], places @ exact.T, atol=1e-4)
    assert_array_equal(homes, np.linalg.norm(places[:, None] - exact, axis=2).argmin(axis=1))
    assert_array_equal(centres.homes(places), homes)
    gaps = np.linalg.norm(exact[:, None] - exact, axis=2)
    assert_allclose(centres.gaps()[:, :n_centres], gaps, rtol=1e-7, atol=1e-4)


def test_each_height_is_just_above_the_points_of_its_cell(rng):
    X = frozen(blobs(rng, 20_001))
    points = Rows(X, EUCLIDEAN)
    built = scanner.CellScanner(Space(points), FloatFilter(points))
    cells = built.cells
    assert_array_equal(np.sort(cells.ids[~np.isnan(cells.squares)]), np.arange(len(X)))
    centres = cells.centres[:, : X.shape[1]].astype(np.float64)
    places = (X - points.sample.mean) / cells.unit
    clusters = np.repeat(cells.clusters, np.diff(cells.starts))
    for cell, cluster in enumerate(clusters):
        highest = (places[cells.ids[cell]] @ (centres - centres[cluster]).T).max(axis=0)
        spare = built.planes.heights[:, cell] - highest
        assert 0 < spare.min() <= spare.max() < 1e-4
        assert (built.planes.heights[:, cell] <= built.planes.highest[:, cluster]).all()


@pytest.mark.parametrize("width", [8, 56, 136, MOST_FEATURES])
@pytest.mark.parametrize("limits", [codes.COARSE_IN_ROWS, codes.COARSE_IN_PANELS])
def test_rounding_about_a_centre(rng, width, limits):
    centre = frozen(rng.normal(size=(1, width)), np.float32)
    differences = np.vstack([np.ones(width), np.zeros(width), rng.normal(size=(5, width))])
    rows = frozen(centre + differences, np.float32)
    out = codes.blank_codes(len(rows), width, np.int16)
    round_rows(rows, np.zeros(len(rows)), centre, np.zeros(len(rows), np.int64), limits, out)
    integers = out.values[:, :width] - limits.bias
    assert abs(integers).max() <= limits.largest
    if SUMS_PER_COLUMN == 2:
        for half in np.arange(min(width, RUN)) % 4 < 2, np.arange(min(width, RUN)) % 4 >= 2:
            assert (integers[:, :RUN][:, half] ** 2).sum(axis=1).max() <= np.iinfo(np.int16).max
    rounded = out.scales[:, None] * integers
    assert_allclose(out.squares, (rounded**2).sum(axis=1), rtol=2e-7)
    exact = rows.astype(np.float64) - centre
    errors = np.linalg.norm(exact - rounded, axis=1)
    norms = np.linalg.norm(exact, axis=1)
    assert (errors + 1e-3 * norms <= out.slacks).all()
    assert (out.slacks <= errors + 2e-3 * norms).all()


CENTRES = {
    "another seed": lambda rng, places: rng.permutation(places)[:40],
    "one giant cluster": lambda rng, places: places[:1],
    "equal centres": lambda rng, places: places[np.arange(30) % 3],
    "empty clusters": lambda rng, places: np.vstack([places[:9] + 50, places[:9], places[:9] - 50]),
    "nowhere near the points": lambda rng, places: 1e4 * rng.permuted(places[:30], axis=0),
    "a few points each": lambda rng, places: places[:1000],
}


@pytest.mark.parametrize("kind", CENTRES)
@pytest.mark.parametrize("threads", [1, 3])
def test_no_centres_change_an_answer(rng, monkeypatch, kind, threads):
    def k_means(space, _):
        return Centres(CENTRES[kind](rng, space.of_points(slice(None)).values))

    monkeypatch.setattr(scanner, "k_means", k_means)
    X = blobs(rng, 3050).round(1)
    for k in 5, 300:  # which is more than a cell holds
        check(Plan.CELLS, X[:50], X[50:], k, "euclidean", threads=threads)


@pytest.mark.parametrize("is_self", [False, True])
def test_batches_in_the_order_of_their_homes(rng, is_self):
    X = blobs(rng, 2200)
    check(Plan.CELLS, X if is_self else X[:1100] + 0.1, X, 6, "euclidean", threads=2)


@pytest.mark.parametrize("offset", [0, 3e4])
def test_neighbours_that_lie_on_the_planes(offset):
    """On a line every bound is tight, so the margins for rounding are all there is."""
    X = 0.1 * np.arange(2000.0)[:, None] + offset * (np.arange(2000) % 2)[:, None]
    for rank in 2, 3, 40:
        check(Plan.CELLS, X[:700], X, rank, "euclidean")


def test_a_cluster_that_is_too_vast_for_one_task(rng, monkeypatch):
    monkeypatch.setattr("fastcls._search.sizes.CENTRE_WORK", 2**16)
    monkeypatch.setattr(scanner, "cluster_count", lambda _: 2)
    X = blobs(rng, 3050)
    check(Plan.CELLS, X[:50], X[50:], 5, "euclidean", threads=2)
