"""Delimited text, such as CSV. After a look at a sample, it is parsed block by block."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fastcls.datasets._checks import check_size, exceeds_limit, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.blocks import BlockParser
from fastcls.datasets._tables.gather import gather
from fastcls.datasets._tables.header import TOTAL
from fastcls.datasets._tables.layout import Layout, find_layout, split_cells
from fastcls.datasets._tables.parsing import Parsing
from fastcls.datasets._tables.roles import find_roles
from fastcls.datasets._tables.rows import Row, read_lines

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".psv", ".data", ".dat", ".train", ".test")


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    check_size(path, path.stat().st_size)
    return read_body(
        find_layout(path, partial(read_lines, path, request.encoding), request), request
    )


def read_body(layout: Layout, request: Request) -> Dataset:
    header = layout.header
    roles = find_roles(header, request)
    if exceeds_limit(8 * header.path.stat().st_size):  # a cell takes a byte at least
        check_size(header.path, 8 * len(roles.features) * sum(1 for _ in layout.body()))
    parsing = Parsing.from_sample(layout, roles, request)
    parser = BlockParser(layout, roles, parsing)
    whole = gather(header, roles, parser.blocks())
    _check_totals(layout, parser.last_row)
    if corrected := parsing.corrected(roles, whole):
        del whole
        whole = gather(header, roles, BlockParser(layout, roles, corrected).blocks())
    mark = parsing.mark if parsing.is_shown else ""
    return assemble(header, roles, whole, request, layout.delimiter, mark)


def _check_totals(layout: Layout, last: Row) -> None:
    def column(place: int, word: str) -> Iterator[str]:
        mentions = [row for row in layout.body() if word in row.text]
        return (cells[place] for cells in split_cells(mentions, layout.delimiter))

    if TOTAL.search(last.text):
        layout.header.check_totals(last.number, split_cells([last], layout.delimiter)[0], column)
