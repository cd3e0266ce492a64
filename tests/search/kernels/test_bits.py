import numpy as np
import pytest
from numba import njit, typeof
from numpy.testing import assert_array_equal

from fastcls import pairwise_distances, reference
from fastcls._search.facts import Plan
from fastcls._simd.cpu import DIGIT_BITS, PATH
from fastcls._simd.tile import tile
from tests.search.by_plan import check

pytestmark = pytest.mark.slow

SIZES = [(1, 1, 1), (5, 63, 3), (7, 64, 16), (13, 65, 17), (3, 129, 253), (6, 300, 2049)]


def bits(rng, n_rows, width):
    """From empty rows to full ones, whose totals are the greatest that a byte must hold."""
    return rng.random((n_rows, width)) < rng.choice([0, 0.05, 0.5, 1], (n_rows, 1))


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_ragged_sizes_equal_the_reference(rng, metric):
    for n, m, width in SIZES:
        queries, points = bits(rng, n, width), bits(rng, m, width)
        for k in {1, min(m, 5), m}:
            check(Plan.BITS, queries, points, k, metric, threads=2)
        expected = reference.pairwise_distances(queries, points, metric)
        assert_array_equal(pairwise_distances(queries, points, metric), expected)


@pytest.mark.parametrize("dtype", [np.int64, np.float16, np.float64])
def test_any_type_holds_bits(rng, dtype):
    X = bits(rng, 70, 37).astype(dtype)
    check(Plan.BITS, X[:9], X, 4, "hamming")


def test_the_tile_takes_the_paths_own_instruction():
    if PATH.name == "portable":
        pytest.skip("the portable path leaves the choice to LLVM")
    kernel = njit(lambda a, b, out: tile("bits", a, b, out, False, 0))
    kernel.compile(tuple(typeof(np.empty((1, 1), kind)) for kind in (np.uint8, np.uint8, np.int32)))
    instruction = "vpshufb" if DIGIT_BITS == 4 else "cnt"
    assert instruction in kernel.inspect_asm(kernel.signatures[0])
