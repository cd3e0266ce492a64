"""Parquet files. A column of vectors, as embeddings are stored, becomes a column for each entry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastcls._runtime import forks
from fastcls._schema.cells import vector_names
from fastcls.datasets._checks import check_size, library_errors, require
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.gather import block_rows, gather, read_block
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.roles import find_roles

SUFFIXES = (".parquet", ".pq")
_FORM = "a Parquet file"


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    parquet = require(path, "pyarrow.parquet", "pyarrow", "parquet")
    with path.open("rb") as source:
        with library_errors(path, _FORM):
            file = parquet.ParquetFile(source)
            metadata = file.metadata
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
        check_size(path, size)
        with library_errors(path, _FORM):
            # As a dictionary, a text that many rows share is held once.
            schema = file.schema_arrow
            texts = [field.name for field in schema if _is_text(field.type)]
            file = parquet.ParquetFile(
                source, read_dictionary=texts, page_checksum_verification=True
            )
            first = next(file.iter_batches(1), None)
            header = None if first is None else _header(path, schema, first)
        if header is None or not header.names:
            raise ValueError(f"{path} has no data: it has no rows.")
        check_size(path, 8 * metadata.num_rows * len(header.names))
        roles = find_roles(header, request)
        frames = _frames(file, header, {*roles.features, *roles.texts})
        blocks = (read_block(frame, roles, ".") for frame in frames)
        return assemble(header, roles, gather(header, roles, blocks, "."), request)


def _header(path: Path, schema: Any, first: Any) -> Header:
    """The first row sets the lengths of the vectors."""
    from pyarrow import types

    names: list[str] = []
    vectors = {}
    unreadable = {}
    categorical = []
    index = []
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])
    for field, column in zip(schema, first.columns):
        place = len(names)
        if _is_vector(field.type):
            length = max(len(column.flatten()), 1)  # an empty one is refused with the others
            vectors[field.name] = range(place, place + length)
            names += vector_names(field.name, length)
            continue
        names.append(field.name)
        if types.is_nested(field.type) or "binary" in str(field.type):
            unreadable[place] = "neither numbers nor text"
        elif field.name in index_names:
            index.append(place)
        elif types.is_dictionary(field.type):
            categorical.append(place)
    return Header(
        path, names, vectors=vectors, unreadable=unreadable, categorical=categorical, index=index
    )


def _frames(file: Any, header: Header, wanted: set[int]) -> Iterator[Any]:
    import pandas

    batches = file.iter_batches(block_rows(header))
    n_rows = 0
    while True:
        with library_errors(header.path, _FORM):
            batch = next(batches, None)
            if batch is None:
                return
            batch.validate(full=True)
        parts = []
        place = 0
        for name, column in zip(batch.schema.names, batch.columns):
            places = header.vectors.get(name, range(place, place + 1))
            place = places.stop
            if wanted.isdisjoint(places):
                continue
            if name in header.vectors:
                values = _matrix(header, name, column, n_rows)
                parts.append(pandas.DataFrame(values, columns=places))
            else:
                with library_errors(header.path, _FORM):
                    parts.append(column.to_pandas(integer_object_nulls=True).to_frame(places[0]))
        block = pandas.concat(parts, axis=1)
        block.index += n_rows + 1
        n_rows += len(block)
        yield block


def _matrix(header: Header, name: str, column: Any, first_row: int) -> np.ndarray:
    with forks.importing():
        from pyarrow import compute

    length = len(header.vectors[name])
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    is_wrong = lengths != length
    if is_wrong.any():
        row = is_wrong.argmax()
        found = "no vector"
        if lengths[row]:
            found = f"{lengths[row]} numbers, but the first row has {length}"
        raise ValueError(
            f"{header.path}: row {first_row + row + 1}, column {name!r} has {found}. Give every "
            "row a vector of one length, or --drop the column."
        )
    return column.flatten().to_numpy(zero_copy_only=False).reshape(-1, length)


def _is_text(kind: Any) -> bool:
    from pyarrow import types

    tests = types.is_string, types.is_large_string, types.is_binary, types.is_large_binary
    return any(test(kind) for test in tests)


def _is_vector(kind: Any) -> bool:
    from pyarrow import types

    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return False
    return types.is_floating(kind.value_type) or types.is_integer(kind.value_type)
