"""How a text table is laid out, from a sample of its rows: its delimiter and its header."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.spelling import read_number
from fastcls.datasets._request import Request
from fastcls.datasets._tables.delimiters import Lines, find_split, with_single_tabs
from fastcls.datasets._tables.first_row import looks_like_data
from fastcls.datasets._tables.header import SAMPLE, Header, filled_width, find_header
from fastcls.datasets._tables.rows import Row, split_rows

_MOST_COLUMNS = 2**20  # the sample is padded to its widest row, so one row must not be vast


@dataclass(frozen=True)
class Layout:
    header: Header
    lines: Lines
    delimiter: str
    header_text: str | None = None

    def body(self) -> Iterator[Row]:
        """The rows of data, each with a cell for every column."""
        width = len(self.header.names)
        rows = split_rows(self.header.path, self.lines(), self.delimiter)
        for row in dropwhile(lambda row: row.number < self.header.first_row, rows):
            if row.text == self.header_text:
                raise self.header.repeated(row.number)
            yield row if row.n_cells == width else self._without_extra_cells(row, width)

    def _without_extra_cells(self, row: Row, width: int) -> Row:
        """Empty ones, at its end or where tabs line it up."""
        if row.n_cells > width:
            if self.delimiter == "\t" and '"' not in row.text:
                text = with_single_tabs(row.text)
                if text.count("\t") == width - 1:
                    return Row(row.number, text, width)
            text, *extra = row.text.rsplit(self.delimiter, row.n_cells - width)
            if all(cell.replace(" ", "") in ("", '""') for cell in extra):
                return Row(row.number, text, width)
        cells = "1 cell" if row.n_cells == 1 else f"{row.n_cells} cells"
        expected = "others have"
        if self.header.row:
            expected = f"the header in row {self.header.row} names"
        raise ValueError(
            f"{self.header.path}: row {row.number} has {cells}, but {expected} {width} columns. "
            "Remove notes, fill gaps, and quote cells that contain the separator."
        )


def parse(rows: list[Row], delimiter: str, **options: Any) -> Any:
    """A DataFrame with columns by position, and the rows' numbers for its index."""
    import pandas

    text = "\n".join(["", *(row.text for row in rows)]).encode()
    frame = pandas.read_csv(
        io.BytesIO(text),
        skiprows=1,  # or pandas would take a first character for a byte-order mark
        sep=delimiter,
        header=None,
        names=range(max(row.n_cells for row in rows)),
        skipinitialspace=b" " in text,  # which slows the parser by a quarter
        skip_blank_lines=False,
        keep_default_na=False,
        low_memory=False,
        **options,
    )
    frame.index = [row.number for row in rows]
    return frame


def split_cells(rows: list[Row], delimiter: str) -> list[list[str]]:
    """As text, padded to the widest row."""
    width = max(row.n_cells for row in rows)
    if any('"' in row.text for row in rows):
        table = parse(rows, delimiter, dtype=object, na_filter=False).to_numpy().tolist()
    else:  # which for a wide table is ten times as quick
        table = [row.text.split(delimiter) + [""] * (width - row.n_cells) for row in rows]
    return [list(map(str.strip, cells)) for cells in table]


def find_layout(path: Path, lines: Lines, request: Request) -> Layout:
    features = request.features or []
    lines, delimiter, is_spaced = find_split(
        path, lines, features[0] if len(features) == 1 else None
    )
    rows = list(islice(split_rows(path, lines(), delimiter), SAMPLE))
    if max((row.n_cells for row in rows), default=0) > _MOST_COLUMNS:
        raise ValueError(f"{path} has more columns than the limit of {_MOST_COLUMNS:,}.")
    width = Counter(row.n_cells for row in reversed(rows)).most_common(1)[0][0] if rows else 0
    cells = split_cells(rows, delimiter) if rows else []
    # A row that is too wide is refused in its turn. A title with spaces is one cell.
    for row, its_cells in zip(rows, cells):
        if is_spaced and row.n_cells > width and not any(map(read_number, its_cells[1:width])):
            its_cells[1:] = [""] * (len(its_cells) - 1)
        elif not request.header:
            its_cells[width:] = [""] * (len(its_cells) - width)
    has_row_names = request.header and _name_the_row_names(rows, cells, width)
    header = find_header(path, [row.number for row in rows], cells, request)
    if has_row_names:
        header = replace(header, index=[0])
    header_text = next((row.text for row in rows if row.number == header.row), None)
    return Layout(header, lines, delimiter, header_text)


def _name_the_row_names(rows: list[Row], cells: list[list[str]], width: int) -> bool:
    """R's `write.table` gives them no cell in the header. This adds an empty one, if it is so."""
    start = next((at for at, row in enumerate(rows) if row.n_cells == width), 0)
    if not start or filled_width(cells[start - 1]) != width - 1 or rows[start - 1].n_cells > width:
        return False
    names = ["", *cells[start - 1][:-1]]
    body = cells[start:]
    if not all(names[1:width]) or looks_like_data(names, body) or not _starts_with_data(body):
        return False
    if not any(row[width - 1] for row in body):  # each merely ends with a delimiter
        return False
    if not _could_name_rows([row[0] for row in body]):
        return False
    if Meaning(names[1]).is_id and not _could_name_rows([row[1] for row in body]):
        return False  # the first column is the id, and it is another that lacks a name
    cells[start - 1] = names
    return True


def _could_name_rows(cells: list[str]) -> bool:
    are_all_different = len(set(cells)) == len(cells)
    return are_all_different and all(cell.isdecimal() or not read_number(cell) for cell in cells)


def _starts_with_data(rows: list[list[str]]) -> bool:
    """And not with a header, under a title."""
    if len(rows) == 1 or rows[0][0].isdecimal():
        return any(map(read_number, rows[0]))
    return looks_like_data(rows[0], rows[1:])
