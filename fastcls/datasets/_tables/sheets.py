"""Gets the values of a workbook's sheets from openpyxl, with what its quick mode leaves out."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from fastcls.datasets._checks import GIB, library_errors, require

MOST_XML_BYTES = GIB  # which takes openpyxl minutes, and holds about 30 million cells
MOST_CELLS = 2**26  # with the empty ones, which cost the file nothing
_FORM = "an Excel workbook"
_MOST_ROWS = 2**20  # Excel's own limit
_MARKS = re.compile(rb"<(\w+:)?(f[ >/]|mergeCell )")

Rows = list[list[Any]]


class Area(NamedTuple):
    """Counted from 0."""

    rows: range
    places: range


class Sheet(NamedTuple):
    rows: Rows  # of one width; None for an empty cell
    merged: list[Area]
    uncomputed: list[tuple[int, int]]  # the row and place of each formula without a value


class Book:
    def __init__(self, path: Path, book: Any) -> None:
        self.path = path
        self.book = book
        self.titles = [sheet.title for sheet in book.worksheets]
        self.visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]

    def rows(self, title: str, most_filled: int = _MOST_ROWS) -> Rows:
        """From the first, until so many are not blank."""
        sheet = self.book[title]
        rows = []
        width = 0
        with library_errors(self.path, _FORM):
            sheet.reset_dimensions()  # some programs write wrong ones
            for row in islice(sheet.values, _MOST_ROWS):
                rows.append(row)
                width = max(width, len(row))
                most_filled -= row.count(None) < len(row)
                if len(rows) * width > MOST_CELLS or not most_filled:
                    break
        if len(rows) * width > MOST_CELLS:
            raise ValueError(
                f"{self.path} spans over {MOST_CELLS:,} cells, the limit for a workbook. "
                "Save it as CSV."
            )
        return [[*row, *[None] * (width - len(row))] for row in rows]

    def sheet(self, title: str) -> Sheet:
        rows = self.rows(title)
        with library_errors(self.path, _FORM):
            return Sheet(rows, *self._marks(title))

    def _marks(self, title: str) -> tuple[list[Area], list[tuple[int, int]]]:
        from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

        source_of = self.book[title]._get_source  # openpyxl has no public way to the sheet's XML
        with source_of() as source:
            if not _MARKS.search(source.read()):
                return [], []
        merged = []
        saved = {}  # of each formula
        with source_of() as source:
            for _, element in iterparse(source):
                tag = element.tag.rpartition("}")[2]
                if tag == "mergeCell":
                    left, top, right, bottom = range_boundaries(element.attrib["ref"])
                    merged.append(Area(range(top - 1, bottom), range(left - 1, right)))
                elif tag == "c" and element.find("{*}f") is not None and "r" in element.attrib:
                    row, column = coordinate_to_tuple(element.attrib["r"])
                    is_text = element.get("t") in ("str", "inlineStr")  # which may well be empty
                    saved[row - 1, column - 1] = "text" if is_text else element.findtext("{*}v")
                elif tag == "row":
                    element.clear()
        # A program that computes nothing may write 0 for every value, and leave the work to Excel.
        if set(saved.values()) == {"0"} and self._is_left_to_excel():
            return merged, list(saved)
        return merged, [cell for cell, value in saved.items() if not value]

    def _is_left_to_excel(self) -> bool:
        with zipfile.ZipFile(self.path) as archive:
            return b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")


@contextmanager
def opened(path: Path) -> Iterator[Book]:
    openpyxl = require(path, "openpyxl", "openpyxl", "excel")
    with library_errors(path, _FORM), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MOST_XML_BYTES:
        raise ValueError(
            f"{path} would decode to {size:,} bytes; the limit for a workbook is "
            f"{MOST_XML_BYTES / GIB:g} GiB. Save it as CSV."
        )
    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # of styles and extensions, which hold no values
        with library_errors(path, _FORM):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            yield Book(path, book)
