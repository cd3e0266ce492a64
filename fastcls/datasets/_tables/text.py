"""Delimited text, such as CSV. After a look at a sample, it is parsed once, block by block."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fastcls._schema.cells import MISSING
from fastcls.datasets._checks import check_size, exceeds_limit, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.gather import Cells, block_rows, gather
from fastcls.datasets._tables.layout import DELIMITERS, Layout, decimal_mark, find_layout, parse
from fastcls.datasets._tables.roles import Roles, find_roles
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

    def cells_with(mark: str, as_typed: Sequence[int] = ()) -> Cells:
        return gather(header, roles, _blocks(layout, roles, request, mark, as_typed), mark)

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


def _blocks(
    layout: Layout, roles: Roles, request: Request, mark: str, as_typed: Sequence[int]
) -> Iterator[Any]:
    import pandas

    header = layout.header
    # The first may be an index.
    unnamed = [place for place, name in enumerate(header.names) if place and not name]
    if request.columns is not None:  # other columns are ignored then
        unnamed = []
    options = {
        "usecols": [*roles.features, *roles.texts, *unnamed],
        "dtype": dict.fromkeys([*roles.texts, *unnamed, *as_typed], object),
        "na_values": dict.fromkeys(roles.features, MISSING),
        "decimal": mark,
    }
    # Later versions round correctly unasked, and warn if asked.
    if tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"
    body = layout.body()
    while rows := list(islice(body, block_rows(header))):
        block = parse(rows, layout.delimiter, **options)
        for place in unnamed:
            is_filled = block[place].str.strip() != ""
            if is_filled.any():
                what = "has a value, but the column has no name"
                raise header.fault(is_filled.idxmax(), place, what)
        last = rows[-1]
        yield block
    _check_totals(layout, last)


def _check_totals(layout: Layout, last: Row) -> None:
    """The word may stand in any column, and the labels' cell may hold their sum."""
    cells = parse([last], layout.delimiter, dtype=object, na_filter=False).to_numpy()[0]
    for place, cell in enumerate(map(str.strip, cells)):
        if _TOTAL.fullmatch(cell):
            mentions = [row for row in layout.body() if cell in row.text]
            column = parse(mentions, layout.delimiter, dtype=object, usecols=[place])[place]
            if sum(column.str.strip() == cell) == 1:
                what = f"has {cell!r}. Remove the row of totals"
                raise layout.header.fault(last.number, place, what)
