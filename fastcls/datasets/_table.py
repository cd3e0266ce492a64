"""CSV and TSV: numeric features, and labels and ids as typed."""

import csv
import io
import math
import re
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import check_size, require
from fastcls.datasets._columns import find_roles
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._rows import NUMBER, Layout, Row, find_layout

_BLOCK = 2**21  # cells parsed at once
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be a thousand and more
_WORDS = {"true": 1.0, "false": 0.0}


def read(path: Path, request: Request) -> Dataset:
    pandas = require(path, "pandas", "pandas", "tables")
    check_size(path, path.stat().st_size)
    layout = find_layout(path)
    features, target, ids = find_roles(layout, request)
    labels = target if request.needs_labels else None
    n_rows = sum(1 for _ in layout.body())
    check_size(path, 8 * n_rows * len(features))
    mark = _decimal_mark(layout, features)
    X = np.empty((n_rows, len(features)), np.uint8)
    texts: dict[int | None, list[str]] = {at: [] for at in (labels, ids) if at is not None}
    # Other columns without a name must be empty, or a feature would be lost.
    unnamed = [
        at for at, name in enumerate(layout.names) if at and not name and not request.columns
    ]
    body, step = layout.body(), max(_BLOCK // len(layout.names), 256)
    for start in range(0, n_rows, step):
        rows = list(islice(body, step))
        block = _numbers(pandas, layout, rows, features, mark)
        if (
            X.dtype == np.uint8
            and not ((block >= 0) & (block < 256) & (block == np.floor(block))).all()
        ):
            X = X.astype(np.float64)
        X[start : start + step] = block
        for row in rows if texts or unnamed else []:
            cells = row.quoted or row.text.split(layout.delimiter)
            for at in unnamed:
                if cells[at].strip():
                    raise ValueError(
                        f"{path}: row {row.number}, column {at + 1} has a value, but the column has no name."
                    )
            for at in {labels, ids}:
                if at is not None:
                    texts[at].append(cells[at].strip())
                    if at == labels and not texts[at][-1]:
                        raise _fault(layout, row, at, "is empty. Give it a label or remove the row")
    check_size(path, sum(4 * n_rows * max(map(len, column)) for column in texts.values()))
    arrays = {at: np.array(column) for at, column in texts.items()}
    return Dataset(
        X,
        arrays.get(labels),
        feature_names=[layout.names[at] for at in features],
        target=None if target is None else layout.names[target],
        ids_train=arrays.get(ids),
    )


def _fault(layout: Layout, row: Row, at: int, what: str) -> ValueError:
    return ValueError(f"{layout.path}: row {row.number}, column {layout.names[at]!r} {what}.")


def _decimal_mark(layout: Layout, features: list[int]) -> str:
    """The mark of the first number that can be read one way only; else the delimiter's usual one."""
    delimiter, doubt = layout.delimiter, None
    usual = "," if delimiter == ";" else "."
    for row in layout.body():
        if not (row.quoted or "." in row.text or (delimiter != "," and "," in row.text)):
            continue
        cells = row.quoted or row.text.split(delimiter)
        for at in [at for at in features if "." in cells[at] or "," in cells[at]]:
            cell = cells[at].strip()
            if _GROUPED.fullmatch(cell):
                if usual not in cell and doubt is None:
                    what = (
                        f"has {cell!r}, which may mark decimals or thousands. Save numbers without"
                    )
                    doubt = _fault(
                        layout,
                        row,
                        at,
                        f"{what} thousands separators, and with {usual!r} for decimals",
                    )
            elif NUMBER.fullmatch(cell):
                return "," if cell.rfind(",") > cell.rfind(".") else "."
    if doubt:
        raise doubt
    return usual


def _numbers(
    pandas: ModuleType, layout: Layout, rows: list[Row], features: list[int], mark: str
) -> ndarray:
    # Quotes are resolved already, so pandas gets plain cells and cannot split them another way.
    delimiter = "\t" if layout.delimiter == mark else layout.delimiter
    width = len(layout.names)
    lines = (
        delimiter.join([c.replace(delimiter, "?").replace("\n", " ") for c in row.quoted[:width]])
        if row.quoted
        else row.text.replace("\t", " ").replace(layout.delimiter, delimiter)
        if delimiter != layout.delimiter
        else row.text
        for row in rows
    )
    frame = pandas.read_csv(
        io.BytesIO("\n".join([*lines, ""]).encode()),
        sep=delimiter,
        decimal=mark,
        header=None,
        usecols=features,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
        float_precision="round_trip",
    )
    block = np.empty((len(rows), len(features)), order="F")
    for out, at in zip(block.T, features):
        column = frame[at]
        out[:] = column if column.dtype.kind in "buif" else [_number(str(c), mark) for c in column]
    finite = np.isfinite(block)
    if not finite.all():
        index, place = divmod(int(finite.argmin()), len(features))
        row, at = rows[index], features[place]
        cell = row.cells(layout.delimiter)[at]
        what = (
            f"has {cell[:40]!r}, which is not a plain finite number with {mark!r} for decimals. "
            "Correct the cell, name the column as the target or the id, or remove it"
        )
        raise _fault(layout, row, at, what if cell else "is empty. Fill it in or remove the row")
    return block


def _number(cell: str, mark: str) -> float:
    """A cell of a column that pandas left as text; NaN if it is no number."""
    cell = cell.strip().replace("−", "-")
    if NUMBER.fullmatch(cell) and cell.count(".") + cell.count(",") == cell.count(mark) <= 1:
        return float(cell.replace(",", "."))
    return _WORDS.get(cell.lower(), math.nan)
