"""Parses a table's feature columns."""

import csv
import io
import math
import re
from itertools import islice

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import check_size
from fastcls.datasets._layout import Layout
from fastcls.datasets._rows import GAP, NUMBER, Row

_BLOCK = 2**21  # cells parsed at once, which bounds the memory that pandas takes
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be a thousand and more
_WORDS = {"true": 1.0, "false": 0.0}


def read_numbers(layout: Layout, features: list[int], n_rows: int) -> ndarray:
    """uint8 if every value fits it, as pixels do; else float64."""
    check_size(layout.path, 8 * n_rows * len(features))
    mark = _decimal_mark(layout, features)
    X = np.zeros((n_rows, len(features)), np.uint8)
    body, step = layout.body(), max(_BLOCK // len(layout.names), 256)
    for start in range(0, n_rows, step):
        rows = list(islice(body, step))
        block = _parse(rows, features, mark)
        if not (finite := np.isfinite(block)).all():
            index, place = divmod(int(finite.argmin()), len(features))
            raise _bad_cell(layout, rows[index], features[place], mark)
        if X.dtype == np.uint8 and (block != block.clip(0, 255).round()).any():
            X = X.astype(np.float64)
        X[start : start + step] = block
    return X


def _decimal_mark(layout: Layout, features: list[int]) -> str:
    """The mark of the first number that reads one way only; else the delimiter's usual one."""
    usual, doubt = "," if layout.delimiter == ";" else ".", None
    for row in layout.body():
        if "." not in row.text and "," not in row.text:
            continue
        cells = row.cells()
        for at in (at for at in features if "." in cells[at] or "," in cells[at]):
            cell = cells[at]
            if _GROUPED.fullmatch(cell):
                doubt = doubt or (None if usual in cell else (row, at))
            elif NUMBER.fullmatch(cell):
                return max(".,", key=cell.rfind)
    if doubt:
        row, at = doubt
        what = (
            f"has {row.cell(at)!r}, which may mark decimals or thousands. "
            f"Save numbers without thousands separators, and with {usual!r} for decimals"
        )
        raise layout.fault(row, at, what)
    return usual


def _parse(rows: list[Row], features: list[int], mark: str) -> ndarray:
    """The features as float64, with NaN for what is no number."""
    import pandas

    # Quotes are resolved already, so pandas gets plain cells and cannot split them another way.
    lines = (row.text.replace("\t", " ").replace("\n", " ").replace(GAP, "\t") for row in rows)
    # Later versions round correctly unasked, and warn if asked.
    inexact = tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1)
    frame = pandas.read_csv(
        io.BytesIO("\n".join(lines).encode()),
        sep="\t",
        decimal=mark,
        header=None,
        usecols=features,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        low_memory=False,
        **({"float_precision": "round_trip"} if inexact else {}),
    )
    for at in frame.select_dtypes(exclude=["number", "bool"]):
        frame[at] = [_number(str(cell), mark) for cell in frame[at]]
    return frame[features].to_numpy(np.float64)


def _number(cell: str, mark: str) -> float:
    """A cell of a column that pandas left as text."""
    cell = cell.strip().replace("−", "-")
    if NUMBER.fullmatch(cell) and cell.count(".") + cell.count(",") == cell.count(mark) <= 1:
        return float(cell.replace(",", "."))
    return _WORDS.get(cell.lower(), math.nan)


def _bad_cell(layout: Layout, row: Row, at: int, mark: str) -> ValueError:
    if not (cell := row.cell(at)):
        return layout.fault(row, at, "is empty. Fill it in or remove the row")
    advice = "Correct the cell, name the column as the target or the id, or remove it"
    if NUMBER.fullmatch("".join(cell.split())):
        advice = "Save numbers without thousands separators, and with one decimal mark"
    what = f"has {cell[:40]!r}, which is not a plain finite number with {mark!r} for decimals"
    return layout.fault(row, at, f"{what}. {advice}")
