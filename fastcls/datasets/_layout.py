"""Finds a table's delimiter and header."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from fastcls.datasets._rows import GAP, NUMBER, Row, read_rows

_SAMPLE = 100  # rows that decide the layout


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
        for row in read_rows(self.path, self.delimiter):
            if row.number <= self.header:
                continue
            count = row.text.count(GAP) + 1
            if count < width or (count > width and any(row.cells()[width:])):
                raise ValueError(
                    f"{self.path}: row {row.number} has {count} cell{'s' * (count > 1)}, but the "
                    f"header in row {self.header} names {width} columns. Remove notes, fill gaps, "
                    f"and quote cells that contain {self.delimiter!r}."
                )
            yield row

    def fault(self, row: Row, at: int, what: str) -> ValueError:
        column = repr(self.names[at]) if self.names[at] else at + 1
        return ValueError(f"{self.path}: row {row.number}, column {column} {what}.")


def find_layout(path: Path) -> Layout:
    # A tie goes to the first, since commas may also mark decimals.
    scores = {delimiter: _agreement(path, delimiter) for delimiter in "\t;,|"}
    delimiter = max(scores, key=scores.__getitem__) if any(scores.values()) else ","
    rows = list(islice(read_rows(path, delimiter), _SAMPLE))
    if len(rows) < 2:
        raise ValueError(f"{path} has no data: it needs a header and at least one row below it.")
    cells = [row.cells() for row in rows]
    start = _find_header(cells)
    names = cells[start]
    while not names[-1]:
        names.pop()
    return Layout(path, delimiter, rows[start].number, names, cells[start + 1 :])


def looks_like_data(row: list[str], below: list[str]) -> bool:
    """Whether `row` has numbers in most of the places where the row below it has."""
    above = [cell for cell, under in zip(row, below) if cell and NUMBER.fullmatch(under)]
    if len(above) > 3 and above == list(map(str, range(len(above)))):  # pandas' default names
        return False
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in above) > len(above)


def _agreement(path: Path, delimiter: str) -> int:
    """How many of the first rows this delimiter splits into one same number of cells."""
    rows = islice(read_rows(path, delimiter, strict=False), _SAMPLE)
    return max(Counter(row.text.count(GAP) for row in rows if GAP in row.text).values(), default=0)


def _find_header(rows: list[list[str]]) -> int:
    """The first row that fills the columns which the data fills. A title leaves some blank."""
    filled = [{at for at, cell in enumerate(row) if cell} for row in rows]
    data = filled[len(rows) // 2 :]
    used = {at for at, count in Counter(chain(*data)).items() if 2 * count > len(data)}
    # A header may leave the first column blank, over an index.
    start = next((i for i, row in enumerate(filled[:-1]) if used - {0} <= row), 0)
    if start and 2 * len(filled[start - 1]) > len(used) and looks_like_data(*rows[start:][:2]):
        return start - 1  # a header that lacks a name
    return start
