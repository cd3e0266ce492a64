"""Image files, with one subfolder per class, optionally within train/ and test/."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls.datasets import _pixels
from fastcls.datasets._checks import as_strings, check_size
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request

# Pillow cannot read HEIC unaided, but a photo should get a message and not be skipped.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".heic", ".heif"}
_PARTS = [r"(\b|_)train(ing)?(\b|_)", r"(\b|_)(test(ing)?|val(id|idation)?)(\b|_)"]
_LONGEST = 512  # pixels a side; at full size, one photo would be 36 million features


def read(path: Path, request: Request) -> Dataset:
    train, test = parts(path)
    files, tests = list(_files(train)), list(_files(test)) if test else []
    if not files:
        raise ValueError(f"{train} is not a known data set: it has no images, CIFAR or IDX files.")
    y, y_test = NO_LABELS, None
    if request.needs_labels:
        y = _labels(train, files)
        if test and any(file.parent != test for file in tests):
            y_test = _labels(test, tests)
        else:  # without classes it cannot be scored
            tests = []
    shape = tuple(request.image_shape or _usual_shape(files))
    if len(shape) < 2 or shape[2:] not in _pixels.MODES:
        raise ValueError(f"{path} holds images, which cannot be converted to shape {shape}.")
    check_size(path, math.prod(shape) * (len(files) + len(tests)))
    root = path if path.is_dir() else path.parent
    ids = as_strings([file.relative_to(root).as_posix() for file in files + tests])
    return Dataset(
        _stack(path, files, shape),
        y,
        _stack(path, tests, shape) if tests else None,
        y_test,
        ids_train=ids[: len(files)],
        ids_test=ids[len(files) :] if tests else None,
    )


def parts(path: Path) -> tuple[Path, Path | None]:
    """The folders of training and of test images."""
    folders = {p.name.lower(): p for p in _entries(path) if p.is_dir()} if path.is_dir() else {}
    # Without subfolders, train/ is a class, like bus/.
    if "train" in folders and any(map(Path.is_dir, _entries(folders["train"]))):
        return folders["train"], folders.get("test")
    return path, None


def _entries(folder: Path) -> list[Path]:
    paths = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))
    return sorted(paths, key=lambda path: path.name)  # the same order on every system


def _files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in SUFFIXES:
            yield path
    elif path.resolve() not in above:  # a link may lead back up
        for entry in _entries(path):
            yield from _files(entry, (*above, path.resolve()))


def _labels(folder: Path, files: list[Path]) -> ndarray:
    for file in files:
        if folder in (file, file.parent):
            raise ValueError(f"{file} has no class. Give a folder with one subfolder per class.")
    # macOS may store é as two characters.
    labels = [normalize("NFC", file.relative_to(folder).parts[0]) for file in files]
    classes = sorted(set(labels))
    words = " ".join(classes).lower()
    # Among many classes, "bullet train" and "test tube" mean what they say.
    if len(classes) <= 4 and all(re.search(part, words) for part in _PARTS):
        raise ValueError(
            f"{folder}: {' and '.join(classes)} look like parts of a data set, not classes. "
            "Name them train and test, and give each one subfolder per class."
        )
    return as_strings(labels)


def _usual_shape(files: list[Path]) -> tuple[int, ...]:
    """The commonest size, within _LONGEST, and in colour if any image is."""
    shapes = [_pixels.shape_of(file) for file in files]
    size = Counter(shape[:2] for shape in shapes).most_common(1)[0][0]
    scale = min(1, _LONGEST / max(size))
    size = tuple(max(1, round(side * scale)) for side in size)
    return (*size, 3) if any(len(shape) == 3 for shape in shapes) else size


def _stack(folder: Path, files: list[Path], shape: tuple[int, ...]) -> ndarray:
    """Of bytes, until an image needs more."""
    stack = np.zeros((len(files), *shape), np.uint8)
    for number, file in enumerate(files):
        pixels = _pixels.read(file, shape)
        if pixels.itemsize > stack.itemsize:
            check_size(folder, stack.size * pixels.itemsize)
            stack = stack.astype(pixels.dtype)
        stack[number] = pixels
    return stack
