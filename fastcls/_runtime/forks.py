"""Locks that a forked child never inherits half-held. The thread that holds one is not copied."""

# These two take locks of their own before a fork, which a holder of ours may need. A fork runs the
# newest hooks first, so theirs must be older: then it waits for our locks with none of theirs held.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastcls._runtime import interrupts

_locks: list[Any] = []


def guarded_lock(lock: Any = None) -> Any:
    """A re-entrant lock that a fork waits for. One made earlier may be held while taking it."""
    _locks.append(lock or threading.RLock())
    return _locks[-1]


def _acquire() -> None:
    for lock in _locks:
        lock.acquire()


def _release() -> None:
    for lock in reversed(_locks):
        lock.release()


_import_lock = guarded_lock()  # a late import holds a lock of Python's own


@contextmanager
def importing() -> Iterator[None]:
    """Around a late import. A fork waits for it, as does Ctrl-C: half of Numba is of no use.

    A module that users import by name takes `interrupts.deferred` alone. Its body runs under
    Python's lock for that module, which a thread that holds ours may be waiting for.
    """
    with _import_lock, interrupts.deferred():
        yield


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)
