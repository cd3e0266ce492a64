"""Knows dates and times, as text and as numbers. They tell when a row was made, and not what of."""

import re
from collections.abc import Callable
from typing import cast

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import Cells, Texts
from fastcls._schema.roles.ids import in_doubt
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.spelling import read_number

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WORD = r"[^\W\d_]{3,10}\.?"  # a month or a weekday, in any language
_YEAR = r"(?:1[89]|2[01])\d\d"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|er)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]\.?m\.?)?"
_FORMS = (
    rf"{_YEAR}(?P<a>[-./_ ])\s?\d\d?(?P=a)\s?\d\d?\.?",  # 2024-01-31
    rf"\d\d?(?P<b>[-./ ])\s?\d\d?(?P=b)\s?{_YEAR}\.?",  # 31.01.2024
    r"\d\d?/\d\d?/\d\d",  # 1/31/24
    rf"{_YEAR}[-/m](?:0?[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}",  # 2024-01
    rf"(?:0[1-9]|1[0-2])\.{_YEAR}",  # 01.2024
    rf"{_YEAR}[-/ ]?(?:q[1-4]|w\d\d?(?:-\d)?)|q[1-4][-/ ']?(?:{_YEAR}|\d\d)",  # 2024Q1
    rf"{_DAY}[-./ ]*(?:de |of )?{_WORD}[-./, ]*(?:de )?{_YEAR}",  # 31. Januar 2024
    rf"{_WORD} {_DAY},? (?:{_CLOCK} ?(?:[a-z]{{3,4}} )?)?{_YEAR}",  # January 31, 2024
    rf"{_YEAR}[-./ ]{_WORD}[-./ ]{_DAY}|[0-3]?\d-[^\W\d_]{{3}}-\d\d",  # 31-Okt-24
    rf"{_DAY}[-./ ]*{_MONTH}\.?(?:[-./, ']*\d\d)?",  # 31 Jan
    rf"{_MONTH}[-./, ']*(?:{_YEAR}|{_DAY}|\d\d)(?:[-./, ']+(?:{_YEAR}|\d\d))?",  # Jan-24
    rf"{_YEAR}[-./ ]{_MONTH}",
    rf"{_YEAR}\s?[年년]\s?\d\d?\s?[月월](?:\s?\d\d?\s?[日일])?",
    rf"{_YEAR}[01]\d[0-3]\d(?=[t_ -]\d)",  # 20240131T0930
    r"\d\d?(?P<c>[-.])\d\d?(?P=c)\d\d(?=\s\d\d?:)",  # 31.01.24 09:30
)
_TIME_OF_DAY = r"(?:(?:[t:_-]|,?\s+(?:at )?)\d.*|\s?(?:z|utc|[-+]\d\d:?\d\d))?"
_DATE = re.compile(rf"(?:{_WORD},?\s+)?(?:{'|'.join(_FORMS)}){_TIME_OF_DAY}", re.IGNORECASE)
# As 31.01.24, 01/24 and 09:30 are written. So are some versions, mixtures and ratios.
_SHORT = re.compile(
    r"[0-3]?\d([-.])[01]?\d\1\d\d|[01]?\d([-.])[0-3]?\d\2\d\d|\d\d-[01]\d-[0-3]\d"
    rf"|(?:0[1-9]|1[0-2])[-/]\d\d|\d\d[-/](?:0[1-9]|1[0-2])|{_CLOCK}",
    re.IGNORECASE,
)
_LONGEST_DATE = 64  # characters
_MANY = 10  # different values, which are not all of a short form or of a date's size by chance
_NEARLY_ALL = 0.9

_WRITTEN_YEARS = 1900, 2100
_UNIX_SECONDS = 6e8, 2.2e9  # from 1989 to 2039
_TICKS = 1, 1e3, 1e6, 1e9  # in a second
_CLOCKS = 1, 1e2, 1e4, 1e6  # the digits after the day: none, the hour, the minute, the second
_SERIAL_DAYS = 32_874, 51_136  # from 1990 to 2039, as a spreadsheet counts
_LONGEST_SPAN = 3660  # days. Wages of that size are spread wider
_LEAST = 10_000  # as a spreadsheet counts 1927, and as 1 January 2001 is written 010101
_FEWEST = 5  # different numbers. Fewer may all be dates by chance
_FEWEST_MONTHS = 3  # before the point, in 01.2024. A rate of exchange may stay near 1.2024

# Many a quantity is of these sizes too, so they are only ever asked about. Each ends in 2039.
_OTHER_DAYS = (
    (7_305, 29_220),  # from 1990, since 1970 as R counts, or since 1960 as SAS and Stata do
    (47_892, 66_154),  # modified Julian days
    (2_447_892, 2_466_155),  # Julian days
    (726_468, 744_730),  # Python's ordinals
)
_RECENT_YEARS = 1950, 2040
LARGE = _RECENT_YEARS[0]  # from which a number may be a date by its size alone
_PARTS_OF_A_YEAR = (10, 4), (100, 53), (1000, 366)  # 20241, 202452, 2024366: scale and last part


def is_date(text: str) -> bool:
    return _is_beyond_doubt(text) or bool(_SHORT.fullmatch(text))


def _is_beyond_doubt(text: str) -> bool:
    return len(text) <= _LONGEST_DATE and bool(_DATE.fullmatch(text))


def are_in_text(cells: Cells, meaning: Meaning) -> bool:
    """In most cells or, since many rows may say "never", in most of the different ones."""
    texts = cast(Texts, cells.texts)
    some = texts.distinct[texts.sample]
    are_dates = np.array(list(map(_is_beyond_doubt, some)))
    are_short = np.array([bool(_SHORT.fullmatch(text)) for text in some])
    is_named = meaning.is_date or meaning.is_time or meaning.may_be_date
    if is_named or (len(some) >= _MANY and np.mean(are_dates | are_short) >= _NEARLY_ALL):
        are_dates |= are_short
    if meaning.is_date:
        are_dates |= [sum(map(str.isdigit, t)) > 1 and read_number(t) is None for t in some]
    if are_dates.sum() > _MANY and 2 * are_dates.sum() > len(some):
        return True
    return cells.is_majority(np.average(are_dates, weights=texts.counts[texts.sample]))


def may_be_numbers(low: float, high: float, meaning: Meaning) -> bool:
    """A quick look at a column's name and its range."""
    if meaning.is_date:
        return True
    if meaning.is_id or meaning.is_kind or (meaning.is_measure and not meaning.is_time):
        return False
    return low >= LARGE or (_is_month_and_year(low) and _is_month_and_year(high))


def are_in_numbers(
    numbers: ndarray, meaning: Meaning, are_many_large: bool, tells_labels: Callable[[], bool]
) -> bool:
    """It asks where a mistake would matter."""
    distinct = np.unique(numbers)
    if meaning.is_date:
        return bool(distinct[0] >= _LEAST) or len(distinct) >= _MANY
    if _are_months_and_years(distinct):
        return True
    is_named = meaning.is_time or meaning.may_be_date
    if are_many_large and not is_named:
        return False
    if _are_written(distinct, meaning):
        return True
    counts_days = _within(distinct, *_SERIAL_DAYS)
    counts_ticks = any(_within(distinct / ticks, *_UNIX_SECONDS) for ticks in _TICKS)
    if is_named and (counts_days or counts_ticks):
        return True
    if len(distinct) < _MANY:
        return False
    is_usual = counts_ticks or (counts_days and np.ptp(distinct) <= _LONGEST_SPAN)
    steps = np.diff(numbers)
    is_ordered = bool((steps >= 0).all() or (steps <= 0).all())
    if is_usual and is_ordered:
        return True
    if (is_usual or _may_be_in_a_rare_form(distinct, is_ordered)) and tells_labels():
        raise in_doubt(numbers, "hold dates")
    return is_usual and _are_whole(distinct)


def _is_month_and_year(number: float) -> bool:
    """As 01.2024 is read."""
    first, last = _WRITTEN_YEARS
    return 1 <= number < 13 and first <= number % 1 * 10**4 <= last


def _are_months_and_years(distinct: ndarray) -> bool:
    if len(distinct) < _FEWEST or not all(map(_is_month_and_year, distinct)):
        return False
    return len(np.unique(distinct // 1)) >= _FEWEST_MONTHS


def _may_be_in_a_rare_form(distinct: ndarray, is_ordered: bool) -> bool:
    counts_days = any(_within(distinct, *days) for days in (*_OTHER_DAYS, _SERIAL_DAYS))
    if counts_days and (is_ordered or np.ptp(distinct) <= _LONGEST_SPAN):
        return True
    if not _are_whole(distinct):
        return _within(distinct, *_RECENT_YEARS)  # 2024.08
    for scale, last in _PARTS_OF_A_YEAR:
        if _within(distinct // scale, *_RECENT_YEARS) and _within(distinct % scale, 0, last):
            return True
    first, second, third = distinct // 10**4, distinct // 100 % 100, distinct % 100
    orders = (first, second, third), (third, second, first), (third, first, second)  # 240131
    return any(_are_days(10**4 * (2000 + year) + 100 * month + day) for year, month, day in orders)


def _are_written(distinct: ndarray, meaning: Meaning) -> bool:
    """As 20240131, 31012024 or 202401."""
    if (len(distinct) < _FEWEST and not meaning.is_time) or not _are_whole(distinct):
        return False
    if any(_are_days(distinct // clock) for clock in _CLOCKS) or _are_days(100 * distinct + 1):
        return True
    first, second, year = distinct // 10**6, distinct // 10**4 % 100, distinct % 10**4
    orders = (first, second), (second, first)
    return any(_are_days(10**4 * year + 100 * month + day) for month, day in orders)


def _are_days(numbers: ndarray) -> bool:
    """Written as 20240131."""
    year, month, day = numbers // 10**4, numbers // 100 % 100, numbers % 100
    return _within(year, *_WRITTEN_YEARS) and _within(month, 1, 12) and _within(day, 1, 31)


def _are_whole(numbers: ndarray) -> bool:
    return bool((numbers == numbers.round()).all())


def _within(numbers: ndarray, low: float, high: float) -> bool:
    return bool(low <= numbers.min() and numbers.max() <= high)
