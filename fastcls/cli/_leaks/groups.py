"""Finds the rows that must stay on one side of a split: those of one id or text, and copies."""

from argparse import Namespace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import folded
from fastcls._schema.classes import key_of
from fastcls._schema.column import DROPPED
from fastcls._schema.names import ColumnFinder
from fastcls._schema.roles.association import Association
from fastcls._schema.roles.meanings import Meaning
from fastcls.cli._leaks.copies import copy_codes
from fastcls.cli._leaks.suspects import hidden_ids
from fastcls.cli._leaks.texts import text_codes
from fastcls.datasets import Dataset

_LARGEST_SHARE = 0.75  # of the rows in one group, which leaves a quarter to hold out
_LARGEST_CHAIN = 0.25  # of the rows, that weaker evidence than a column of ids may join


class Groups(NamedTuple):
    codes: ndarray | None  # equal for rows that belong together. None if each stands alone
    notes: list[str]


def find_groups(data: Dataset, args: Namespace) -> Groups:
    """Of the training rows."""
    if args.time:
        return _beside_a_time(data, args)
    codes, names, notes = _by_ids(data, args)
    texts = text_codes(data.X_train)
    copies = _copies(data, texts)
    for name, ids in texts.items():
        joined = _joined(codes, ids)
        if _is_coarser(joined, codes) and _can_join(codes, joined):
            codes = joined
            names.append(name)
    overruled = set(map(folded, [*args.categorical, *args.number]))
    for name, ids in hidden_ids(data, copies) if data.columns else ():
        joined = _joined(codes, ids)
        is_new = _is_coarser(joined, codes)
        if is_new and folded(name) not in overruled and _largest_share(joined) <= _LARGEST_CHAIN:
            codes = joined
            names.append(name)
    kinds = list(map(_rows_of, names))
    if copies is not None:
        joined = copies if codes is None else _joined(codes, copies)
        if _can_join(codes, joined):
            codes = joined
            kinds.append("equal rows")
    if kinds:
        notes.insert(0, f"Every split keeps together {' and '.join(kinds)}.")
    return Groups(codes, [*notes, *_on_rows_without_a_group(data, args)])


def _copies(data: Dataset, texts: dict[str, ndarray]) -> ndarray | None:
    """Among the rows without a text of their own, since the others go by that."""
    if not texts:
        return copy_codes(data.X_train)
    rows = np.flatnonzero(np.max(list(texts.values()), axis=0) < 0)
    among_them = copy_codes(data.X_train.iloc[rows]) if len(rows) else None
    if among_them is None:
        return None
    copies = np.arange(len(data.y_train))
    copies[rows] = rows[among_them]
    return copies


def _is_coarser(joined: ndarray, codes: ndarray | None) -> bool:
    return bool(joined.max() < (len(joined) - 1 if codes is None else codes.max()))


def _can_join(codes: ndarray | None, joined: ndarray) -> bool:
    """Rows that are equal by chance, as a survey's answers are, would chain all ids together."""
    return codes is None or _largest_share(joined) <= max(_LARGEST_CHAIN, _largest_share(codes))


def _on_rows_without_a_group(data: Dataset, args: Namespace) -> list[str]:
    group = _column_of(args.group, data) if args.group else None
    count = 0 if group is None else np.sum(data.groups[group].codes < 0)
    return [f"Rows with a gap for {group} each stand alone: {count:,} of them."] if count else []


def _beside_a_time(data: Dataset, args: Namespace) -> Groups:
    """The future may well bring the same people again, unless --group says otherwise."""
    group = _column_of(args.group, data) if args.group else None
    notes = [
        f"Splits by time may part {_rows_of(name)}; --group would test on new ones alone."
        for name in id_columns(data, args)
        if not args.group
    ]
    if group is None:
        return Groups(None, notes)
    notes = [f"No split parts {_rows_of(group)}.", *_on_rows_without_a_group(data, args)]
    return Groups(_joined(None, _ids(group, data)), notes)


def id_columns(data: Dataset, args: Namespace) -> list[str]:
    """Those whose rows belong together, the weightiest first."""
    given = _given_id(data, args)
    names = [name for name in data.groups if name == given or not _is_the_class(name, data)]
    return sorted(
        names,
        key=lambda name: (
            name != given,
            not _bears_on_labels(name, data),
            not Meaning(name).is_individual,
            _is_dropped(name, data),
        ),
    )


def _by_ids(data: Dataset, args: Namespace) -> tuple[ndarray | None, list[str], list[str]]:
    """The groups, the columns that made them, and notes on those that could not."""
    given = _given_id(data, args)
    codes = None
    kept: list[str] = []
    notes = []
    for name in id_columns(data, args):
        ids = _ids(name, data)
        if name != given:
            ids = _without_a_placeholder(ids)
        joined = _joined(codes, ids)
        if not kept or _largest_share(joined) <= _LARGEST_SHARE:
            codes = joined
            kept.append(name)
            continue
        is_settled = kept[0] == given or _is_dropped(name, data)
        if not is_settled and _bears_on_labels(name, data):
            raise ValueError(
                f"{args.data}: the labels depend on both {kept[0]!r} and {name!r}, but no split "
                "can keep together the rows of each, since that joins most of the table. Name the "
                "one that will be new in the rows to predict with --id."
            )
        notes.append(f"Splits may part {_rows_of(name)}, which would join most of the table.")
    return codes, kept, notes


def _given_id(data: Dataset, args: Namespace) -> str | None:
    """The column of --group or, failing that, of --id, if some of its rows belong together."""
    names = (_column_of(name, data) for name in (args.group, args.id) if name)
    return next(filter(None, names), None)


def _column_of(given: str, data: Dataset) -> str | None:
    finder = ColumnFinder("", [column.name for column in data.columns])
    name = finder.names[finder.find(given)]
    return name if name in data.groups else None


def _ids(name: str, data: Dataset) -> ndarray:
    """Each row's code, or −1. Spellings such as Ann and ANN, or 7 and 7.0, get one."""
    import pandas

    texts = data.groups[name]
    keys = np.array(list(map(key_of, texts.distinct)), object)
    return texts.spread(pandas.factorize(keys)[0], -1)


def _is_dropped(name: str, data: Dataset) -> bool:
    return any(each.name == name and each.remark == DROPPED for each in data.columns)


def _bears_on_labels(name: str, data: Dataset) -> bool:
    """If it does not, a model gains nothing by knowing whose row it is."""
    ids = data.groups[name].codes
    labels = np.where(ids < 0, -1, np.unique(data.y_train, return_inverse=True)[1])
    return Association(labels).of_categories(ids).is_significant


def _without_a_placeholder(ids: ndarray) -> ndarray:
    """An id that most rows have, such as 0 or "guest", is nobody's."""
    counts = np.bincount(ids + 1)
    if counts.max() <= _LARGEST_SHARE * len(ids):
        return ids
    return np.where(ids + 1 == counts.argmax(), -1, ids)


def _rows_of(name: str) -> str:
    return f"the rows of one {name or 'id'}"


def _is_the_class(name: str, data: Dataset) -> bool:
    """As species_id is beside species. To keep its rows together would hold out whole classes."""
    classes, codes = np.unique(data.y_train, return_inverse=True)
    pairs = data.groups[name].codes.astype(np.int64) * len(classes) + codes
    return len(np.unique(pairs)) == len(classes)


def _largest_share(codes: ndarray) -> float:
    return np.bincount(codes).max() / len(codes)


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
