"""A column's name and role, once that is decided."""

from collections.abc import Iterable
from typing import NamedTuple

from fastcls._schema.names import vector_names
from fastcls._schema.notation import Notation

# The reasons for leaving one out.
DATES = "dates"
EMPTY = "empty"
IDS = "ids"
NAMES = "names or ids"
ROW_NUMBERS = "counts the rows"
UNREADABLE = "neither numbers nor text"
DROPPED = "dropped"


class Column(NamedTuple):
    name: str
    role: str  # number, category, text, id, group, time, target or unused
    remark: str = ""  # why it is unused
    length: int | None = None  # of a column of vectors
    notation: Notation | None = None  # of numbers

    @property
    def is_feature(self) -> bool:
        return self.role in ("number", "category", "text")


def feature_names(columns: Iterable[Column]) -> list[str]:
    names = []
    for column in columns:
        if column.is_feature:
            names += vector_names(column.name, column.length) if column.length else [column.name]
    return names


def with_vectors(columns: dict[int, Column], vectors: dict[str, range]) -> tuple[Column, ...]:
    """In the order of their places, with one column for all of a vector's entries."""
    joined = dict(sorted(columns.items()))
    for name, places in vectors.items():
        joined[places[0]] = columns[places[0]]._replace(
            name=name, length=len(places), notation=None
        )
        for place in places[1:]:
            del joined[place]
    return tuple(joined.values())
