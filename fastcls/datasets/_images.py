"""Image files, with one subfolder per class, optionally within train/ and test/."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls.datasets import _pixels
from fastcls.datasets._checks import as_strings, check_size
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._parts import VALIDATION
from fastcls.datasets._request import Request

# Pillow cannot read HEIC unaided, but a photo should get a message and not be skipped.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".heic", ".heif"}
_PARTS = [r"(\b|_)train(ing)?(\b|_)", r"(\b|_)(test(ing)?|val(id|idation)?)(\b|_)"]
_MOST_PARTS = 4  # folders that may be training, validation, test and one more
_LONGEST = 512  # pixels a side; at full size, one photo would be 36 million features


def read(path: Path, request: Request) -> Dataset:
    train, *others = parts(path)
    files = list(_images(train))
    if not files:
        raise ValueError(f"{train} is not a known data set: it has no images, CIFAR or IDX files.")
    test = next((part for part in others if _is_usable(part, request)), None)
    tests = list(_images(test)) if test else []
    y = NO_LABELS
    y_test = None
    if request.needs_labels:
        y = _labels(train, files)
        y_test = _labels(test, tests) if test else None
    shape = tuple(request.row_shape or ())
    if len(shape) not in (2, 3):
        shape = _usual_shape(files)
    if shape[2:] not in _pixels.MODES:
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
        notes=tuple(_notes(path, train, test)),
    )


def parts(path: Path) -> list[Path]:
    """The folder of training images, then those that may be the test part, best first."""
    folders = {p.name.lower(): p for p in _entries(path) if p.is_dir()} if path.is_dir() else {}
    # Without subfolders, train/ is a class, like bus/.
    if "train" in folders and any(map(Path.is_dir, _entries(folders["train"]))):
        return [folders[name] for name in ("train", "test", *VALIDATION) if name in folders]
    return [path]


def _is_usable(part: Path, request: Request) -> bool:
    """Images outside class folders can be predicted, but not scored."""
    return any(file.parent != part or not request.needs_labels for file in _images(part))


def _notes(path: Path, train: Path, test: Path | None) -> Iterator[str]:
    if test and test.name.lower() in VALIDATION:
        yield f"The validation part, {test.name}/, is the test part, as there is no other."
    if train != path:
        unused = [f"{p.name}/" for p in _entries(path) if p.is_dir() and p not in (train, test)]
        if unused:
            yield f"Unused folders: {', '.join(unused)}."
    read = chain.from_iterable(map(_files, [train, test] if test else [train]))
    skipped = [file for file in read if file.suffix.lower() not in SUFFIXES]
    if skipped:
        yield f"Skipped files that are no images: {len(skipped):,}, such as {skipped[0]}."


def _entries(folder: Path) -> list[Path]:
    paths = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))
    return sorted(paths, key=lambda path: path.name)  # the same order on every system


def _images(path: Path) -> Iterator[Path]:
    return (file for file in _files(path) if file.suffix.lower() in SUFFIXES)


def _files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.is_dir():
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
    if len(classes) <= _MOST_PARTS and all(re.search(part, words) for part in _PARTS):
        advice = "Name them train and test, and give"
        if {"train", "test"} <= set(words.split()):
            advice = "Labels are not read from a table beside them: give"
        raise ValueError(
            f"{folder}: {' and '.join(classes)} look like parts of a data set, not classes. "
            f"{advice} each one subfolder per class."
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
