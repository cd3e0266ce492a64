"""What a model file holds beside its estimator, so that new rows are read as the old ones were."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from fastcls import _unpickle
from fastcls._runtime import forks
from fastcls._schema.cells import as_categories, read_column, vector_names
from fastcls._schema.encoder import Encoder
from fastcls._schema.names import ColumnFinder, names_by_position


@dataclass(frozen=True, eq=False)
class Schema:
    """The names of the fields, and of the encoder's, are part of the file format."""

    class_names: tuple[str, ...] | None = None  # if the labels are class codes
    columns: list[str] | None = None  # all of the training table's
    features: list[str] | None = None
    target: str | None = None
    id: str | None = None
    encoder: Encoder | None = None  # without one, the features must be numbers with no gaps
    first_index: int | None = None  # of the features of a LIBSVM file

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return replace(cls(**plain), encoder=plain["encoder"] and Encoder(**plain["encoder"]))

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> Self:
        """From what version 1 of the format kept in the estimator's state."""
        return cls(
            class_names=notes.get("class_names"),
            features=notes.get("feature_names"),
            id=notes.get("id"),
        )

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {"encoder": self.encoder and vars(self.encoder)}

    def __reduce__(self) -> Any:
        return _unpickle.schema, (self.as_plain(),)

    @property
    def categorical(self) -> list[str]:
        return list(self.encoder.categories) if self.encoder else []

    @property
    def encoded_names(self) -> list[str] | None:
        """Of the estimator's features."""
        return self.encoder.output_names if self.encoder else self.features

    @property
    def column_orders(self) -> list[list[str]]:
        """What columns without names may be: all, all but the labels, or just the features."""
        columns = self.columns or []
        unlabelled = [name for name in columns if name != self.target]
        return [order for order in (columns, unlabelled, self.features) if order]

    def encode(self, X: Any) -> Any:
        """The estimator's rows, from a DataFrame or from an array of the features in order."""
        if self.features is None:
            return X
        if not hasattr(X, "columns") and (self.encoder is None or self.encoder.is_identity):
            return X
        table = self._read(X, self.features)
        return table.to_numpy() if self.encoder is None else self.encoder.encode(table)

    def _read(self, X: Any, features: list[str]) -> Any:
        """A DataFrame of the features, as the readers of files give it."""
        with forks.importing():
            import pandas

        names, columns = _named_columns(X)
        finder = ColumnFinder("X", names)
        labels = list(getattr(X, "columns", range(len(names))))
        if labels == list(range(len(labels))):  # as pandas numbers columns without names
            finder = ColumnFinder("X", names_by_position("X", len(names), self.column_orders))
        elif len(names) == len(features) and not finder.alike(*features):
            warnings.warn(
                "X has none of the features' names, so its columns are taken in order.",
                stacklevel=1,
            )
            finder = ColumnFinder("X", features)
        categorical = set(self.categorical)
        table = {}
        for name, place in zip(features, finder.find_all(features)):
            cells = read_column(columns[place])
            if name in categorical:
                table[name] = as_categories(cells)
            elif cells.words is None:
                table[name] = cells.numbers
            else:
                word = next(filter(None, cells.words))
                raise ValueError(f"Column {name!r} of X must hold finite numbers, not {word!r}.")
        return pandas.DataFrame(table)


def _named_columns(X: Any) -> tuple[list[str], list[Any]]:
    """Each column's name and its Series, with vectors spread over columns."""
    with forks.importing():
        import pandas

    if hasattr(X, "toarray"):
        X = X.toarray()
    if np.ndim(X) != 2 or not len(X):
        raise ValueError(f"X must be a table with some rows, got shape {np.shape(X)}.")
    if not isinstance(X, pandas.DataFrame):
        X = pandas.DataFrame(np.asarray(X, object), columns=getattr(X, "columns", None))
    names = []
    columns = []
    for label, column in X.items():
        if not _holds_vectors(column):
            names.append(str(label))
            columns.append(column)
            continue
        vectors = pandas.DataFrame(np.stack(column.tolist()))
        names += vector_names(label, vectors.shape[1])
        columns += [entries for _, entries in vectors.items()]
    return names, columns


def _holds_vectors(column: Any) -> bool:
    if not isinstance(column.iloc[0], list | ndarray):
        return False
    return len({np.shape(cell) for cell in column}) == 1 and np.ndim(column.iloc[0]) == 1
