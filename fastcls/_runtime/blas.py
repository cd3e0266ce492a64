"""Holds NumPy's and SciPy's BLAS to one thread during a fit.

Its idle threads would spin against ours, and its rounding depends on how many there are. Some
builds have one limit for the process, which the running fits share. Others have one per thread.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from fastcls._runtime import forks

_lock = forks.guarded_lock()
_fits: dict[object, int] = {}  # the thread of each fit that is running
_wanted: dict[Any, int] = {}  # the limit that each shared library gets back after the last fit


@cache
def _libraries() -> tuple[Any, Any]:
    """Controllers of those with one limit for the process, and of those with one per thread."""
    with forks.importing():
        import scipy.linalg  # noqa: F401  (only a library that is loaded can be found)
        from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas")
    paths: dict[bool, list[str]] = {False: [], True: []}
    for library in found.info():
        is_own = library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp"
        paths[is_own].append(library["filepath"])
    return found.select(filepath=paths[False]), found.select(filepath=paths[True])


def _set(library: Any, threads: int) -> None:
    """From version 3.8, threadpoolctl ignores every thread but the one that is inside a limit."""
    getattr(library, "_real_set_num_threads", library.set_num_threads)(threads)


def renew() -> None:
    """If a fit is running, take back a limit that was changed, and keep the new one for later."""
    if not _fits:
        return
    with _lock:
        if not _fits:  # the last one has ended while we waited
            return
        for library in _libraries()[0].lib_controllers:
            threads = library.get_num_threads()
            if threads != 1:
                _wanted[library] = threads
                _set(library, 1)


def _restore_if_idle() -> None:
    if not _fits:
        for library, threads in _wanted.items():
            _set(library, threads)
        _wanted.clear()


def _leave(fit: object) -> None:
    with _lock:
        _fits.pop(fit, None)
        _restore_if_idle()


@contextmanager
def single_threaded() -> Iterator[None]:
    shared, per_thread = _libraries()
    fit = object()
    try:
        with _lock:
            _fits[fit] = threading.get_ident()
        renew()
        # Inside a limit of our own, a recent threadpoolctl lets no other thread change it.
        with shared.limit(limits=1), per_thread.limit(limits=1):
            try:
                yield
            finally:
                renew()
    finally:
        try:
            _leave(fit)
        except KeyboardInterrupt:
            _leave(fit)
            raise


def limit_for_helper(caller: int) -> AbstractContextManager[Any]:
    """For a thread that works for the thread `caller`."""
    if caller in list(_fits.values()) and _libraries()[1].lib_controllers:
        return single_threaded()
    return nullcontext()


def _forget_other_threads() -> None:
    for fit, thread in list(_fits.items()):
        if thread != threading.get_ident():
            del _fits[fit]
    _restore_if_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
