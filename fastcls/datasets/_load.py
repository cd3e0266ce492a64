"""Picks the reader for a path."""

import os
from pathlib import Path

from fastcls.datasets import _cifar, _idx
from fastcls.datasets._dataset import Dataset


def load(path: str | os.PathLike[str], *, target: str | None = None) -> Dataset:
    """Read a CIFAR-10 binary folder, or a folder of IDX files (as MNIST), gzipped or not.

    `target` names the label column of a table; these formats have none. A missing or damaged
    file, or one that decodes to more than 16 GiB, raises an OSError or ValueError that names it.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder.")
    names = os.listdir(path) if path.is_dir() else []
    for reader in (_cifar, _idx):
        if any(map(reader.FILE_NAME.fullmatch, names)):
            if target is not None:
                raise ValueError(f"{path} holds images, so it has no target column {target!r}.")
            return reader.read(path)
    raise ValueError(
        f"{path} is not a known data set. Give the folder that holds CIFAR-10's binary files "
        "(data_batch_1.bin, ...) or IDX files (train-images-idx3-ubyte, ...)."
    )
