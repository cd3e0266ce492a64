"""Pickles name this function, so it must keep its name and its place for ever."""

from pkgutil import resolve_name
from typing import Any


def blank(public_name: str) -> Any:
    """An empty estimator of a class such as "fastcls:SoftmaxClassifier", ready for its state."""
    return object.__new__(resolve_name(public_name))
