"""How a column writes its numbers. Training rows show it, and it decides how later ones are read.

Most cells read one way only. `1.250` and `1,250` read two ways, which differ a thousandfold.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import CellError, Cells, Texts
from fastcls._schema.spelling import OTHER_MARK, PER_CENT, Spelled, is_currency, read_number
from fastcls._schema.table import quoted

THOUSAND = 1000
HUNDRED = 100  # from which a whole number lies nearer to 1.250 as thousands than as a fraction
_SLACK = 10  # the factor by which a new value may well lie outside the training rows' range
_SEARCHED_ROWS = 1000  # that are searched for a fraction
_TRAILING_ZERO = re.compile(r"[.,]\d\d0")
_OTHER_ROLES = "give the column to --categorical or --drop (categorical= or drop= in Python)"
_ADVICE = f"Correct the cell, name it as a gap with --missing, or {_OTHER_ROLES}"
NEW_ROWS_ADVICE = "Correct the cell, or name it as a gap with --missing (missing= in Python)"


class Notation(NamedTuple):
    """The names of the fields are part of the file format."""

    decimal: str  # the marks that the training rows had, or ""
    thousands: str
    unit: str
    least: float  # of their magnitudes
    greatest: float

    def fits(self, values: Any) -> Any:
        return (abs(values) >= self.least / _SLACK) & (abs(values) <= self.greatest * _SLACK)

    def are_decimals(self, values: Any, mark: str) -> Any:
        """Whether two-way cells with this mark, which as decimals have these values, are such."""
        fits = self.fits(values)
        would_fit = self.fits(THOUSAND * values)
        if mark == self.decimal:
            return fits | ~would_fit
        return fits & ~would_fit & (mark != self.thousands)

    def are_thousands(self, values: Any, mark: str) -> Any:
        only_they_fit = self.fits(THOUSAND * values) & ~self.fits(values)
        return (mark == self.thousands) | (only_they_fit & (mark != self.decimal))


class Marks(NamedTuple):
    """What is known of a table's decimal mark, apart from a column's own cells."""

    given: str | None  # by the user
    shown: set[str]  # by the other columns
    delimiter: str

    @property
    def usual(self) -> str:
        return usual_mark(self.delimiter)


def usual_mark(delimiter: str) -> str:
    return "," if delimiter == ";" else "."


def shown_marks(numbers: Iterable[Spelled | None]) -> set[str]:
    return {number.mark for number in numbers if number} - {""}


def learn(cells: Cells, marks: Marks, advice: str = _ADVICE) -> tuple[ndarray, Notation]:
    """The values of a column of training rows that has some text, and its notation."""
    texts = cast(Texts, cells.texts)
    numbers = _numbers_of(texts, advice)
    unit = _one_unit(cells, numbers)
    decimal = {number.decimal for number in numbers} - {""}
    thousands = {number.thousands for number in numbers} - {""}
    mark = _one_mark(texts, numbers)
    values = [number.value for number in numbers]
    if doubtful := [place for place, number in enumerate(numbers) if number.doubtful]:
        mark = marks.given or mark or _likely_mark(texts, numbers, doubtful, marks)
        for place in doubtful:
            if numbers[place].doubtful == mark:
                decimal.add(mark)
            else:
                thousands.add(OTHER_MARK[mark])
                values[place] = numbers[place].in_thousands
    column = _merged(cells, values)
    plain = of_numbers(column, np.nanmin(column), np.nanmax(column), mark or marks.usual)
    marks_seen = min(decimal, default=plain.decimal), min(thousands & {".", ","}, default="")
    return column, Notation(*marks_seen, unit, plain.least, plain.greatest)


def of_numbers(column: ndarray, low: float, high: float, mark: str) -> Notation:
    """Of a column that was stored as numbers, or that a parser has read with this mark."""
    sample = column[:: 1 + len(column) // _SEARCHED_ROWS]
    has_fractions = sample.dtype.kind == "f" and (np.floor(sample) < sample).any()
    least = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    return Notation(mark if has_fractions else "", "", "", float(least), float(max(-low, high)))


def read(cells: Cells, notation: Notation, given_mark: str | None) -> ndarray:
    """The values of a column of new rows."""
    if cells.texts is None:
        _check_without_unit(cells.numbers, notation)
        return cells.numbers
    texts = cells.texts
    numbers = _numbers_of(texts, NEW_ROWS_ADVICE)
    strange = [place for place, each in enumerate(numbers) if each.unit not in ("", notation.unit)]
    if strange:
        had = f"the unit {notation.unit!r}" if notation.unit else "no unit"
        raise _fault(texts, strange, f"but the training rows had {had}. Write it as they did")
    values = np.array([number.value for number in numbers])
    for mark in OTHER_MARK:
        doubtful = np.flatnonzero([number.doubtful == mark for number in numbers])
        if given_mark:
            grouped = doubtful if mark != given_mark else doubtful[:0]
        else:
            grouped = _grouped(texts, doubtful, values[doubtful], mark, notation, numbers)
        values[grouped] = [numbers[place].in_thousands for place in grouped]
    column = _merged(cells, values)
    has_unit = texts.spread([bool(number.unit) for number in numbers], False)
    _check_without_unit(np.where(has_unit, np.nan, column), notation)
    return column


def _grouped(
    texts: Texts,
    doubtful: ndarray,
    values: ndarray,
    mark: str,
    notation: Notation,
    numbers: list[Spelled],
) -> ndarray:
    """The two-way cells whose mark parts thousands.

    The column's other cells never overrule the training rows. They speak where those are silent,
    and may show that the answer is not to be trusted.
    """
    are_decimals = notation.are_decimals(values, mark)
    are_thousands = notation.are_thousands(values, mark)
    shown = shown_marks(numbers)
    if shown == {mark} and not are_thousands.any():
        return doubtful[:0]
    if shown == {OTHER_MARK[mark]} and not are_decimals.any():
        return doubtful
    if not shown and are_decimals.all():
        return doubtful[:0]
    if not shown and are_thousands.all():
        return doubtful
    if len(doubtful):
        raise two_ways(texts, doubtful.tolist())
    return doubtful


def _check_without_unit(column: ndarray, notation: Notation) -> None:
    """A number that lacks the training rows' unit is taken to be in it, if it may well be."""
    if not notation.unit or is_currency(notation.unit):
        return
    is_strange = ~notation.fits(column) & (abs(column) > 0)
    if notation.unit == PER_CENT:  # 5 may be 5%, where a spreadsheet would hold 0.05
        is_strange = abs(column) > max(1, notation.greatest)
    if is_strange.any():
        row = int(is_strange.argmax())
        what = f"has {column[row]:g}, but the training rows had the unit {notation.unit!r}"
        raise CellError(row, f"{what}. Write it as they did")


def _numbers_of(texts: Texts, advice: str) -> list[Spelled]:
    numbers = list(map(read_number, texts.distinct))
    if words := [place for place, number in enumerate(numbers) if number is None]:
        raise _fault(texts, words, f"which is not a finite number. {advice}")
    return cast(list[Spelled], numbers)


def _one_unit(cells: Cells, numbers: list[Spelled]) -> str:
    """Zero needs none, and a sum of money may go without its sign."""
    texts = cast(Texts, cells.texts)
    first = next((place for place, number in enumerate(numbers) if number.unit), None)
    if first is None:
        return ""
    unit = numbers[first].unit
    allowed = {unit, ""} if is_currency(unit) else {unit}
    what = f"but another cell has {quoted(texts.distinct[first])}"
    what += f". Write them in one unit, or {_OTHER_ROLES}"
    others = [at for at, each in enumerate(numbers) if each.value and each.unit not in allowed]
    if others:
        raise _fault(texts, others, what)
    is_bare = abs(cells.numbers) > 0
    if is_bare.any() and "" not in allowed:
        row = int(is_bare.argmax())
        raise CellError(row, f"has {cells.numbers[row]:g}, {what}")
    return unit


def _one_mark(texts: Texts, numbers: list[Spelled]) -> str:
    """The decimal mark that the one-way cells show, or ""."""
    shown = shown_marks(numbers)
    if len(shown) < len(OTHER_MARK):
        return min(shown, default="")
    places = {mark: [at for at, each in enumerate(numbers) if each.mark == mark] for mark in ",."}
    rarer, commoner = sorted(places.values(), key=len)
    what = f"but another cell has {quoted(texts.distinct[commoner[0]])}"
    raise _fault(texts, rarer, f"{what}. Write them with one decimal mark, or {_OTHER_ROLES}")


def _likely_mark(texts: Texts, numbers: list[Spelled], doubtful: list[int], marks: Marks) -> str:
    """The decimal mark of a column that has no one-way cell with a mark."""
    found = {numbers[place].doubtful for place in doubtful}
    # Whoever writes 980 without decimals does not write 1.250 with a zero at the end.
    has_whole = any(abs(number.value) >= HUNDRED and not number.doubtful for number in numbers)
    has_zero = any(_TRAILING_ZERO.search(texts.distinct[place]) for place in doubtful)
    is_money = any(is_currency(numbers[place].unit) for place in doubtful)  # which has two decimals
    seem_thousands = (has_whole and has_zero) or (is_money and not marks.shown)
    if len(marks.shown) == 1:
        (mark,) = marks.shown
        if mark in found and not seem_thousands:
            return mark
        if mark not in found and mark != marks.delimiter:  # "1,2" between commas may be a list
            return mark
    elif not marks.shown and found == {OTHER_MARK[marks.usual] if seem_thousands else marks.usual}:
        return marks.usual
    raise two_ways(texts, doubtful)


def _merged(cells: Cells, values: Sequence[float] | ndarray) -> ndarray:
    texts = cast(Texts, cells.texts)
    return np.where(texts.codes < 0, cells.numbers, texts.spread(values, np.nan))


def two_ways(texts: Texts, places: list[int]) -> CellError:
    advice = "Name the decimal mark with --decimal . or --decimal , (decimal= in Python)"
    return _fault(texts, places, f"whose mark may part decimals or thousands. {advice}")


def _fault(texts: Texts, places: list[int], what: str) -> CellError:
    row = texts.first_row(places)
    return CellError(row, f"has {quoted(texts.text_at(row))}, {what}")
