"""A lock for any object, which neither its pickles nor a forked child inherit."""

import os
import threading
from typing import Any
from weakref import WeakValueDictionary

from fastcls._runtime import forks

_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()  # each lasts while it is in use
_table_lock = forks.guarded_lock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)


def lock_of(owner: object) -> Any:
    with _table_lock:
        return _locks.setdefault(id(owner), threading.RLock())
