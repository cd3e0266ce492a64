"""A column of categories. A number among them has one spelling, however it was typed or stored."""

import re
from collections.abc import Callable, Container, Iterator
from typing import Any, cast
from unicodedata import normalize

import numpy as np

from fastcls._runtime import forks
from fastcls._schema.cells import EXACT_INTEGERS, CellError, Cells, Texts, folded, spell
from fastcls._schema.gaps import Gaps
from fastcls._schema.notation import shown_marks, two_ways
from fastcls._schema.spelling import TRUTH_VALUES, plain_number, read_number

GAP = ""  # the category of a missing cell
_WHOLE = re.compile(r"\+?0*([1-9]\d*)(?:\.0*)?")


def learn(cells: Cells, gaps: Gaps, mark: str) -> Any:
    """A pandas Categorical of text, from training rows. `mark` is their table's for decimals."""
    typed = cells.texts.distinct if cells.texts else []
    words = gaps.among_words(typed)
    has_empty = "" in words or (
        cells.texts and np.isnan(cells.numbers[cells.texts.codes < 0]).any()
    )
    if has_empty and gaps.given is None:  # so gaps are written otherwise
        words.discard("NA")
    cells = gaps.emptied(cells, words)
    numbers = [read_number(text) for text in typed if text not in words]
    if all(numbers) and len(shown := shown_marks(numbers)) == 1:
        (mark,) = shown

    def of_text(text: str) -> str:
        readings = _two_readings(text)
        if readings and mark not in text:
            return readings[1]
        return _one_spelling(text, mark if all(numbers) else ".")  # among words, 1,2 is a list

    return _categorical(cells, of_text, spell)


def read(
    cells: Cells, gaps: Gaps, known: Container[str], are_rounded: bool, mark: str | None
) -> Any:
    """From new rows. Each cell becomes the training rows' category that it can stand for.

    `mark` is that of decimals, if the user has given it.
    """
    typed = cells.texts.distinct if cells.texts else []
    words = {text for text in gaps.among_numbers(typed) if not text or folded(text) not in known}
    if gaps.given is None:
        words -= {text for text in words if text.lower() == "none"}

    def of_text(text: str) -> str:
        readings = _two_readings(text)
        if readings and mark:
            return readings[0] if mark in text else readings[1]
        if readings and text not in known and all(each in known for each in readings):
            raise two_ways(cast(Texts, cells.texts), [typed.index(text)])
        spellings = _spellings(text, are_rounded)
        return next((each for each in spellings if folded(each) in known), _one_spelling(text, "."))

    def of_number(number: float) -> str:
        return str(number) if str(number) in known else spell(number)

    return _categorical(gaps.emptied(cells, words), of_text, of_number, are_rounded)


def keys_of(column: Any) -> list[str]:
    """Of a Categorical's categories, as they are compared, and then that of its code −1."""
    return [*map(folded, column.categories), GAP]


def _two_readings(text: str) -> tuple[str, str] | None:
    """Of a cell such as 1.250: with its mark for decimals, and for thousands."""
    number = read_number(text)
    if number is None or number.unit or not number.doubtful:
        return None
    return spell(number.value), spell(number.in_thousands)


def _one_spelling(text: str, mark: str) -> str:
    if whole := _WHOLE.fullmatch(text):  # with every digit, however many
        return whole[1]
    number = plain_number(text, mark)
    if number is None:
        number = TRUTH_VALUES.get(text.lower())
    if number is None or (abs(number) >= EXACT_INTEGERS and "e" not in text.lower()):
        return normalize("NFC", text)
    return spell(number)


def _spellings(text: str, are_rounded: bool) -> Iterator[str]:
    yield _one_spelling(text, ".")
    yield _one_spelling(text, ",")
    number = read_number(text)
    if number is None or number.unit:
        return
    if number.doubtful:
        yield spell(number.in_thousands)
    if are_rounded or abs(number.value) < EXACT_INTEGERS:
        yield spell(number.value)
        yield str(number.value)


def _categorical(
    cells: Cells,
    of_text: Callable[[str], str],
    of_number: Callable[[float], str],
    are_rounded: bool = False,
) -> Any:
    with forks.importing():
        import pandas

    numbers = cells.numbers.astype(np.float64, copy=False)
    is_long = abs(numbers) >= EXACT_INTEGERS
    if is_long.any() and not are_rounded:
        what = f"has {numbers[is_long][0]:g}, a code that a float cannot hold in full"
        raise CellError(int(is_long.argmax()), f"{what}. Store the column as text or as integers")
    codes, distinct = pandas.factorize(numbers)
    names = [of_number(number) for number in distinct.tolist()]
    if cells.texts is not None:
        codes = np.where(cells.texts.codes < 0, codes, cells.texts.codes + len(names))
        names += map(of_text, cells.texts.distinct)
    merged = pandas.Categorical(np.array(names, object))
    return pandas.Categorical.from_codes(np.append(merged.codes, -1)[codes], merged.categories)
