"""Finds a text table's delimiter, header and decimal mark, from a sample of its rows."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from fastcls._schema.names import names_by_position
from fastcls.datasets._request import Request
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.rows import QuoteError, Row, split_rows

Lines = Callable[[], Iterable[str]]  # from the start, at each call

DELIMITERS = "\t;,|"  # a tie goes to the first, since commas may also mark decimals
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be a thousand and more
_DECIMAL = re.compile(r"[-+−]?\d*+([.,])\d++(?:[eE][-+]?\d++)?")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*+|[.,]\d++)([eE][-+]?\d++)?")
_SAMPLE = 100  # rows
_MOST_COLUMNS = 2**20  # the sample is padded to its widest row, so one row must not be vast


@dataclass(frozen=True)
class Layout:
    header: Header
    lines: Lines
    delimiter: str
    first_row: int  # of the data
    header_text: str | None

    def body(self) -> Iterator[Row]:
        """The rows of data, each with a cell for every column."""
        width = len(self.header.names)
        rows = split_rows(self.header.path, self.lines(), self.delimiter)
        for row in dropwhile(lambda row: row.number < self.first_row, rows):
            if row.text == self.header_text:
                raise ValueError(
                    f"{self.header.path}: row {row.number} repeats the header. Remove it or, if "
                    "the table has no header, say so with --no-header."
                )
            yield row if row.n_cells == width else self._without_empty_end(row, width)

    def _without_empty_end(self, row: Row, width: int) -> Row:
        if row.n_cells > width:
            text, *extra = row.text.rsplit(self.delimiter, row.n_cells - width)
            if all(cell.replace(" ", "") in ("", '""') for cell in extra):
                return Row(row.number, text, width)
        cells = "1 cell" if row.n_cells == 1 else f"{row.n_cells} cells"
        expected = "others have"
        if self.header.row:
            expected = f"the header in row {self.header.row} names"
        raise ValueError(
            f"{self.header.path}: row {row.number} has {cells}, but {expected} {width} columns. "
            f"Remove notes, fill gaps, and quote cells that contain {self.delimiter!r}."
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


def find_layout(path: Path, lines: Lines, request: Request, delimiters: str) -> Layout:
    scores = {delimiter: _agreement(path, lines(), delimiter) for delimiter in delimiters}
    delimiter = max(scores, key=scores.__getitem__)
    if not scores[delimiter] and "," in delimiters:
        delimiter = ","
    rows = list(islice(split_rows(path, lines(), delimiter), _SAMPLE))
    if len(rows) < (2 if request.header else 1):
        raise ValueError(f"{path} has no data: it needs a header and at least one row below it.")
    if max(row.n_cells for row in rows) > _MOST_COLUMNS:
        raise ValueError(f"{path} has more columns than the limit of {_MOST_COLUMNS:,}.")
    cells = split_cells(rows, delimiter)
    start = _find_header(cells) if request.header else _find_data(cells)
    notes = (f"Skipped the title above row {rows[start].number}.",) if start else ()
    if request.header:
        names = cells[start][: _filled_width(cells[start])]
        header = Header(path, names, rows[start].number, cells[start + 1 :], notes)
        return Layout(header, lines, delimiter, rows[start].number + 1, rows[start].text)
    width = Counter(row.n_cells for row in rows[start:]).most_common(1)[0][0]
    width = min(width, max(map(_filled_width, cells[start:])))
    names = [str(number + 1) for number in range(width)]
    if request.column_orders:
        names = names_by_position(path, width, request.column_orders)
    header = Header(path, names, None, cells[start:], notes)
    return Layout(header, lines, delimiter, rows[start].number, None)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The commoner mark among the numbers that read one way only, if there are any."""
    marks = Counter[str]()
    for cell, count in Counter(cells).items():
        if (match := _DECIMAL.fullmatch(cell)) and not GROUPED.fullmatch(cell):
            marks[match[1]] += count
    return marks.most_common(1)[0][0] if marks else None


def looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether most of `row` recurs in its columns, or is numbers where the next row is."""
    others = [other for other in below if other[: len(row)] != row]
    recurs = [cell in column for cell, column in zip(row, zip(*others)) if cell]
    above = [cell for cell, under in zip(row, below[0]) if cell and _NUMBER.fullmatch(under)]
    if len(above) > 3 and above == list(map(str, range(len(above)))):  # pandas' default names
        return False
    if 2 * sum(recurs) > len(recurs):
        return True
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in above) > len(above)


def _agreement(path: Path, lines: Iterable[str], delimiter: str) -> int:
    """How many of the first rows this delimiter splits into one same number of cells."""
    widths = Counter[int]()
    with suppress(QuoteError):
        for row in islice(split_rows(path, lines, delimiter), _SAMPLE):
            widths[row.n_cells] += 1
    del widths[1]
    return max(widths.values(), default=0)


def _filled_width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=1)


def _find_header(rows: list[list[str]]) -> int:
    """The first row that fills the columns which the data fills. A title leaves some blank."""
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    data = filled[len(rows) // 2 :]
    used = {place for place, count in Counter(chain(*data)).items() if 2 * count > len(data)}
    # A header may leave the first column blank, over an index.
    start = next((i for i, row in enumerate(filled[:-1]) if used - {0} <= row), 0)
    above_is_mostly_filled = start > 0 and 2 * len(filled[start - 1]) > len(used)
    if above_is_mostly_filled and looks_like_data(rows[start], rows[start + 1 :]):
        return start - 1  # a header that lacks a name
    return start


def _find_data(rows: list[list[str]]) -> int:
    """The first row that is no title: a lone text above rows of three cells or more."""
    if max(map(_filled_width, rows)) < 3:
        return 0
    return next(i for i, row in enumerate(rows) if any(row[1:]) or _NUMBER.fullmatch(row[0]))
