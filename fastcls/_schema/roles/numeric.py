"""Decides whether a column with text in it is one of numbers."""

import re
from collections import Counter
from typing import NamedTuple, cast

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import EXACT_INTEGERS, Cells, Texts
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.spelling import PER_CENT, Spelled, is_currency, read_number

_FEW_STRAYS = 3  # words among numbers, that are taken for slips
_STRAY_SHARE = 0.05  # or this share of the cells. More may be a category, as "5+" is
_MOST_CODES = 20  # distinct numbers that may still be the names of categories
_NUMBERS_PER_PLACEHOLDER = 5  # distinct ones; "unknown" is one word, where serial numbers are many
_PLACEHOLDER = re.compile(r"unknown|missing|#.*|[-–.]+|[-+]?inf(inity)?", re.IGNORECASE)
_MOST_UNITS = 5  # with more, the words after the numbers are names, as of streets
_CODE = re.compile(r"\d+([A-Z]+|st|nd|rd|th)")  # 4G, seat 12A, 3rd
_AROUND_A_NUMBER = re.compile(r"(\D{0,16}?)(\d(?:[\d.,]*\d)?)((?:\D.{0,23})?)")
_END_OF_A_NAME = re.compile(r"[\w@]|[.-]\w")  # 12A, 12_left, 12.jpg


class Numeric(NamedTuple):
    values: ndarray  # rough ones, and NaN for a word
    has_units: bool


def as_numbers(cells: Cells) -> Numeric | None:
    """None unless the column is one of numbers, perhaps with some words by mistake."""
    texts = cast(Texts, cells.texts)
    stored = cells.numbers[~np.isnan(cells.numbers)]
    some = texts.distinct[texts.sample]
    is_long = len(texts.distinct) > max(len(some), len(stored))
    if is_long and 2 * sum(read_number(text) is None for text in some) > len(some):
        return None
    numbers = list(map(read_number, texts.distinct))
    if not _are_quantities(texts.distinct, numbers, stored):
        numbers = [None if number and number.unit else number for number in numbers]
    values = np.array([np.nan if number is None else number.value for number in numbers])
    if _are_long_codes(texts, values) or not _are_words_strays(texts, values, stored):
        return None
    column = np.where(texts.codes < 0, cells.numbers, texts.spread(values, np.nan))
    return Numeric(column, any(number and number.unit for number in numbers))


def are_in_an_unknown_notation(texts: Texts, meaning: Meaning) -> bool:
    """Many numbers with the same text around each, as `1250,-` has. `Lot 12` is a name."""
    found = [_AROUND_A_NUMBER.fullmatch(text) for text in texts.distinct[texts.sample]]
    forms = Counter((match[1], match[3]) for match in found if match)
    if not forms:
        return False
    (before, after), count = forms.most_common(1)[0]
    if count <= max(_MOST_CODES, len(found) / 3) or _END_OF_A_NAME.match(
        after
    ):  # some are negative
        return False
    has_fractions = any(match and not match[2].isdecimal() for match in found)
    if before[-1:].isalpha() and len(before) == 1:  # E11.9, v1.2
        return meaning.is_measure
    return has_fractions or meaning.is_measure or (bool(after) and not before.isalpha())


def _are_words_strays(texts: Texts, values: ndarray, stored: ndarray) -> bool:
    is_word = np.isnan(values)
    words = [text for text, wanted in zip(texts.distinct, is_word) if wanted]
    n_words = texts.counts[is_word].sum()
    n_numbers = len(stored) + texts.counts[~is_word].sum()
    if n_words <= min(n_numbers, max(_FEW_STRAYS, _STRAY_SHARE * (n_numbers + n_words))):
        return True
    n_distinct = len(np.unique(np.concatenate([stored, values[~is_word]])))
    if n_distinct > 2 and all(map(_PLACEHOLDER.fullmatch, words)):
        return True
    return n_distinct > max(_MOST_CODES, _NUMBERS_PER_PLACEHOLDER * len(words))


def _are_quantities(texts: list[str], numbers: list[Spelled | None], stored: ndarray) -> bool:
    """Whether the cells like `12 kg` are numbers, and not names as `3rd` and `5more` are."""
    dressed = {text: number for text, number in zip(texts, numbers) if number and number.unit}
    units = {number.unit for number in dressed.values()}
    if all(unit == PER_CENT or is_currency(unit.split()[0]) for unit in units):
        return True
    if len(units) > _MOST_UNITS and len(dressed) < _NUMBERS_PER_PLACEHOLDER * len(units):
        return False
    if len(units) > 1:
        return len(dressed) > _MOST_CODES and not all(map(_CODE.fullmatch, dressed))
    if len(dressed) > _MOST_CODES:
        return True
    bare = {number.value for number in numbers if number and not number.unit}.union(stored.tolist())
    return len(dressed) > len(bare - {0}) and not all(map(_CODE.fullmatch, dressed))


def _are_long_codes(texts: Texts, values: ndarray) -> bool:
    """Whole numbers that differ only in digits that float64 lacks."""
    long = np.flatnonzero(abs(values) >= EXACT_INTEGERS)
    digits = {texts.distinct[place].lstrip("0"): values[place] for place in long}
    codes = [value for text, value in digits.items() if text.lstrip("-").isdecimal()]
    return len(set(codes)) < len(codes)
