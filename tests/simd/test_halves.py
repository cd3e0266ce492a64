"""float16 loads exactly, even where another library has told the CPU to flush denormals."""

import ctypes
import platform
import sys
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_array_equal

import fastcls
from fastcls._input.arrays import readable
from fastcls._simd.cpu import LANES
from fastcls._simd.memory import load, store

FLUSH_BITS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}  # a word of fenv_t, and its bits


@contextmanager
def flushing():
    if sys.platform != "linux" or platform.machine() not in FLUSH_BITS:
        pytest.skip("the layout of fenv_t is not known here")
    libm = ctypes.CDLL("libm.so.6")
    before = (ctypes.c_uint32 * 16)()
    libm.fegetenv(before)
    changed = type(before)(*before)
    word, bits = FLUSH_BITS[platform.machine()]
    changed[word] |= bits
    libm.fesetenv(changed)
    try:
        assert np.float32(1e-30) * np.float32(1e-10) == 0
        yield
    finally:
        libm.fesetenv(before)


@njit
def widen(halves, out):
    for at in range(0, len(out), LANES):
        store(out, at, load(halves, at, LANES, np.float32))


@pytest.mark.parametrize("mode", [nullcontext, flushing])
def test_every_finite_half(mode):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    found = np.empty(len(halves), np.float32)
    with mode():
        widen(readable(halves), found)
    assert found.tobytes() == halves.astype(np.float32).tobytes()


def test_a_search_of_small_halves():
    points = np.float16([[0], [3e-5], [5e-5]])
    with flushing():
        found = fastcls.nearest_neighbors(points[2:], points, 3, n_jobs=1)
    assert_array_equal(found[1], [[2, 1, 0]])
    assert_array_equal(found[0], [float(points[2, 0]) - points[::-1, 0].astype(float)])
