"""Excel workbooks: which sheet holds the table, and where on it the table lies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from fastcls._schema.cells import folded, spell
from fastcls._schema.names import ColumnFinder
from fastcls.datasets._checks import require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables import sheets
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.gather import Block, block_rows, check_unnamed, gather, read_block
from fastcls.datasets._tables.header import SAMPLE, Header, find_header
from fastcls.datasets._tables.roles import USUAL_TARGETS, Roles, find_roles
from fastcls.datasets._tables.sheets import Area, Book, Rows, Sheet

SUFFIXES = (".xlsx", ".xlsm")


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    with sheets.opened(path) as book:
        title = _named_sheet(book, request.sheet) if request.sheet else _only_table(book, request)
        sheet = book.sheet(title)
    header = _header(path, sheet, request)
    if len(book.titles) > 1:
        header = replace(header, notes=(f"Read the sheet {title!r}.", *header.notes))
    roles = find_roles(header, request)
    for row, place in sheet.uncomputed:
        if row + 1 >= header.first_row and place in (*roles.features, *roles.aside):
            raise header.fault(
                row + 1,
                place,
                "has a formula whose value was never saved. Open the workbook in a spreadsheet "
                "and save it, or give the column to --drop (drop= in Python)",
            )
    return assemble(
        header, roles, gather(header, roles, _blocks(sheet.rows, header, roles)), request
    )


def _named_sheet(book: Book, name: str) -> str:
    for title in book.titles:
        if folded(title) == folded(name):
            return title
    raise ValueError(
        f"{book.path} has no sheet {name!r}. It has {', '.join(map(repr, book.titles))}."
    )


def _only_table(book: Book, request: Request) -> str:
    """The one sheet that is more than notes or, of several, the one with the columns we seek."""
    tops = {title: book.rows(title, SAMPLE) for title in book.visible}
    widths = {title: [len(row) - row.count(None) for row in rows] for title, rows in tops.items()}
    tables = [title for title in tops if sum(width > 1 for width in widths[title]) > 1]
    tables = tables or [title for title in tops if any(widths[title])]
    if not tables:
        raise ValueError(f"{book.path} has no data: every sheet is empty or hidden.")
    if len(tables) > 1:
        tables = [each for each in tables if _has_columns(book.path, tops[each], request)] or tables
    if len(tables) > 1:
        raise ValueError(
            f"{book.path} has {len(tables)} sheets with data: {', '.join(map(repr, tables))}. "
            "Name one with --sheet (sheet= in Python)."
        )
    return tables[0]


def _has_columns(path: Path, rows: Rows, request: Request) -> bool:
    """A usual name for the labels counts only beside numbers: a glossary has a `label` too."""
    with suppress(ValueError):
        finder = ColumnFinder(path, _find_header(path, rows, request).names)
        if request.features or request.target:
            return all(map(finder.alike, request.features or [str(request.target)]))
        has_numbers = any(isinstance(cell, float | int) for cell in rows[-1])
        return has_numbers and bool(finder.alike(*USUAL_TARGETS))
    return False


def _header(path: Path, sheet: Sheet, request: Request) -> Header:
    """This also gives each merged cell its value. Above the data, a wide one is a title."""
    rows = sheet.rows
    for area in sheet.merged:
        _fill(rows, Area(area.rows, area.places[:1]))
    header = _find_header(path, rows, request)
    for area in sheet.merged:
        if header.first_row <= area.rows.start + 1 <= len(rows) and len(area.places) > 1:
            is_a_note = rows[area.rows.start].count(None) == len(rows[0]) - 1
            if not is_a_note:
                _fill(rows, area)
    return header


def _fill(rows: Rows, area: Area) -> None:
    top, left = area.rows.start, area.places.start
    if top >= len(rows) or left >= len(rows[top]):
        return
    width = len(rows[top][left : area.places.stop])
    for row in rows[top : area.rows.stop]:
        row[left : left + width] = [rows[top][left]] * width


def _find_header(path: Path, rows: Rows, request: Request) -> Header:
    numbers = list(islice(_filled(rows, 1), SAMPLE))
    return find_header(path, numbers, [_as_text(rows[number - 1]) for number in numbers], request)


def _filled(rows: Rows, first: int) -> Iterator[int]:
    """The numbers of the rows that are not blank, from this one."""
    for number, row in enumerate(rows[first - 1 :], first):
        if any(cell is not None and str(cell).strip() for cell in row):
            yield number


def _as_text(row: list[Any]) -> list[str]:
    return ["" if cell is None else spell(cell).strip() for cell in row]


def _blocks(rows: Rows, header: Header, roles: Roles) -> Iterator[Block]:
    import pandas

    numbers = list(_filled(rows, header.first_row))
    width = len(header.names)
    for number in numbers:
        row = rows[number - 1]
        if header.row and row == rows[header.row - 1]:
            raise header.repeated(number)
        if row[width:] and any(beyond := _as_text(row[width:])):
            what = f"has {next(filter(None, beyond))!r} beyond the last column. Name its column"
            raise ValueError(f"{header.path}: row {number} {what}, or remove it.")

    def column(place: int, word: str) -> Iterator[str]:
        return (str(rows[number - 1][place]).strip() for number in numbers)

    header.check_totals(numbers[-1], _as_text(rows[numbers[-1] - 1]), column)
    for start in range(0, len(numbers), block_rows(header)):
        some = numbers[start : start + block_rows(header)]
        frame = pandas.DataFrame([rows[number - 1] for number in some], some, dtype=object)
        check_unnamed(header, roles, frame)
        yield read_block(frame, roles)
