"""Refuses a second table, such as a summary, that stands beside the one with the labels."""

from bisect import bisect

import numpy as np
from numpy import ndarray

from fastcls._schema.gaps import Gaps
from fastcls._schema.table import Table
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.roles import Roles

_EMPTY = Gaps(())  # a cell that says NA was filled in


def check(header: Header, roles: Roles, table: Table, labels: ndarray) -> None:
    """It lies beyond an empty column, and ends in another row. `labels` are codes, −1 for none."""
    assert roles.target is not None
    own = bisect(roles.unnamed, roles.target)
    named = {*roles.numbers, *roles.categorical, *roles.text}
    others: dict[int, list[int]] = {}  # the features between each two empty columns
    for feature, place in enumerate(roles.features):
        part = bisect(roles.unnamed, place)
        if part != own and place not in named:
            others.setdefault(part, []).append(feature)
    end = _last_row(table, labels)
    for features in others.values():
        columns = [_EMPTY.emptied(table.column(feature)) for feature in features]
        its_end = max(_last_row(table, column.as_texts().codes) for column in columns)
        if its_end and its_end != end:
            names = ", ".join(repr(table.names[feature]) for feature in features)
            raise ValueError(
                f"{header.path}: an empty column parts {names} from the labels, and they end in "
                f"row {its_end}, not {end}, as a summary would. Leave out each with --drop, or "
                "keep it with --number or --categorical (drop=, numbers=, categorical= in Python)."
            )


def _last_row(table: Table, codes: ndarray) -> int:
    """That has a value, or 0."""
    return int(np.max(np.asarray(table.rows)[codes >= 0], initial=0))
