from dataclasses import replace

import numpy as np
from numba import njit
from numpy.testing import assert_array_equal

from fastcls._simd.cpu import STEPS
from fastcls._simd.tile import row_tile


def test_a_row_tile_with_more_vectors_than_lanes(rng, monkeypatch):
    """As NEON has for float64."""
    monkeypatch.setitem(STEPS, "narrow", replace(STEPS["float64_dot"], lanes=2, rows=1, vectors=4))
    a, b, out = rng.integers(9, size=(1, 6)) / 2, rng.integers(9, size=(4, 6)) / 2, np.zeros((1, 4))
    njit(lambda a, b, out: row_tile("narrow", a, b, out, False, a.ctypes.data))(a, b, out)
    assert_array_equal(out, a @ b.T)
