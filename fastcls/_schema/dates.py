"""Knows dates and times, as text and as numbers. They tell when a row was made, and not what of."""

import re

import numpy as np
from numpy import ndarray

from fastcls._schema.meanings import Meaning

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
    r"\d\d?(?P<c>[-./])\d\d?(?P=c)\d\d",  # 1/31/24
    rf"{_YEAR}[-/m](?:0?[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}",  # 2024-01
    rf"{_YEAR}[-/ ]?(?:q[1-4]|w\d\d?(?:-\d)?)|q[1-4][-/ ']?(?:{_YEAR}|\d\d)",  # 2024Q1
    rf"{_DAY}[-./ ]*(?:de |of )?{_WORD}[-./, ]*(?:de )?{_YEAR}",  # 31. Januar 2024
    rf"{_WORD} {_DAY},? (?:{_CLOCK} ?(?:[a-z]{{3,4}} )?)?{_YEAR}",  # January 31, 2024
    rf"{_YEAR}[-./ ]{_WORD}[-./ ]{_DAY}|[0-3]?\d-[^\W\d_]{{3}}-\d\d",  # 31-Okt-24
    rf"{_DAY}[-./ ]*{_MONTH}\.?(?:[-./, ']*\d\d)?",  # 31 Jan
    rf"{_MONTH}[-./, ']*(?:{_YEAR}|{_DAY}|\d\d)(?:[-./, ']+(?:{_YEAR}|\d\d))?",  # Jan-24
    rf"{_YEAR}[-./ ]{_MONTH}",
    rf"{_YEAR}\s?[年년]\s?\d\d?\s?[月월](?:\s?\d\d?\s?[日일])?",
    rf"{_YEAR}[01]\d[0-3]\d(?=[t_ -]\d)",  # 20240131T0930
    _CLOCK,
)
_TIME_OF_DAY = r"(?:(?:[t:_-]|,?\s+(?:at )?)\d.*|\s?(?:z|utc|[-+]\d\d:?\d\d))?"
_DATE = re.compile(rf"(?:{_WORD},?\s+)?(?:{'|'.join(_FORMS)}){_TIME_OF_DAY}", re.IGNORECASE)
_LONGEST = 64  # characters

_YEARS = 1900, 2100
_UNIX_SECONDS = 6e8, 2.2e9  # from 1989 to 2039
_TICKS = 1, 1e3, 1e6, 1e9  # in a second
_CLOCKS = 1, 1e2, 1e4, 1e6  # the digits after the day: none, the hour, the minute, the second
_SERIAL_DAYS = 32_874, 51_136  # from 1990 to 2039, as a spreadsheet counts
LEAST = 10_000  # as it counts 1927, and as 1 January 2001 is written 010101
_FEWEST = 5  # different numbers. Fewer may all be dates by chance


def is_date(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_DATE.fullmatch(text))


def may_be_dates(low: float, meaning: Meaning) -> bool:
    return low >= LEAST and (meaning.is_time or not meaning.is_measure)


def are_moments(numbers: ndarray) -> bool:
    """Whether they could count days or seconds. So could any quantity of that size."""
    if _within(numbers, *_SERIAL_DAYS):
        return True
    return any(_within(numbers / ticks, *_UNIX_SECONDS) for ticks in _TICKS)


def are_written_dates(numbers: ndarray, meaning: Meaning) -> bool:
    """As 20240131, 31012024 or 202401."""
    distinct = np.unique(numbers)
    if (len(distinct) < _FEWEST and not meaning.is_time) or (distinct != distinct.round()).any():
        return False
    if any(_are_days(distinct // clock) for clock in _CLOCKS) or _are_days(100 * distinct + 1):
        return True
    first, second, year = distinct // 10**6, distinct // 10**4 % 100, distinct % 10**4
    orders = (first, second), (second, first)
    return any(_are_days(10**4 * year + 100 * month + day) for month, day in orders)


def _are_days(numbers: ndarray) -> bool:
    """Written as 20240131."""
    year, month, day = numbers // 10**4, numbers // 100 % 100, numbers % 100
    return _within(year, *_YEARS) and _within(month, 1, 12) and _within(day, 1, 31)


def _within(numbers: ndarray, low: float, high: float) -> bool:
    return bool(low <= numbers.min() and numbers.max() <= high)
