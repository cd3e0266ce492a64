"""Cuts delimited text into rows, and counts their cells.

pandas splits the cells. They are counted here, since it pads a short row and may cut a long one.
"""

import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from fastcls.datasets._checks import check_size
from fastcls.datasets._streams import is_compressed, opened

_LONGEST_LINE = 2**26  # characters, so that a file without line ends is not read whole
_ADVICE = 'Save it as UTF-8 text ("CSV UTF-8" in Excel), or name its encoding: --encoding {}.'


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet counts
    text: str  # without its line end
    n_cells: int


class QuoteError(ValueError):
    """With another delimiter, the quotes may be in order."""


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    with opened(path) as stream:
        try:
            file = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise ValueError(f"Cannot read {path}: {encoding!r} is not a text encoding.") from None
        try:
            with file:
                lines = _checked_lines(path, file)
                yield from _within_limit(path, lines) if is_compressed(path) else lines
        except UnicodeError as error:
            is_wide = getattr(error, "object", b"").startswith((BOM_UTF16_LE, BOM_UTF16_BE))
            advice = _ADVICE.format("utf-16" if is_wide else "cp1252")
            raise ValueError(f"{path} is not {encoding.upper()}. {advice}") from None


def _checked_lines(path: Path, file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        if "\0" in line:
            advice = _ADVICE.format("utf-16")
            raise ValueError(f"{path}: line {number} has a NUL character. {advice}")
        if len(line) == _LONGEST_LINE:
            raise ValueError(
                f"{path}: line {number} reaches the limit of {_LONGEST_LINE:,} characters."
            )
        yield line.removeprefix("\N{BYTE ORDER MARK}").removesuffix("\n")


def _within_limit(path: Path, lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in lines:
        size += len(line) + 1
        check_size(path, size)
        yield line


def split_rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not blank."""
    quotes = _Quotes(delimiter)
    blank = re.compile(rf'[\s"{delimiter}]*+')
    lines = iter(lines)
    for number, text in enumerate(lines, 1):
        if '"' in text:
            try:
                text, n_delimiters = quotes.finish_row(text, lines)
            except QuoteError:
                raise QuoteError(f"{path}: row {number} has a stray or unclosed quote.") from None
        else:
            n_delimiters = text.count(delimiter)
        if text[-1:].isalnum() or not blank.fullmatch(text):  # the first test is far quicker
            yield Row(number, text, n_delimiters + 1)


class _Quotes:
    """A quote counts only at the start of a cell. Within that cell, two stand for one."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        opening = rf'(?<![^{delimiter}]) *+"'
        self.opening = re.compile(opening)
        self.cell = re.compile(rf'{opening}[^"]*+(?:""[^"]*+)*" *+(?![^{delimiter}])')

    def finish_row(self, line: str, lines: Iterator[str]) -> tuple[str, int]:
        """The row, whose quoted cells may take further lines, and the delimiters outside them."""
        parts = [line]
        n_delimiters = 0
        while (count := self._count(line)) is None:
            count = self._count(line + '"')  # which succeeds if the last cell is merely open
            following = next(lines, None)
            if count is None or following is None:
                raise QuoteError
            n_delimiters += count
            parts.append(following)
            line = '"' + following
        return "\n".join(parts), n_delimiters + count

    def _count(self, line: str) -> int | None:
        """None if a quoted cell does not end where a cell must."""
        outside = self.cell.sub("", line)
        if '"' in outside and self.opening.search(outside):
            return None
        return outside.count(self.delimiter)
