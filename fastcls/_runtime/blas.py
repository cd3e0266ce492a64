"""Holds NumPy's and SciPy's BLAS to one thread during a fit.

Its idle threads would spin against ours, and its rounding depends on how many there are.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits: list[Any] = []  # one for each fit that is running; the first remembers the user's setting

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only a library that is loaded can be found)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _turn() -> Iterator[None]:
    """threadpoolctl 3.8 ignores other threads until the one that set a limit leaves a `with`."""
    with _lock:
        yield
        with _libraries().limit():
            pass


@contextmanager
def single_threaded() -> Iterator[None]:
    with _turn():
        _limits.append(_libraries().limit(limits=1))
    try:
        yield
    finally:
        with _turn():
            _limits.pop().restore_original_limits()
