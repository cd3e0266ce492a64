"""Says in words what was decided about a table's columns."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from fastcls._schema.column import Column

_LIST_WIDTH = 160  # characters of names, which with their heading take two lines
_HEADINGS = {
    "number": "Numbers",
    "category": "Categories",
    "text": "Text",
    "id": "Ids",
    "group": "Groups",
    "time": "Times",
    "unused": "Left out",
}


def giveaways(names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        f"{some_of(names)} {'alone gives' if len(names) == 1 else 'each give'} the label away. "
        "Unless new rows will have that before their label is known, --drop it."
    ]


def decisions(target: str | None, columns: Sequence[Column], in_full: bool = False) -> list[str]:
    """A line for each role that some column has."""
    lines = [] if target is None else [f"Labels: {target}."]
    for role, heading in _HEADINGS.items():
        names = [_column(column) for column in columns if column.role == role]
        if names:
            lines.append(f"{heading}: {', '.join(names) if in_full else some_of(names)}.")
    return lines


def _column(column: Column) -> str:
    if not column.name:
        return "a column without a name"
    if column.remark:
        return f"{column.name} ({column.remark})"
    if column.length:
        return f"{column.name} (vectors of {column.length:,})"
    return column.name


def some_of(names: Sequence[str]) -> str:
    ends = list(accumulate(len(f"{name}, ") for name in names))
    count = max(1, bisect(ends, _LIST_WIDTH))
    listed = ", ".join(names[:count])
    return listed if count == len(names) else f"{listed} and {len(names) - count:,} more"


def settings(params: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items()
    )
