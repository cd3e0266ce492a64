"""Splits a text table into rows, and finds its delimiter and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_SAMPLE = 100  # rows that decide the layout


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet counts
    text: str
    quoted: list[str] | None  # its cells, if it has quotes; other rows are split only on demand

    def cells(self, delimiter: str) -> list[str]:
        return [cell.strip() for cell in self.quoted or self.text.split(delimiter)]


@dataclass(frozen=True)
class Layout:
    path: Path
    delimiter: str
    header: int  # its row number
    names: list[str]
    sample: list[list[str]]  # the cells of the first rows below the header

    def body(self) -> Iterator[Row]:
        """The rows below the header. pandas would pad a short row and may cut a long one."""
        width = len(self.names)
        for row in _rows(self.path, self.delimiter):
            if row.number <= self.header:
                continue
            count = len(row.quoted) if row.quoted else row.text.count(self.delimiter) + 1
            if count < width or (count > width and any(row.cells(self.delimiter)[width:])):
                raise ValueError(
                    f"{self.path}: row {row.number} has {count} cells, but the header in row "
                    f"{self.header} names {width} columns. Remove notes, fill gaps, and quote "
                    f"cells that contain {self.delimiter!r}."
                )
            yield row


def find_layout(path: Path) -> Layout:
    delimiter = max("\t;,|", key=lambda delimiter: _agreement(path, delimiter))
    if not _agreement(path, delimiter):
        delimiter = ","
    rows = list(islice(_rows(path, delimiter), _SAMPLE))
    if len(rows) < 2:
        raise ValueError(f"{path} has no data: it needs a header and at least one row below it.")
    cells = [row.cells(delimiter) for row in rows]
    filled = [{at for at, cell in enumerate(row) if cell} for row in cells]
    counts = Counter(chain(*filled[len(rows) // 2 :]))
    used = {at for at, count in counts.items() if 2 * count > len(rows) - len(rows) // 2}
    # A title leaves columns blank. A header may leave the first blank, over an index.
    start = next((i for i, row in enumerate(filled[:-1]) if used - {0} <= row), 0)
    names = cells[start][: max(filled[start]) + 1]
    return Layout(path, delimiter, rows[start].number, names, cells[start + 1 :])


def _agreement(path: Path, delimiter: str) -> int:
    """How many of the first rows this delimiter splits into one same number of cells."""
    widths = (len(row.cells(delimiter)) for row in islice(_rows(path, delimiter, False), _SAMPLE))
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _rows(path: Path, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not blank."""
    blank = re.compile(rf'[\s"{re.escape(delimiter)}]*')
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line:  # UTF-16 without its mark, or not text at all
                    raise UnicodeError
                if blank.fullmatch(line):
                    continue
                text, cells = line.rstrip("\n"), None
                if '"' in line:  # a quoted cell may take further lines
                    lines = chain([line], file)
                    cells = next(
                        csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
                    )
                yield Row(number, text, cells)
    except UnicodeError:
        raise ValueError(
            f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"{path}: row {number} has a stray or unclosed quote ({error})."
            ) from None
