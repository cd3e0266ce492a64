"""Holds NumPy's and SciPy's BLAS to one thread during a fit.

Its idle threads would spin against ours, and its rounding depends on how many there are.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []  # one for each fit that is running; the first remembers the user's setting


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only a library that is loaded can be found)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded() -> Iterator[None]:
    with _lock:
        _limits.append(_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
