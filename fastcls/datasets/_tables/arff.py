"""Weka's ARFF: a list of attributes, and then rows that are read as those of a CSV file are.

SciPy's reader refuses strings, and categories that are not ASCII.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from fastcls._schema.column import DATES
from fastcls.datasets._checks import check_size, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.delimited import read_body
from fastcls.datasets._tables.header import SAMPLE, Header
from fastcls.datasets._tables.layout import Layout, split_cells
from fastcls.datasets._tables.rows import read_lines, split_rows

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_NEEDS_WORK = re.compile(r"['\"%\s]")
_CELL_OR_COMMENT = re.compile(rf"(?<![^,\s])(?:{_QUOTED})|(?<=\s)%.*")
_ANY_QUOTED = re.compile(r'"[^"]*"')
_SPACED = re.compile(r'(?:"[^"]*")+|\S+')  # the cells of a row that has no commas
_ESCAPE = re.compile(r"\\(.)")
_TYPES = "numeric", "real", "integer", "string", "date", "{"
_LIKE_GAPS = {"null", "n/a", "nan", "na"}  # which are none if a column declares them


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    check_size(path, path.stat().st_size)
    lines = partial(read_lines, path, request.encoding)
    names, types, first_row = _attributes(path, lines())

    def rows() -> Iterator[str]:
        return _as_csv(path, lines(), first_row)

    first = list(islice(split_rows(path, rows(), ","), SAMPLE))
    if not first:
        raise ValueError(f"{path} has no data: it has no rows.")
    padding = [""] * len(names)
    header = Header(
        path,
        names,
        sample=[cells + padding[len(cells) :] for cells in split_cells(first, ",")],
        first_row=first_row,
        categorical=[place for place, kind in enumerate(types) if kind.startswith("{")],
        unreadable={place: DATES for place, kind in enumerate(types) if kind.startswith("date")},
    )
    declared = {word.strip(" '\"") for kind in types for word in kind.strip("{}").split(",")}
    if request.gaps.given is None and declared & _LIKE_GAPS:
        request = replace(request, reading=replace(request.reading, missing=("?",)))
    return read_body(Layout(header, rows, ","), request)


def _attributes(path: Path, lines: Iterable[str]) -> tuple[list[str], list[str], int]:
    """Their names and types, and the line at which the rows start."""
    names: list[str] = []
    types: list[str] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lower().startswith("@data") and names:
            return names, types, number + 1
        if not line or line.lower().startswith(("%", "@relation", "@inputs", "@output")):
            continue
        attribute = _ATTRIBUTE.match(line)
        if attribute is None or not attribute[2].lower().startswith(_TYPES):
            raise ValueError(
                f"{path}: line {number} is no ARFF attribute of numbers, categories, text or dates."
            )
        names.append(_unquoted(attribute[1]))
        types.append(attribute[2].lower())
    raise ValueError(f"{path} is not an ARFF file: it has no @data below an @attribute.")


def _as_csv(path: Path, lines: Iterable[str], first_row: int) -> Iterator[str]:
    """All else becomes blank lines, so that the rows keep their numbers."""
    for number, line in enumerate(map(str.strip, lines), 1):
        if number < first_row or line.startswith("%"):
            yield ""
        elif line.startswith("{"):
            raise ValueError(f"{path}: row {number} is sparse. Save it as dense ARFF or as LIBSVM.")
        elif _NEEDS_WORK.search(line):
            cells = _CELL_OR_COMMENT.sub(_with_plain_quotes, line).strip()
            yield cells if "," in _ANY_QUOTED.sub("", cells) else ",".join(_SPACED.findall(cells))
        else:
            yield line


def _with_plain_quotes(found: re.Match[str]) -> str:
    if found[0].startswith("%"):
        return ""
    return '"' + _unquoted(found[0]).replace('"', '""') + '"'


def _unquoted(text: str) -> str:
    return _ESCAPE.sub(r"\1", text[1:-1]) if text[0] in "'\"" else text
