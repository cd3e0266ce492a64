"""Puts a column of times in order: numbers, or dates as people write them."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
from numpy import ndarray

from fastcls._schema import notation
from fastcls._schema.cells import CellError, Cells, Texts
from fastcls._schema.spelling import read_number
from fastcls._schema.table import quoted

_YEAR = r"(?:1[5-9]|2[01])\d\d"
# Dates whose first part may be the day: 31.1.24 anywhere in a cell, 31012024 and 310124.
_PARTED = re.compile(
    rf"(?P<before>.*?)(?<![\d:./-])(?P<first>\d\d?)(?P<mark>[-./ ]) ?(?P<second>\d\d?)(?P=mark) ?"
    rf"(?P<last>{_YEAR}|\d\d)(?![\d:])[-_., T]*(?P<after>.*)"
)
_PACKED = re.compile(
    rf"(?P<first>\d\d?)(?P<second>\d\d)(?P<last>{_YEAR})(?P<after>(?:\d\d){{2,3}})?"
)
_SHORT_PACKED = re.compile(r"(?P<first>\d\d?)(?P<second>\d\d)(?P<last>\d\d)")
_MONTH_AND_YEAR = re.compile(r"(0?[1-9]|1[0-2])\.?((?:19|20)\d\d)")  # 01.2024
_QUARTER = re.compile(rf"({_YEAR})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?({_YEAR})", re.IGNORECASE)
_HAS_A_YEAR = re.compile(rf".*{_YEAR}|\d\d?[- ][^\W\d]+[- ]\d\d\b")  # or pandas would make one up
_FIRST_SHORT_YEAR = 69  # from which two digits are of the 1900s, as POSIX has it
_MONTHS = 12
_DAYS = 31
_MOST_SHORT_YEARS = 20  # different values of a part. More that could all be days are days
_MANY = 10  # different numbers, which do not all look like dates by chance
_ADVICE = "Write each time as a number, or as 2024-01-31 09:30"


def in_order(texts: Texts, marks: notation.Marks) -> Texts:
    """With one code for each moment, and the lowest for the earliest."""
    if (texts.codes < 0).any():
        what = "has no time, so it is neither early nor late. Fill it in, or remove the row"
        raise CellError(int(texts.codes.argmin()), what)
    used, codes = np.unique(texts.codes, return_inverse=True)
    texts = Texts(codes, [texts.distinct[place] for place in used])
    ranks, *others = (np.unique(each, return_inverse=True)[1] for each in _readings(texts, marks))
    for other in others:
        if (other != ranks).any():
            row = texts.first_row(np.flatnonzero(other != ranks).tolist())
            what = f"has {quoted(texts.text_at(row))}, and no cell shows which part is the day"
            raise CellError(row, f"{what}. {_ADVICE}")
    _, firsts = np.unique(ranks, return_index=True)
    return Texts(ranks[codes], [texts.distinct[place] for place in firsts])


def _readings(texts: Texts, marks: notation.Marks) -> list[ndarray]:
    """The value of each different text, in each way that fits all of them."""
    cells = texts.distinct
    if all(map(_MONTH_AND_YEAR.fullmatch, cells)):
        return [_moments(texts, [_MONTH_AND_YEAR.sub(r"\2-\1-1", cell) for cell in cells])]
    if all(map(_QUARTER.fullmatch, cells)):
        return [np.array([_QUARTER.sub(r"\1\4\2\3", cell) for cell in cells])]
    if all(map(_PACKED.fullmatch, cells)) and (ways := list(_year_first(cells, _PACKED))):
        return [_moments(texts, each) for each in ways]
    some = cells[texts.sample]
    if 2 * sum(map(bool, map(read_number, some))) > len(some):
        return _as_numbers(texts, marks)
    ways = list(_year_first(cells, _PARTED))
    if not ways:
        raise CellError(None, f"has dates whose day and month fit no one order. {_ADVICE}")
    return [_moments(texts, each) for each in ways]


def _as_numbers(texts: Texts, marks: notation.Marks) -> list[ndarray]:
    """And as dates too, if many of them all look like 310124."""
    values, _ = notation.learn(Cells(np.full(len(texts.codes), np.nan), texts), marks, _ADVICE)
    readings = [values[np.unique(texts.codes, return_index=True)[1]]]
    if len(texts.distinct) >= _MANY and all(map(_SHORT_PACKED.fullmatch, texts.distinct)):
        readings += [_moments(texts, each) for each in _year_first(texts.distinct, _SHORT_PACKED)]
    return readings


def _year_first(cells: list[str], form: re.Pattern[str]) -> Iterator[list[str]]:
    """With the dates of this form rewritten, for each order of their parts that fits them all.

    pandas would choose the order cell by cell.
    """
    found = {place: form.fullmatch(cell) for place, cell in enumerate(cells)}
    dates = {place: match.groupdict("") for place, match in found.items() if match}
    if not dates:
        yield cells
        return
    for year, month, day in _orders(list(dates.values())):
        if all(_is_a_day(int(date[month]), int(date[day])) for date in dates.values()):
            rewritten = list(cells)
            for place, date in dates.items():
                rest = f"{date.get('before', '')} {date.get('after', '')}".strip()
                rewritten[place] = f"{_in_full(date[year])}-{date[month]}-{date[day]} {rest}"
            yield rewritten


def _orders(dates: list[dict[str, str]]) -> Iterator[tuple[str, str, str]]:
    """The parts that may be the year, the month and the day."""
    yield "last", "second", "first"
    if any(date.get("mark") != "." for date in dates):  # with points, the month is never first
        yield "last", "first", "second"
    are_all_short = all(len(date["first"]) == len(date["last"]) == 2 for date in dates)
    is_day_first = _are_days(dates, "first") and not _are_days(dates, "last")
    if are_all_short and not is_day_first:
        yield "first", "second", "last"


def _are_days(dates: list[dict[str, str]], part: str) -> bool:
    values = {int(date[part]) for date in dates}
    return len(values) > _MOST_SHORT_YEARS and max(values) <= _DAYS


def _is_a_day(month: int, day: int) -> bool:
    return 1 <= month <= _MONTHS and 1 <= day <= _DAYS


def _in_full(year: str) -> str:
    if len(year) > 2:
        return year
    return f"19{year}" if int(year) >= _FIRST_SHORT_YEAR else f"20{year}"


def _moments(texts: Texts, spellings: list[str]) -> ndarray:
    """In UTC. `spellings` has one for each different text."""
    import pandas

    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(timezone|tzname)")  # an unknown one would be dropped
        try:
            moments = pandas.to_datetime(spellings, format="mixed", utc=True, errors="coerce")
        except Warning:
            raise CellError(None, "has time zones by name. Write offsets, as in +01:00") from None
    is_read = moments.notna() & np.array([bool(_HAS_A_YEAR.match(each)) for each in spellings])
    if not is_read.all():
        row = texts.first_row(np.flatnonzero(~is_read).tolist())
        raise CellError(row, f"has {quoted(texts.text_at(row))}, which is no full date. {_ADVICE}")
    return moments.tz_localize(None).to_numpy()
