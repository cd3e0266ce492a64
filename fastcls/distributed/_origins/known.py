"""The steps that are known to keep the order of the rows, and what is said of all the others."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

# Classes of a DataFrame's expressions, with their subclasses.
_ROW_WISE = {"Elemwise", "UFuncElemwise", "Categorize", "CatBlockwise", "GetDummies", "Repartition"}
FILTERS = {"Filter", "DropnaFrame", "DropnaSeries", "Query"}
_RANDOM = "Split"  # an Elemwise, though its choice of rows depends on how they are partitioned

# Labels of tasks: their names, less the tokens. A fused task's lists its steps, the earliest first.
READERS = {"read_parquet", "read_parquet-fused", "read-csv", "read-table", "read-fwf"}
TO_ARRAY = "values"
FROM_ARRAY = "from-dask-array"
FROM_PANDAS = "frompandas"
_FUSED_READERS = {"read_parquet", "read"}
_FUSED_STEPS = {"_to_string_dtype", "getitem", "astype", TO_ARRAY}


class Kind(Enum):
    STEADY = "rows in their stored order, though maybe not all of them"
    PERSISTED = "rows in one order, which came about in a way that can no longer be seen"
    MOVED = "rows that may come in another order each time"


class Origin(NamedTuple):
    name: str
    kind: Kind


def class_names(kind: type) -> set[str]:
    return {each.__name__ for each in kind.__mro__}


def is_row_wise(kind: type) -> bool:
    return bool(class_names(kind) & _ROW_WISE) and _RANDOM not in class_names(kind)


def is_unsorted(partition: Any) -> bool:
    """Whether `from_pandas` left its rows as they were. Once sorted, an index is no range."""
    return type(partition.index).__name__ == "RangeIndex"


def persisted_origins(name: str) -> Iterator[Origin]:
    """Only a name is left of how it was made. That may show that it came straight from files."""
    label = label_of(name)
    first, *rest = label.split("-")
    if not (label in READERS or (first in _FUSED_READERS and _FUSED_STEPS.issuperset(rest))):
        yield Origin(name, Kind.PERSISTED)


def name_of(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def label_of(name: str) -> str:
    return name.rpartition("-")[0]
