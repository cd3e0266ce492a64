"""Arrays in the forms that kernels take."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._simd.storage import CACHE_LINE, HALF


def ceil_div(number: int, divisor: int) -> int:
    return (number + divisor - 1) // divisor


def round_up(number: int, multiple: int) -> int:
    return ceil_div(number, multiple) * multiple


def frozen(array: ndarray, dtype: Any = None) -> ndarray:
    """Read-only and in C order, because every other layout would compile a kernel of its own."""
    array = np.asarray(array, dtype, order="C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def readable(rows: ndarray) -> ndarray:
    """Frozen rows under a type that Numba knows."""
    return frozen(rows).view(HALF) if rows.dtype == np.float16 else frozen(rows)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> ndarray:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory: Any = np.zeros(size + CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))  # sooner than `memory.ctypes`
    return ndarray(shape, dtype, memory, offset=-address % CACHE_LINE)
