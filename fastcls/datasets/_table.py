"""CSV and TSV: numeric features, and labels and ids as typed."""

import re
import warnings
from collections import deque
from pathlib import Path
from unicodedata import normalize

from numpy import ndarray

from fastcls.datasets._checks import as_strings, check_size, require
from fastcls.datasets._columns import find_roles
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._layout import Layout, find_layout
from fastcls.datasets._numbers import read_numbers
from fastcls.datasets._request import Request
from fastcls.datasets._rows import Row

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    check_size(path, path.stat().st_size)
    layout = find_layout(path)
    features, target, ids = find_roles(layout, request)
    if request.columns is None:
        _check_unnamed(layout)
    ((n_rows, last),) = deque(enumerate(layout.body(), 1), maxlen=1)
    _check_totals(layout, last)
    return Dataset(
        read_numbers(layout, features, n_rows),
        _labels(layout, target) if target is not None and request.needs_labels else NO_LABELS,
        feature_names=[layout.names[at] for at in features],
        target=None if target is None else layout.names[target],
        ids_train=None if ids is None else as_strings([r.cell(ids) for r in layout.body()]),
    )


def _check_unnamed(layout: Layout) -> None:
    """Past the index, a column without a name must be empty, or a feature would be lost."""
    unnamed = [at for at, name in enumerate(layout.names) if at and not name]
    for row in layout.body() if unnamed else ():
        for at in filter(row.cell, unnamed):
            raise layout.fault(row, at, "has a value, but the column has no name")


def _check_totals(layout: Layout, last: Row) -> None:
    """The word may stand in any column, and the labels' cell may hold their sum."""
    for at, cell in enumerate(last.cells()):
        if _TOTAL.fullmatch(cell) and sum(row.cell(at) == cell for row in layout.body()) == 1:
            raise layout.fault(last, at, f"has {cell!r}. Remove the row of totals")


def _labels(layout: Layout, at: int) -> ndarray:
    labels = []
    for row in layout.body():
        labels.append(normalize("NFC", row.cell(at)))  # é is one class, however it is encoded
        if not labels[-1]:
            raise layout.fault(row, at, "is empty. Give it a label or remove the row")
    _warn_of_twins(layout, at, labels)
    return as_strings(labels)


def _warn_of_twins(layout: Layout, at: int, labels: list[str]) -> None:
    """Cat and cat, or 1 and 1.0, are probably one class, but only the user can tell."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        key = re.sub(r"\.0*$", "", normalize("NFKC", label).casefold())
        twin = seen.setdefault(key, label)
        if twin != label and len(twin + label) > 2:  # a and A are classes of handwriting
            warnings.warn(
                f"{layout.path}: column {layout.names[at]!r} has both {twin!r} and {label!r}, "
                "which count as two classes. If they are one, spell them alike.",
                stacklevel=6,  # the caller of load
            )
            return
