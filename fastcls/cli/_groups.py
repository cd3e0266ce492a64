"""Finds the rows that must stay on one side of a split: equal ones, and those of one id."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls.cli import _copies
from fastcls.datasets import Dataset

_LARGEST_SHARE = 0.75  # of the rows in one group, which leaves a quarter to hold out


class Groups(NamedTuple):
    codes: ndarray | None  # equal for rows that belong together. None if each stands alone
    notes: list[str]


def find(data: Dataset, given_id: str | None, source: str) -> Groups:
    """Of the training rows. `given_id` is the column that --id names."""
    codes = _copies.codes(data.X_train)
    kinds = [] if codes is None else ["equal rows"]
    given = next((column.name for column in data.columns if column.role == "id"), None)
    is_settled = given_id is not None and given in data.groups
    notes = []
    for name, ids in data.groups.items():
        joined = _joined(codes, ids)
        is_too_large = np.bincount(joined).max() > _LARGEST_SHARE * len(joined)
        if not is_too_large or (is_settled and name == given):
            codes = joined
            kinds.append(f"the rows of one {name}")
        elif is_settled:
            notes.append(f"The rows of one {name} may be on both sides: it would join most rows.")
        else:
            together = " and ".join([*kinds, f"the rows of one {name!r}"])
            raise ValueError(
                f"{source}: no split can keep together {together}, since that joins most of the "
                "table. Name the column that says whose row it is with --id, or keep "
                f"{name!r} as a feature with --categorical."
            )
    if kinds:
        notes.insert(0, f"Every split keeps together {' and '.join(kinds)}.")
    return Groups(codes, notes)


def _joined(codes: ndarray | None, ids: ndarray) -> ndarray:
    """Rows are in one group if they share a code or an id, or if a chain of such rows does."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(ids)
    codes = np.arange(n_rows) if codes is None else codes
    has_id = ids >= 0
    size = n_rows + int(ids.max()) + 1
    links = coo_array((np.ones(has_id.sum()), (codes[has_id], n_rows + ids[has_id])), (size, size))
    components = connected_components(links.tocsr(), directed=False)[1]
    return np.unique(components[codes], return_inverse=True)[1]
