"""The codes, their products and their slacks, each against plain NumPy."""

import numpy as np
import pytest
from numba import njit, typeof
from numpy.testing import assert_allclose, assert_array_equal

from fastcls._input.arrays import frozen
from fastcls._search.filters import codes
from fastcls._search.filters.manhattan import ManhattanFilter, Moved
from fastcls._search.filters.projection import Projection
from fastcls._search.kernels.filters.coarse import POINT_BIAS
from fastcls._search.kernels.metric import EUCLIDEAN, MANHATTAN
from fastcls._search.rows import Rows
from fastcls._simd import codes as simd
from fastcls._simd.codes import STEP
from fastcls._simd.cpu import PATH

WIDTHS = [1, 7, 16, 127, 129, 400]


def encoded(X, limits):
    rows = Rows(frozen(X), EUCLIDEAN)
    are_points = limits is codes.COARSE_IN_ROWS or limits is codes.FINE_POINTS
    out = codes.blank_codes(*X.shape, STEP.a_dtype if are_points else np.int16)
    codes.encode(rows, slice(None), rows.padded(0), limits, out)
    return out, out.values[:, : X.shape[1]].astype(np.int64) - int(limits.bias)


def worst_rows(rng, count, width):
    """Equal and opposite rows of equal magnitudes, whose products are as large as any can be."""
    X = rng.normal(size=(count, width))
    X[0], X[1], X[2] = 1, -1, np.arange(width) % 4 < 2
    X[3] = np.arange(width) < 4
    return X


def tile(rows, panel, offsets, out):
    simd.code_tile(rows, 0, panel, offsets, out)


def dot(words, row, offset):
    return simd.code_dot(words, row, offset)


TILE, DOT = njit(tile), njit(dot)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize(
    "kind", ["COARSE_IN_ROWS", "COARSE_IN_PANELS", "FINE_POINTS", "FINE_QUERIES"]
)
def test_a_slack_is_just_over_the_rounding_error(rng, width, kind):
    X, limits = worst_rows(rng, 9, width), getattr(codes, kind)
    out, integers = encoded(X, limits)
    assert abs(integers).max() <= limits.largest
    assert abs(integers - X / out.scales[:, None]).max() <= 0.5 + 1e-9
    rounded = out.scales[:, None] * integers
    assert_allclose(out.squares, (rounded**2).sum(axis=1))
    errors = np.linalg.norm(X - rounded, axis=1)
    assert (errors < out.slacks).all()
    assert (out.slacks <= errors + 1e-6 * np.linalg.norm(X, axis=1)).all()


@pytest.mark.parametrize("width", [*WIDTHS, 140_000])
def test_no_product_of_codes_overflows(rng, width):
    X = worst_rows(rng, STEP.columns, width)
    points, point_codes = encoded(X, codes.COARSE_IN_ROWS)
    queries, query_codes = encoded(X, codes.COARSE_IN_PANELS)
    panels = codes.as_panels(queries, width, 1.0, is_signed=False)
    out = np.empty(STEP.rows * STEP.columns, np.int32)
    TILE(points.values, panels.panels[0], panels.offsets[0], out)
    assert_array_equal(out.reshape(STEP.rows, -1), point_codes[: STEP.rows] @ query_codes.T)

    points, point_codes = encoded(X[:5], codes.FINE_POINTS)
    queries, query_codes = encoded(X[:5], codes.FINE_QUERIES)
    for words, integers in zip(queries.values, query_codes):
        found = [DOT(words, row, -POINT_BIAS * integers.sum()) for row in points.values]
        assert_array_equal(found, point_codes @ integers)


def test_the_tile_takes_the_paths_own_instruction():
    instructions = {"avx2": "vpmaddubsw", "avx512": "vpmaddubsw", "neon-dot": "sdot"}
    instructions |= {"avx512-vnni": "vpdpbusd", "avx-vnni": "vpdpbusd", "neon": "smull"}
    if PATH.name not in instructions:
        pytest.skip("the portable path leaves the choice to LLVM")
    kernel = njit(tile)
    arrays = (STEP.a_dtype, 2), (STEP.b_dtype, 2), (STEP.total_dtype, 2), (np.int32, 1)
    kernel.compile(tuple(typeof(np.empty((1,) * ndim, dtype)) for dtype, ndim in arrays))
    assert instructions[PATH.name] in kernel.inspect_asm(kernel.signatures[0])


@pytest.mark.parametrize("width", [15, 17, 130, 300])
@pytest.mark.parametrize("rank", [3, 300])
@pytest.mark.parametrize("skew", [0, 0.02])
def test_a_projection_is_within_its_slack_of_the_true_one(rng, width, rank, skew):
    """At rank 3 the rest cancels. Skewed directions stand for the nearest orthonormal ones."""
    X = rng.normal(size=(103, rank)) @ rng.normal(size=(rank, width))
    rows = Rows(frozen(X), EUCLIDEAN)
    X = X - rows.centre[:width]
    exact = np.linalg.svd(X)[2][:15].T
    projection = Projection(rows, exact * (1 + skew))
    short = projection.encode(rows, slice(0, 103), codes.FINE_QUERIES, np.int16)

    rest = np.linalg.norm(X - X @ exact @ exact.T, axis=1)
    expected = np.column_stack([X @ exact, rest]) - projection.short_centre
    errors = np.linalg.norm(short.scales[:, None] * short.values - expected, axis=1)
    assert (errors <= short.slacks).all()
    if not skew:
        assert (short.slacks < 0.02 * np.linalg.norm(X, axis=1)).all()


@pytest.mark.parametrize("width", WIDTHS)
def test_even_codes_equal_numpys(rng, width):
    X = frozen(rng.standard_t(2, (700, width)))
    grid, moved = ManhattanFilter(Rows(X, MANHATTAN)), Moved(*np.empty((2, 700)))
    values = grid._encode(X, moved)[:, :width]
    steps = (X - grid.origin[:width]) / grid.step
    within = steps.clip(0, 255)
    assert abs(values - within).max() <= 0.5 + 1e-9
    assert_allclose(moved.clips, grid.step * abs(steps - within).sum(axis=1), 1e-5)
    excess = moved.slacks / grid.step - abs(values - within).sum(axis=1)
    assert ((excess > 0) & (excess < 1e-5 * width)).all()
    assert moved.clips.any()
