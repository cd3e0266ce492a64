"""The private names that pickles hold, which must keep their meaning for ever."""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# The classes that older pickles name in modules that are gone, and where each now is.
_MOVED = {
    "fastcls._ops.search.index": {"Index": "fastcls._search.index:Index"},
    "fastcls._ops.sparse": {"SparseRows": "fastcls._input.sparse:SparseRows"},
}


class _Forwarding(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _MOVED[self.__name__]:
            raise AttributeError(name)
        return resolve_name(_MOVED[self.__name__][name])


def forward_moved_classes() -> None:
    """pickle looks a module up in `sys.modules`, and has no other hook that a library can set."""
    for name in _MOVED:
        sys.modules[name] = _Forwarding(name)


def blank(public_name: str) -> Any:
    """An empty estimator of a class such as "fastcls:SoftmaxClassifier", ready for its state."""
    return object.__new__(resolve_name(public_name))


def index(*arguments: Any) -> Any:
    """A search's index, which a pickle of plain attributes holds."""
    return resolve_name("fastcls._search.index:Index")(*arguments)


def schema(plain: dict[str, Any]) -> Any:
    """The schema of a model that was loaded from a file."""
    return resolve_name("fastcls._schema.schema:Schema").from_plain(plain)
