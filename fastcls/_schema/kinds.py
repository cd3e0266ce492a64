"""Decides, by its name and its cells, whether a column holds numbers, categories or no feature."""

import math
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

import numpy as np
from numpy import ndarray

from fastcls._schema import dates, ids
from fastcls._schema.cells import EXACT_INTEGERS, Cells, Texts
from fastcls._schema.meanings import Meaning
from fastcls._schema.names import vector_names
from fastcls._schema.notation import Notation
from fastcls._schema.spelling import PER_CENT, Spelled, is_currency, read_number

DATES = "dates"  # the reasons for leaving a column out, beside those in `ids`
EMPTY = "empty"
FREE_TEXT = "free text or ids"
UNREADABLE = "neither numbers nor text"

_FEW_STRAYS = 3  # words among numbers, that are taken for slips
_STRAY_SHARE = 0.05  # or this share of the cells. More may be a category, as "5+" is
_MOST_CODES = 20  # distinct numbers that may still be the names of categories
_NUMBERS_PER_PLACEHOLDER = 5  # distinct ones; "unknown" is one word, where serial numbers are many
_PLACEHOLDER = re.compile(r"unknown|missing|n\.a\.|#.*|[-–.]+|[-+]?inf(inity)?", re.IGNORECASE)
_SENTENCE = 40  # characters
_SAMPLE = 1000  # different texts, which show what the others are like
_MOST_UNITS = 5  # with more, the words after the numbers are names, as of streets
_JOINED = re.compile(r"\d+[^\W\d_]+")  # 4G, 5more
_CODE = re.compile(r"\d+([A-Z]+|st|nd|rd|th)")  # seat 12A, 3rd


class Column(NamedTuple):
    name: str
    role: str  # number, category, id, target or unused
    remark: str = ""  # why it is unused, or suspect
    length: int | None = None  # of a column of vectors
    notation: Notation | None = None  # of numbers

    @property
    def is_feature(self) -> bool:
        return self.role in ("number", "category")


def feature_names(columns: Iterable[Column]) -> list[str]:
    names = []
    for column in columns:
        if column.is_feature:
            names += vector_names(column.name, column.length) if column.length else [column.name]
    return names


def with_vectors(columns: dict[int, Column], vectors: dict[str, range]) -> tuple[Column, ...]:
    """In the order of their places, with one column for all of a vector's entries."""
    joined = dict(sorted(columns.items()))
    for name, places in vectors.items():
        joined[places[0]] = columns[places[0]]._replace(
            name=name, length=len(places), notation=None
        )
        for place in places[1:]:
            del joined[place]
    return tuple(joined.values())


class Setting(NamedTuple):
    """What is known of a column apart from its cells."""

    name: str
    is_first: bool
    is_declared: bool  # a column of categories, by the type in which it was stored
    low: float  # of the cells that were stored as numbers; NaN if there are none
    high: float
    are_many_large: bool  # of the table's columns, as a spectrum's are: one is no date by its size
    tells_labels: Callable[[ndarray], bool]


def judge(cells: Cells, setting: Setting) -> Column:
    """Of cells without gaps' words. A column of numbers may have words, which are then faults."""
    meaning = Meaning(setting.name)
    if cells.texts is None:
        reason = _against_numbers(cells.numbers, meaning, setting)
    elif _has_dates(cells, meaning):
        reason = DATES
    elif (values := _as_numbers(cells)) is not None:
        has_units = any(
            getattr(read_number(text), "unit", "") for text in cells.texts.distinct[:_SAMPLE]
        )
        setting = setting._replace(low=np.nanmin(values), high=np.nanmax(values))
        reason = "" if has_units else _against_numbers(values, meaning, setting)
    else:
        reason = _against_categories(cells, meaning, setting)
        return Column(setting.name, "unused" if reason else "category", reason)
    if reason:
        return Column(setting.name, "unused", reason)
    return Column(setting.name, "category" if setting.is_declared else "number")


def _against_numbers(column: ndarray, meaning: Meaning, setting: Setting) -> str:
    if math.isnan(setting.low):
        return EMPTY
    may_count = ids.may_count(column, setting.high - setting.low, meaning)
    may_be_dates = dates.may_be_dates(setting.low, meaning) and not meaning.is_id
    if not may_count and not may_be_dates:
        return ""
    values = column[~np.isnan(column)].astype(np.float64)
    if not len(values):
        return EMPTY
    if may_be_dates and _are_dates(column, values, meaning, setting):
        return DATES
    if not may_count or (values != values.round()).any():
        return ""
    return ids.judge_numbers(
        column, meaning, setting.is_first, lambda: setting.tells_labels(column)
    )


def _are_dates(column: ndarray, values: ndarray, meaning: Meaning, setting: Setting) -> bool:
    """`values` are the column's, without its gaps."""
    if meaning.is_date:
        return True
    if setting.are_many_large:
        return False
    if dates.are_written_dates(values, meaning):
        return True
    if not dates.are_moments(values) or len(values) < ids.FEWEST_ROWS:
        return False
    steps = np.diff(values)
    is_ordered = (steps >= 0).all() or (steps <= 0).all()
    if not (is_ordered or meaning.is_time) and setting.tells_labels(column):
        raise ids.in_doubt(values, "hold dates")
    return True


def _against_categories(cells: Cells, meaning: Meaning, setting: Setting) -> str:
    texts = cast(Texts, cells.texts)
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    counts = np.concatenate([texts.counts, np.unique(numbers, return_counts=True)[1]])
    n_cells = counts.sum()
    if ids.are_named_ids(meaning, len(counts), n_cells) or ids.are_unnamed_ids(texts, meaning):
        return ids.IDS
    is_mostly_unique = n_cells >= ids.FEWEST_ROWS and 2 * np.sum(counts == 1) > n_cells
    some = texts.distinct[_spaced(texts)]
    if is_mostly_unique and counts.max() == 1 and not any(" " in text for text in some):
        return ids.IDS
    are_sentences = len(some) > _MOST_CODES and np.mean(list(map(len, some))) > _SENTENCE
    if is_mostly_unique or (are_sentences and not setting.is_declared):
        return FREE_TEXT
    return ""


def _spaced(texts: Texts) -> slice:
    return slice(None, None, 1 + len(texts.distinct) // _SAMPLE)


def _has_dates(cells: Cells, meaning: Meaning) -> bool:
    """In most cells or, since many rows may say "never", in most of the different ones."""
    texts = cast(Texts, cells.texts)
    some = texts.distinct[_spaced(texts)]
    are_dates = np.array(list(map(dates.is_date, some)))
    if meaning.is_date:
        are_dates |= [sum(map(str.isdigit, t)) > 1 and read_number(t) is None for t in some]
    if are_dates.sum() > _MOST_CODES and 2 * are_dates.sum() > len(some):
        return True
    counts = texts.counts
    share = np.average(are_dates, weights=counts[_spaced(texts)])
    return 2 * share * counts.sum() > counts.sum() + np.sum(~np.isnan(cells.numbers))


def _as_numbers(cells: Cells) -> ndarray | None:
    """Rough values, if the column is one of numbers, perhaps with some words by mistake."""
    texts = cast(Texts, cells.texts)
    stored = cells.numbers[~np.isnan(cells.numbers)]
    if len(texts.distinct) > _SAMPLE and len(texts.distinct) > len(stored):
        some = texts.distinct[_spaced(texts)]
        if 2 * sum(read_number(text) is None for text in some) > len(some):
            return None
    numbers = list(map(read_number, texts.distinct))
    if not _are_quantities(texts.distinct, numbers, stored):
        numbers = [None if number and number.unit else number for number in numbers]
    values = np.array([np.nan if number is None else number.value for number in numbers])
    is_word = np.isnan(values)
    if _are_long_codes(texts, values):
        return None
    n_distinct = len(np.unique(np.concatenate([stored, values[~is_word]])))
    words = [text for text, wanted in zip(texts.distinct, is_word) if wanted]
    n_words = texts.counts[is_word].sum()
    n_numbers = len(stored) + texts.counts[~is_word].sum()
    are_slips = n_words <= min(n_numbers, max(_FEW_STRAYS, _STRAY_SHARE * (n_numbers + n_words)))
    are_placeholders = n_distinct > 2 and all(map(_PLACEHOLDER.fullmatch, words))
    are_outnumbered = n_distinct > max(_MOST_CODES, _NUMBERS_PER_PLACEHOLDER * len(words))
    if not (are_slips or are_placeholders or are_outnumbered):
        return None
    return np.where(texts.codes < 0, cells.numbers, texts.spread(values, np.nan))


def _are_quantities(texts: list[str], numbers: list[Spelled | None], stored: ndarray) -> bool:
    """Whether the cells like `12 kg` are numbers, and not names as `3rd` and `5more` are."""
    dressed = {text: number for text, number in zip(texts, numbers) if number and number.unit}
    units = {number.unit for number in dressed.values()}
    if all(unit == PER_CENT or is_currency(unit) for unit in units):
        return True
    if len(units) > _MOST_UNITS and len(dressed) < _NUMBERS_PER_PLACEHOLDER * len(units):
        return False
    if len(units) > 1:
        return len(dressed) > _MOST_CODES and not all(map(_CODE.fullmatch, dressed))
    if len(dressed) > _MOST_CODES:
        return True
    bare = {number.value for number in numbers if number and not number.unit}.union(stored.tolist())
    return len(dressed) > len(bare - {0}) and not all(map(_JOINED.fullmatch, dressed))


def _are_long_codes(texts: Texts, values: ndarray) -> bool:
    """Whole numbers that differ only in digits that float64 lacks."""
    long = np.flatnonzero(abs(values) >= EXACT_INTEGERS)
    digits = {texts.distinct[place].lstrip("0"): values[place] for place in long}
    codes = [value for text, value in digits.items() if text.lstrip("-").isdecimal()]
    return len(set(codes)) < len(codes)
