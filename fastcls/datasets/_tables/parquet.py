"""Parquet files. A column of vectors, as embeddings are stored, becomes a column for each entry."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastcls._runtime import forks
from fastcls._schema.column import UNREADABLE
from fastcls._schema.names import vector_names
from fastcls.datasets._checks import check_size, library_errors, require
from fastcls.datasets._dataset import Dataset, parted
from fastcls.datasets._request import Request
from fastcls.datasets._tables.assemble import assemble
from fastcls.datasets._tables.gather import block_rows, gather, read_block
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.parquet_files import File, find_files
from fastcls.datasets._tables.roles import find_roles

_FORM = "a Parquet file"


def read(path: Path, request: Request) -> Dataset:
    require(path, "pandas", "pandas", "tables")
    require(path, "pyarrow.parquet", "pyarrow", "parquet")
    train, test, notes = find_files(path)
    files = train + test
    counts = _count_rows(path, files)
    if not any(counts[: len(train)]):
        raise ValueError(f"{path} has no data: it has no rows.")
    header = replace(_header(path, files[np.flatnonzero(counts)[0]]), notes=notes)
    check_size(path, 8 * sum(counts) * len(header.names))
    roles = find_roles(header, request)
    frames = _frames(files, header, {*roles.features, *roles.aside})
    whole = gather(header, roles, (read_block(frame, roles) for frame in frames))
    data = assemble(header, roles, whole, request)
    return _with_test_part(data, sum(counts[: len(train)])) if test else data


def _with_test_part(data: Dataset, n_train: int) -> Dataset:
    """A test part without labels is left out."""
    assert data.rows_train is not None
    is_test = data.rows_train > n_train
    if not is_test.any():
        return data
    both = parted(data, np.flatnonzero(~is_test), np.flatnonzero(is_test))
    return replace(both, rows_test=data.rows_train[is_test] - n_train)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as source:
        with library_errors(path, _FORM):
            # As a dictionary, a text that many rows share is held once.
            schema = ParquetFile(source).schema_arrow
            texts = [field.name for field in schema if _is_text(field.type)]
            file = ParquetFile(source, read_dictionary=texts, page_checksum_verification=True)
        yield file, schema


def _count_rows(path: Path, files: list[File]) -> list[int]:
    """Of each file, once all are known to have the same columns and to be within the limit."""
    counts = []
    size = 0
    first_names = None
    for each in files:
        with _opened(each.path) as (file, schema), library_errors(each.path, _FORM):
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            size += sum(group.total_byte_size for group in groups)
            counts.append(file.metadata.num_rows if schema.names else 0)
            names = sorted([*schema.names, *each.partitions])
        check_size(path, size)
        first_names = first_names or names
        if names != first_names:
            name = min(set(names) ^ set(first_names), default=names[0])
            raise ValueError(
                f"Only one of {files[0].path} and {each.path} has the column {name!r}, so they are "
                "not parts of one table. Give one file."
            )
    return counts


def _header(path: Path, first_file: File) -> Header:
    """The first row sets the lengths of the vectors."""
    from pyarrow import types

    header = Header(path, [])
    with _opened(first_file.path) as (file, schema), library_errors(first_file.path, _FORM):
        pandas_says = schema.pandas_metadata or {}
        index = pandas_says.get("index_columns", [])
        described = pandas_says.get("columns", [])
        categorical = [each["name"] for each in described if each["pandas_type"] == "categorical"]
        class_names = _class_names(schema)
        for field, column in zip(schema, next(file.iter_batches(1)).columns):
            place = len(header.names)
            kind = getattr(field.type, "storage_type", field.type)  # of a tensor
            if _is_vector(kind):
                length = max(len(_stored(column).flatten()), 1)  # an empty one is refused later
                header.vectors[field.name] = range(place, place + length)
                header.names.extend(vector_names(field.name, length))
                continue
            header.names.append(field.name)
            if types.is_nested(kind) or "binary" in str(kind):
                header.unreadable[place] = UNREADABLE
            elif field.name in index or field.name.startswith("__index_level_"):
                header.index.append(place)
            elif types.is_dictionary(kind) or field.name in categorical:
                header.categorical.append(place)
            if _is_text(getattr(kind, "value_type", kind)):
                header.strings.append(place)
            if field.name in class_names and types.is_integer(kind):
                header.class_names[place] = class_names[field.name]
    partitions = [name for name in first_file.partitions if name not in header.names]
    header.names.extend(partitions)
    return replace(header, is_reordered=bool(partitions))


def _class_names(schema: Any) -> dict[str, tuple[str, ...]]:
    """Of the columns that Hugging Face's datasets calls a ClassLabel."""
    notes = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return {
        name: tuple(map(str, feature["names"]))
        for name, feature in notes.get("info", {}).get("features", {}).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _frames(files: list[File], header: Header, wanted: set[int]) -> Iterator[Any]:
    import pandas

    places_of = {name: range(place, place + 1) for place, name in enumerate(header.names)}
    places_of |= header.vectors
    n_rows = 0
    for each in files:
        for batch in _batches(each.path, block_rows(header)):
            parts = []
            for name, column in zip(batch.schema.names, batch.columns):
                places = places_of[name]
                if wanted.isdisjoint(places):
                    continue
                if name in header.vectors:
                    values = _matrix(header, name, _stored(column), n_rows)
                    parts.append(pandas.DataFrame(values, columns=places))
                else:
                    with library_errors(each.path, _FORM):
                        cells = column.to_pandas(integer_object_nulls=True)
                    parts.append(cells.to_frame(places[0]))
            block = pandas.concat([pandas.DataFrame(index=range(len(batch))), *parts], axis=1)
            for name in each.partitions.keys() - batch.schema.names:
                block[places_of[name][0]] = each.partitions[name]
            block.index += n_rows + 1
            n_rows += len(block)
            yield block


def _batches(path: Path, n_rows: int) -> Iterator[Any]:
    with _opened(path) as (file, _):
        batches = file.iter_batches(n_rows)
        while True:
            with library_errors(path, _FORM):
                batch = next(batches, None)
                if batch is None:
                    return
                batch.validate(full=True)
            yield batch


def _matrix(header: Header, name: str, column: Any, first_row: int) -> np.ndarray:
    with forks.importing():
        from pyarrow import compute

    length = len(header.vectors[name])
    with library_errors(header.path, _FORM):  # another part may hold other things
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


def _stored(column: Any) -> Any:
    return getattr(column, "storage", column)


def _is_text(kind: Any) -> bool:
    from pyarrow import types

    tests = types.is_string, types.is_large_string, types.is_binary, types.is_large_binary
    return any(test(kind) for test in tests)


def _is_vector(kind: Any) -> bool:
    from pyarrow import types

    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return False
    return types.is_floating(kind.value_type) or types.is_integer(kind.value_type)
