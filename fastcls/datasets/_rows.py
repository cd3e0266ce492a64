"""Splits a text table into rows of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
GAP = "\0"  # no cell can contain it


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet counts
    text: str  # the cells, unquoted and joined by GAP: most passes need not split a wide row

    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.text.split(GAP)]

    def cell(self, at: int) -> str:
        return self.text.split(GAP, at + 1)[at].strip()


def read_rows(path: Path, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """The rows that are not blank. Unless `strict`, bad quoting is no error."""
    blank = re.compile(rf"[\s{GAP}]*")
    lines = _lines(path)
    for number, line in enumerate(lines, 1):
        if '"' not in line:
            text = line.rstrip("\n").replace(delimiter, GAP)
        else:
            rest = chain([line], lines)  # a quoted cell may take further lines
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=strict)
            try:
                text = GAP.join(next(reader))
            except csv.Error as error:
                if not strict:
                    return
                raise ValueError(
                    f"{path}: row {number} has a stray or unclosed quote ({error})."
                ) from None
        if not blank.fullmatch(text):
            yield Row(number, text)


def _lines(path: Path) -> Iterator[str]:
    advice = 'Save it as UTF-8 text ("CSV UTF-8" in Excel).'
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if GAP in line:
                    raise ValueError(f"{path}: line {number} has a NUL character. {advice}")
                yield line
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8. {advice}") from None
