"""Finds the files of a Parquet data set that is a folder, as Spark, Dask and pyarrow write one."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fastcls.datasets._parts import VALIDATION

SUFFIXES = (".parquet", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_PART = re.compile(rf"(?<![a-z=])(train(?:ing)?|test|{'|'.join(VALIDATION)})(?![a-z]|[^/]*=)")


class File(NamedTuple):
    path: Path
    partitions: dict[str, str]  # the cells that its folders' names hold, as in year=2024


class Files(NamedTuple):
    train: list[File]
    test: list[File]
    notes: tuple[str, ...] = ()


def walk(folder: Path) -> Iterator[Path]:
    """Every file, but for hidden ones and a writer's own marks such as _SUCCESS."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        yield from (Path(parent, name) for name in names if not name.startswith((".", "_")))


def find_files(path: Path) -> Files:
    """In the order of their numbers. Those named for a test part are one."""
    if not path.is_dir():
        return Files([File(path, {})], [])
    paths = [file for file in walk(path) if file.suffix.lower() in SUFFIXES]
    if not paths:
        raise ValueError(f"{path} has no data: it has no Parquet files.")
    parts: dict[str, list[File]] = {}
    for file in sorted(paths, key=_numbered):
        within = file.relative_to(path)
        pairs = (name.split("=", 1) for name in within.parent.parts if "=" in name)
        partitions = {unquote(key): unquote(cell).replace(_NO_VALUE, "") for key, cell in pairs}
        part = _PART.search(within.as_posix().lower())
        name = part[1].removesuffix("ing") if part else ""
        parts.setdefault(name, []).append(File(file, partitions))
    if len(parts) == 1:
        return Files(parts.popitem()[1], [])
    if "train" not in parts or "" in parts:
        examples = " and ".join(files[0].path.name for files in parts.values())
        raise ValueError(f"{path}: {examples} are not parts of one table. Give one file or folder.")
    test = next(name for name in ("test", *VALIDATION) if name in parts)
    notes = [f"Unused files: those named {name}." for name in parts if name not in ("train", test)]
    if test != "test":
        notes.append(f"The validation part, {test}, is the test part, as there is no other.")
    return Files(parts["train"], parts[test], tuple(notes))


def _numbered(path: Path) -> list[str | int]:
    """So that part.10 follows part.9."""
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
