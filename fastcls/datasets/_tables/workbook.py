"""Excel workbooks. The sheet is read as text is, so that titles and blank rows work alike."""

import warnings
import zipfile
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from fastcls.datasets._checks import GIB, library_errors, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.layout import find_layout
from fastcls.datasets._tables.text import read_body

SUFFIXES = (".xlsx", ".xlsm")
MOST_XML_BYTES = GIB  # which takes openpyxl minutes, and holds about 30 million cells
MOST_CELLS = 2**26  # with the empty ones, which cost the file nothing
_FORM = "an Excel workbook"
_MOST_ROWS = 2**20  # Excel's own limit

Sheet = list[tuple[Any, ...]]


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    openpyxl = require(path, "openpyxl", "openpyxl", "excel")
    with library_errors(path, _FORM), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MOST_XML_BYTES:
        raise ValueError(
            f"{path} would decode to {size:,} bytes; the limit for a workbook is "
            f"{MOST_XML_BYTES / GIB:g} GiB. Save it as CSV."
        )
    with library_errors(path, _FORM), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # of styles and extensions, which hold no values
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = {sheet.title: _rows(sheet) for sheet in visible}
            n_sheets = len(book.sheetnames)
    title = _only_table(path, sheets)
    lines = _as_lines(path, sheets[title])
    data = read_body(find_layout(path, lambda: lines, request, "\t"), request)
    if n_sheets == 1:
        return data
    note = f"Read the sheet {title!r}. The others are hidden, or hold no table."
    return replace(data, notes=(note, *data.notes))


def _rows(sheet: Any) -> Sheet:
    """It stops once the limit of cells is passed."""
    sheet.reset_dimensions()  # some programs write wrong ones
    rows = []
    width = 0
    for row in islice(sheet.values, _MOST_ROWS):
        rows.append(row)
        width = max(width, len(row))
        if len(rows) * width > MOST_CELLS:
            break
    return rows


def _only_table(path: Path, sheets: dict[str, Sheet]) -> str:
    """The title of the one sheet that is more than notes: it has rows of several cells."""
    widths = {title: [len(row) - row.count(None) for row in rows] for title, rows in sheets.items()}
    tables = [title for title in sheets if sum(width > 1 for width in widths[title]) > 1]
    tables = tables or [title for title in sheets if any(widths[title])]
    if not tables:
        raise ValueError(f"{path} has no data: every sheet is empty or hidden.")
    if len(tables) > 1:
        raise ValueError(
            f"{path} has {len(tables)} sheets with data: {', '.join(map(repr, tables))}. "
            "Hide or delete the others, or save the one that you want as CSV."
        )
    return tables[0]


def _as_lines(path: Path, rows: Sheet) -> list[str]:
    width = max(map(len, rows), default=0)
    if len(rows) * width > MOST_CELLS:
        raise ValueError(
            f"{path} spans over {MOST_CELLS:,} cells, the limit for a workbook. Save it as CSV."
        )
    return ["\t".join(map(_as_text, row)) + "\t" * (width - max(len(row), 1)) for row in rows]


def _as_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return '"' + cell.replace('"', '""') + '"'
    return str(cell)
