"""Locks that a forked child never inherits half-held. The thread that holds one is not copied."""

# These two take locks of their own before a fork, which a holder of ours may need. A fork runs the
# newest hooks first, so theirs must be older: then it waits for our locks with none of theirs held.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from typing import Any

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


importing = guarded_lock()  # around a late import, which holds a lock of Python's own

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)
