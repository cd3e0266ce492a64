"""Pickles name these functions, so they must keep their names and their place for ever."""

from pkgutil import resolve_name
from typing import Any


def blank(public_name: str) -> Any:
    """An empty estimator of a class such as "fastcls:SoftmaxClassifier", ready for its state."""
    return object.__new__(resolve_name(public_name))


def index(*arguments: Any) -> Any:
    """A search's index, which a pickle of plain attributes holds."""
    return resolve_name("fastcls._search.index:Index")(*arguments)


def schema(plain: dict[str, Any]) -> Any:
    """The schema of a model that was loaded from a file."""
    return resolve_name("fastcls._schema.schema:Schema").from_plain(plain)
