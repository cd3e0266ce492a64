"""Values that are made at their first use, by one thread, while any others wait.

`functools.cached_property` will not do. On Python 3.11 it holds one lock for all instances, which a
forked child inherits; on later ones it holds none, and every thread makes the value.
"""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_makers: dict[tuple[int, Hashable], Any] = {}  # a lock for each value that is being made

if hasattr(os, "register_at_fork"):  # a child makes an unfinished value again
    os.register_at_fork(after_in_child=_makers.clear)


def once(values: dict[Any, Any], key: Hashable, make: Callable[[], T]) -> T:
    """`values[key]`, which is made if it is missing."""
    if key not in values:
        place = id(values), key
        with _makers.setdefault(place, threading.Lock()):
            try:
                if key not in values:
                    values[key] = make()
            finally:
                _makers.pop(place, None)
    return values[key]


class lazy(Generic[T]):
    """Makes a method an attribute that is computed once, or may be assigned."""

    def __init__(self, method: Callable[[Any], T]) -> None:
        self.method = method

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        return once(vars(instance), self.method.__name__, lambda: self.method(instance))
