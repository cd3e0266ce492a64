"""In the tests of kernels, a call gets copies of its arrays, each with a guard page behind it.

A read or write past the end of any array then kills the process.
"""

import ctypes
import mmap
import threading

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher


def guarded(array):
    if not array.flags.c_contiguous:
        assert array.flags.f_contiguous
        return guarded(array.T).T
    size = array.nbytes + -array.nbytes % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, size - array.nbytes)
    copy[...] = array
    copy.flags.writeable = array.flags.writeable
    return copy


@pytest.fixture(autouse=True)
def guard_pages(monkeypatch):
    call, lock = CPUDispatcher.__call__, threading.Lock()

    def guarded_call(kernel, *args):
        copies = {}

        def swap(value):
            if isinstance(value, tuple):
                return getattr(value, "_make", tuple)(map(swap, value))
            if isinstance(value, np.ndarray):
                return copies.setdefault(id(value), (value, guarded(value)))[1]
            return value

        with lock:  # threads would undo each other's writes
            result = call(kernel, *swap(args))
            for array, copy in copies.values():
                if array.flags.writeable:
                    array[...] = copy
        return result

    if hasattr(mmap, "PROT_READ"):  # Windows has no mprotect
        monkeypatch.setattr(CPUDispatcher, "__call__", guarded_call)
