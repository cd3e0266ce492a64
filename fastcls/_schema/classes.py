"""The spellings of a class: `cat` and `Cat`, or `1` and `1.0`."""

import re
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls._input.labels import as_number
from fastcls._schema.cells import folded, spell
from fastcls._schema.spelling import plain_number

_INTEGER = re.compile(r"([-+−]?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0{4,}|\.)?")  # not 007 or 1,000
_SAVETXT = re.compile(r"-?\d\.\d{18}e\+0\d")  # as np.savetxt writes any number
_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=[^\W\d])")


def key_of(label: str) -> str:
    """What two spellings of one class share."""
    if (whole := as_integer(label)) is not None:
        return str(whole)
    number = plain_number(label.replace(",", "."))
    if number is not None and not label.isdecimal():
        return str(number)
    return _SEPARATOR.sub(" ", folded(normalize("NFKC", label))).rstrip(".") or label


def as_integer(text: str) -> int | None:
    if whole := _INTEGER.fullmatch(text):
        return int(whole[1].replace("−", "-"))
    if _SAVETXT.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return None


def spelled_like(labels: ndarray, classes: ndarray) -> ndarray:
    """As objects. A label that is another spelling of just one class becomes that class."""
    by_text = {spell(name): name for name in classes.tolist()}
    by_key: dict[str, set[str]] = {}
    for text in by_text:
        for key in _keys(text):
            by_key.setdefault(key, set()).add(text)

    def matched(label: object) -> object:
        text = spell(label).strip()
        if text in by_text:
            return by_text[text]
        alike = set().union(*(by_key.get(key, ()) for key in _keys(text)))
        return by_text[alike.pop()] if len(alike) == 1 else label

    found = {label: matched(label) for label in set(labels.tolist())}
    return np.array([found[label] for label in labels.tolist()], object)


def _keys(label: str) -> set[str]:
    number = as_number(label)
    return {key_of(label)} if number is None else {key_of(label), str(number.normalize())}
