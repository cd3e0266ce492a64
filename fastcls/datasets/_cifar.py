"""CIFAR-10's binary form: records of a label byte, then a red, a green and a blue plane."""

import re
from pathlib import Path

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import as_codes, check_size
from fastcls.datasets._dataset import Dataset

FILE_NAME = re.compile(r"(data_batch_\d|test_batch)\.bin")
_RECORD = np.dtype([("label", "u1"), ("planes", "u1", (3, 32, 32))])
_CLASSES = 10


def read(folder: Path) -> Dataset:
    train = _part([folder / f"data_batch_{number}.bin" for number in range(1, 6)])
    test = _part([folder / "test_batch.bin"])
    return Dataset(*train, *test, _class_names(folder / "batches.meta.txt"))


def _part(paths: list[Path]) -> tuple[ndarray, ndarray]:
    images, labels = zip(*map(_batch, paths))
    return np.concatenate(images), np.concatenate(labels)


def _batch(path: Path) -> tuple[ndarray, ndarray]:
    size = path.stat().st_size
    check_size(path, size)
    if size == 0 or size % _RECORD.itemsize:
        raise ValueError(
            f"{path} is truncated or not a CIFAR-10 batch: it has {size:,} bytes, "
            f"and each image takes {_RECORD.itemsize:,}."
        )
    records = np.fromfile(path, _RECORD)
    # Copied into C order, so that estimators flatten the stack in place.
    images = np.ascontiguousarray(records["planes"].transpose(0, 2, 3, 1))
    return images, as_codes(path, records["label"], _CLASSES)


def _class_names(path: Path) -> tuple[str, ...] | None:
    if not path.exists():
        return None
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text.") from None
    names = tuple(filter(None, map(str.strip, lines)))
    if len(names) != _CLASSES:
        raise ValueError(f"{path} should name {_CLASSES} classes, one a line, not {len(names)}.")
    return names
