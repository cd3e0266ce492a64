"""Learns a schema from a table in memory, and applies one to it, as the command does to a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._schema import features, new_rows
from fastcls._schema.categories import GAP
from fastcls._schema.cells import CellError, Texts
from fastcls._schema.column import Column, with_vectors
from fastcls._schema.features import Reading, Wishes
from fastcls._schema.frames import SOURCE, Frame
from fastcls._schema.names import ColumnFinder, names_by_position
from fastcls._schema.schema import Schema
from fastcls._schema.table import Table


class Named(NamedTuple):
    """The columns whose roles the user gives."""

    numbers: Sequence[Any]
    categorical: Sequence[Any]
    text: Sequence[Any]
    drop: Sequence[Any]
    drops_others: bool


def learn(X: Any, y: Any, named: Named, reading: Reading, standardize: bool | str) -> Schema:
    frame = Frame(X)
    names = frame.names
    given = *named.numbers, *named.categorical, *named.text, *named.drop
    if frame.is_numbered and any(isinstance(name, str) for name in given) and "0" not in given:
        names = [str(place + 1) for place in range(len(names))]  # as the command numbers them
    finder = ColumnFinder(SOURCE, names)
    numbers, categorical, text, dropped = (
        finder.places_of([str(name) for name in each], frame.vectors)
        for each in (named.numbers, named.categorical, named.text, named.drop)
    )
    wanted = numbers | categorical | text
    if both := wanted & dropped:
        raise ValueError(f"{SOURCE}: {names[min(both)]!r} is dropped, so it cannot be a feature.")

    described = {place: Column(name, "unused") for place, name in enumerate(names)}
    free = set() if named.drops_others else set(described) - wanted - dropped
    free -= frame.unreadable.keys()
    labels = _label_codes(y, len(frame.cells))
    for role, found in (
        ("target", _target(frame, y, free)),
        ("id", min(finder.alike("id"), default=None)),
    ):
        if found in free:
            described[found] = Column(names[found], role)
            free.remove(found)
    places = [finder.find(names[place]) for place in sorted(free | wanted)]  # each name only once
    if not places:
        raise ValueError(f"{SOURCE} has no column that could be a feature.")

    numbers |= free & set().union(*frame.vectors.values())
    wishes = Wishes.among(places, numbers, categorical, text, set(frame.declared))
    table = frame.table(places, [names[place] for place in places])
    columns, rows = features.learn(table, wishes, reading, labels)
    described |= dict(zip(places, columns))
    schema = Schema.learn(with_vectors(described, frame.vectors), rows, standardize)
    return replace(schema, missing=reading.missing)


def _label_codes(y: Any, n_rows: int) -> ndarray | None:
    import pandas

    if y is None or hasattr(y, "toarray"):
        return None
    labels = np.asarray(y)
    if labels.shape[:1] != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but y has shape {labels.shape}.")
    return pandas.factorize(labels.reshape(n_rows, -1)[:, 0])[0]


def _target(frame: Frame, y: Any, free: set[int]) -> int | None:
    """The column of labels, if it was left in the table: by its name, or else its values."""
    import pandas

    name = getattr(y, "name", None)
    if isinstance(name, str) and name in frame.names:
        return frame.names.index(name)
    if y is None or frame.is_array or len(free) < 2 or np.asarray(y).ndim != 1:
        return None
    labels = pandas.Series(np.asarray(y)).to_numpy(object, na_value=None).tolist()
    first_row = frame.cells.iloc[:1].to_numpy(object, na_value=None)[0]
    for place in sorted(free, reverse=True):
        if first_row[place] != labels[0]:
            continue
        if frame.cells.iloc[:, place].to_numpy(object, na_value=None).tolist() == labels:
            return place
    return None


def transform(X: Any, schema: Schema, reading: Reading) -> Any:
    """The estimator's rows, from a table or from an array of its columns in order."""
    assert schema.features is not None
    is_identity = schema.encoder is None or schema.encoder.is_identity
    has_marked_gaps = schema.gaps(reading.missing).numbers
    if is_identity and not has_marked_gaps and _is_plain(X, len(schema.features)):
        return X
    frame = Frame(X)
    names = frame.names
    if frame.is_numbered:
        names = _names_by_position(len(names), schema)
    table = frame.table(ColumnFinder(SOURCE, names).find_all(schema.features), schema.features)
    if schema.like_gaps and not hasattr(X, "column_names"):
        table = _with_swallowed_words(table, schema)
    return schema.encode(new_rows.read(table, schema, reading))


def _names_by_position(width: int, schema: Schema) -> list[str]:
    try:
        return names_by_position(SOURCE, width, schema.column_orders)
    except ValueError as error:
        expected = len(schema.column_orders[0])
        raise ValueError(  # in scikit-learn's words
            f"X has {width} features, but TableEncoder is expecting {expected} features as input. "
            f"{error}"
        ) from None


def _is_plain(X: Any, width: int) -> bool:
    """Whether it holds just the features, as numbers. It may be sparse, mapped or of images."""
    if hasattr(X, "columns") or not hasattr(X, "dtype") or np.prod(X.shape[1:]) != width:
        return False
    if len(X.shape) < 2 or getattr(X.dtype, "kind", "f") not in "biuf":
        return False
    return not isinstance(X, ndarray) or bool(X.size and np.isfinite([X.min(), X.max()]).all())


def _with_swallowed_words(table: Table, schema: Schema) -> Table:
    """Put back the category `NA` or `None`, of which pandas' readers make a gap."""
    restored = dict(table.texts)
    for place, name in enumerate(table.names):
        words = schema.like_gaps.get(name)
        if not words or schema.encoder is None:
            continue
        texts = restored.get(place) or Texts(np.full(len(table.rows), -1), [])
        is_gap = np.isnan(table.numbers[:, place]) & (texts.codes < 0)
        if not is_gap.any() or not set(words).isdisjoint(texts.distinct):
            continue
        if len(words) > 1 or GAP in schema.encoder.categories[name]:
            with table.naming(place):
                raise CellError(
                    int(is_gap.argmax()),
                    f"is NaN, which pandas makes both of a gap and of the category {words[0]!r}. "
                    "Read the file with keep_default_na=False, or write true gaps as ''",
                )
        codes = np.where(is_gap, len(texts.distinct), texts.codes)
        restored[place] = Texts(codes, [*texts.distinct, words[0]])
    return replace(table, texts=restored)
