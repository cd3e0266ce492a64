"""Picks the reader for a path."""

import os
from pathlib import Path

from fastcls.datasets import _arrays, _cifar, _idx, _images, _table
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._request import Request

_FILES = {".npz": _arrays.read_npz, ".npy": _arrays.read_npy}
_FILES |= dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), _table.read)


def load(path: str | os.PathLike[str], *, target: str | None = None) -> Dataset:
    """Read a CSV, TSV, npz or npy file, or a folder of images, CIFAR batches or IDX files.

    `target` names a table's label column (by default the one called label, class, target or y,
    else the last), or the .npy file of labels for a .npy of features. A missing, damaged or
    ambiguous file, or one that decodes to more than 16 GiB, raises an OSError or ValueError that
    names it.
    """
    return read(path, Request(target=target))


def read(path: str | os.PathLike[str], request: Request) -> Dataset:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder.")
    if not path.is_dir() and path.suffix.lower() in _FILES:
        return _FILES[path.suffix.lower()](path, request)
    if not path.is_dir() and path.suffix.lower() not in _images.SUFFIXES:
        raise ValueError(
            f"{path} is not a known data set. Give the folder that holds the CIFAR, IDX or image "
            "files, or a .csv, .tsv, .npz or .npy file. Save a workbook as CSV; unpack an archive."
        )
    for role, name in [("target", request.target), ("id", request.id)]:
        if name is not None and request.needs_labels:
            raise ValueError(f"{path} is not a table, so it has no {role} column {name!r}.")
    names = os.listdir(path) if path.is_dir() else []
    for reader in (_cifar, _idx):
        if any(reader.FILE_NAME.fullmatch(name) and (path / name).is_file() for name in names):
            return reader.read(path)
    return _images.read(path, request)
