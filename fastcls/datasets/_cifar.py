"""CIFAR-10 and CIFAR-100, binary or pickled. An image is a red, a green and a blue plane."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import as_codes, check_size
from fastcls.datasets._dataset import Dataset
from fastcls.datasets._pickle import read_dict

FILE_NAME = re.compile(r"(data_batch_\d|test_batch|train|test)(\.bin)?")
_PIXELS = 3 * 32 * 32


def read(folder: Path) -> Dataset:
    files = [p for p in folder.iterdir() if FILE_NAME.fullmatch(p.name) and p.is_file()]
    end = max(path.suffix for path in files)
    if any("batch" in path.name for path in files):
        n_classes = 10
        train = [f"data_batch_{i}" for i in range(1, 6)]
        test = ["test_batch"]
        meta = "batches.meta.txt" if end else "batches.meta"
    else:
        n_classes = 100
        train = ["train"]
        test = ["test"]
        meta = "fine_label_names.txt" if end else "meta"
    X, y = _part([folder / (name + end) for name in train], n_classes)
    X_test, y_test = _part([folder / (name + end) for name in test], n_classes)
    return Dataset(X, y, X_test, y_test, _class_names(folder / meta, n_classes))


def _part(paths: list[Path], n_classes: int) -> tuple[ndarray, ndarray]:
    check_size(paths[0], sum(path.stat().st_size for path in paths))
    images = []
    codes = []
    for path in paths:
        planes, labels = _binary(path, n_classes) if path.suffix else _pickled(path)
        # Copied into C order, so that estimators flatten the stack in place.
        images.append(np.ascontiguousarray(planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)))
        codes.append(as_codes(path, labels, n_classes))
    return np.concatenate(images), np.concatenate(codes)


def _binary(path: Path, n_classes: int) -> tuple[ndarray, ndarray]:
    lead = 1 if n_classes == 10 else 2  # CIFAR-100's coarse label precedes the fine one
    size = path.stat().st_size
    if size == 0 or size % (lead + _PIXELS):
        raise ValueError(
            f"{path} is truncated or not a CIFAR-{n_classes} batch: it has {size:,} bytes, "
            f"and each image takes {lead + _PIXELS:,}."
        )
    records = np.fromfile(path, np.uint8).reshape(-1, lead + _PIXELS)
    return records[:, lead:], records[:, lead - 1]


def _pickled(path: Path) -> tuple[ndarray, ndarray]:
    batch = read_dict(path)
    planes: Any = batch.get("data")
    labels = batch.get("fine_labels", batch.get("labels"))
    is_bytes = isinstance(planes, ndarray) and planes.dtype == "u1"
    if not is_bytes or planes.shape[1:] != (_PIXELS,):
        raise ValueError(f"{path} is not a CIFAR batch: it lacks uint8 data of shape (N, 3072).")
    labels = labels.tolist() if isinstance(labels, ndarray) else labels
    if not isinstance(labels, list) or list(map(type, labels)) != [int] * len(planes):
        raise ValueError(f"{path} should have an integer label for each of {len(planes):,} images.")
    return planes, np.array(labels)


def _class_names(path: Path, n_classes: int) -> tuple[str, ...] | None:
    if not path.exists():
        return None
    try:
        if path.suffix == ".txt":
            lines = path.read_text("utf-8-sig").splitlines()
        else:
            meta = read_dict(path)
            listed = meta.get("fine_label_names", meta.get("label_names"))
            listed = listed if isinstance(listed, list) else []
            lines = [name.decode() if isinstance(name, bytes) else str(name) for name in listed]
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    names = tuple(filter(None, map(str.strip, lines)))
    if len(names) != n_classes:
        raise ValueError(f"{path} should name {n_classes} classes, not {len(names)}.")
    return names
