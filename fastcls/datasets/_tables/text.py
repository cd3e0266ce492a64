"""Delimited text, such as CSV. After a look at a sample, it is parsed once, block by block."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from fastcls.datasets._checks import check_size, exceeds_limit, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.blocks import BlockParser
from fastcls.datasets._tables.gather import Cells, gather
from fastcls.datasets._tables.layout import (
    DELIMITERS,
    Layout,
    decimal_mark,
    find_layout,
    split_cells,
)
from fastcls.datasets._tables.roles import find_roles
from fastcls.datasets._tables.rows import Row, read_lines

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".psv", ".data", ".dat", ".train", ".test")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    check_size(path, path.stat().st_size)
    layout = find_layout(path, partial(read_lines, path, request.encoding), request, DELIMITERS)
    return read_body(layout, request)


def read_body(layout: Layout, request: Request) -> Dataset:
    header = layout.header
    roles = find_roles(header, request)
    if exceeds_limit(8 * header.path.stat().st_size):  # a cell takes a byte at least
        check_size(header.path, 8 * len(roles.features) * sum(1 for _ in layout.body()))

    # The first column may be an index. For a fitted model, all other columns are ignored.
    unnamed = [place for place, name in enumerate(header.names) if place and not name]
    if request.columns is not None:
        unnamed = []

    def cells_with(mark: str, as_typed: Sequence[int] = ()) -> Cells:
        parser = BlockParser(layout, roles, mark, as_typed, unnamed)
        cells = gather(header, roles, parser.blocks(), mark)
        _check_totals(layout, parser.last_row)
        return cells

    numeric = [at for at, place in enumerate(roles.features) if place not in roles.categorical]
    mark = decimal_mark(row[roles.features[at]] for row in header.sample for at in numeric)
    cells = cells_with(mark or ("," if layout.delimiter == ";" else "."))
    words = {
        at: dict.fromkeys(filter(None, cells.words[at])) for at in numeric if at in cells.words
    }
    # Rarely, the cells must be parsed again: a later row shows that the guess of the mark was
    # wrong, or pandas has made infinity of a cell that an error must quote.
    mark = mark or decimal_mark(chain(*words.values())) or cells.mark
    infinite = [roles.features[at] for at in words if words[at].keys() & {"inf", "-inf"}]
    if mark != cells.mark or infinite:
        cells = cells_with(mark, infinite)
    return assemble(header, roles, cells, request)


def _check_totals(layout: Layout, last: Row) -> None:
    """The word may stand in any column, and the labels' cell may hold their sum."""
    if not _TOTAL.search(last.text):
        return
    for place, cell in enumerate(split_cells([last], layout.delimiter)[0]):
        if _TOTAL.fullmatch(cell):
            mentions = [row for row in layout.body() if cell in row.text]
            if sum(cells[place] == cell for cells in split_cells(mentions, layout.delimiter)) == 1:
                what = f"has {cell!r}. Remove the row of totals"
                raise layout.header.fault(last.number, place, what)
