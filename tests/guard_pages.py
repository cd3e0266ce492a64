"""In the tests of kernels, a call gets copies of its arrays, each with a guard page behind it.

A read or write past the end of any array then kills the process.
"""

import ctypes
import mmap
import threading
from collections import defaultdict

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

_SPARE = defaultdict(list)  # guarded memory by its size. To map it anew would take most of the time


def _memory(size):
    if _SPARE[size]:
        return _SPARE[size].pop()
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return memory[:size]


def guarded(array, taken):
    """A copy that ends where a guard page begins. Its memory is added to `taken`."""
    if not array.flags.c_contiguous:
        assert array.flags.f_contiguous
        return guarded(array.T, taken).T
    size = max(mmap.PAGESIZE, 2 ** array.nbytes.bit_length())
    taken.append(_memory(size))
    copy = np.ndarray(array.shape, array.dtype, taken[-1], size - array.nbytes)
    copy[...] = array
    copy.flags.writeable = array.flags.writeable
    return copy


@pytest.fixture(autouse=True)
def guard_pages(monkeypatch):
    call, lock = CPUDispatcher.__call__, threading.Lock()

    def guarded_call(kernel, *args):
        copies = {}
        taken = []

        def swap(value):
            if isinstance(value, tuple):
                return getattr(value, "_make", tuple)(map(swap, value))
            if not isinstance(value, np.ndarray):
                return value
            if id(value) not in copies:
                copies[id(value)] = value, guarded(value, taken)
            return copies[id(value)][1]

        with lock:  # threads would undo each other's writes
            result = call(kernel, *swap(args))
            for array, copy in copies.values():
                if array.flags.writeable:
                    array[...] = copy
            for memory in taken:
                _SPARE[len(memory)].append(memory)
        return result

    if hasattr(mmap, "PROT_READ"):  # Windows has no mprotect
        monkeypatch.setattr(CPUDispatcher, "__call__", guarded_call)
