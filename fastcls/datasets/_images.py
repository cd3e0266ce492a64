"""Image files, with one subfolder per class, optionally within train/ and test/."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import check_size, require
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request

# Pillow cannot read HEIC unaided, but a photo should get a message and not be skipped.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".heic", ".heif"}
_MODES = {(): "L", (1,): "L", (3,): "RGB", (4,): "RGBA"}
_PARTS = [r"(\b|_)train(ing)?(\b|_)", r"(\b|_)(test(ing)?|val(id|idation)?)(\b|_)"]
_LONGEST = 512  # pixels a side; at full size, one photo would be 36 million features
_ORIENTATION = 0x0112  # EXIF values from 5 up swap the width and the height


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
    if len(shape) < 2 or shape[2:] not in _MODES:
        raise ValueError(f"{path} holds images, which cannot be converted to shape {shape}.")
    check_size(path, math.prod(shape) * (len(files) + len(tests)))
    root = path if path.is_dir() else path.parent
    ids = np.array([file.relative_to(root).as_posix() for file in files + tests])
    return Dataset(
        _stack(files, shape),
        y,
        _stack(tests, shape) if tests else None,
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
    return np.array(labels)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pillow = require(path, "PIL.Image", "Pillow", "images")
    formats = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]  # others may start programs
    formats += ["AVIF"] * (".avif" in pillow.registered_extensions())
    try:
        # Pillow warns of odd metadata and of large photos; past 179 megapixels it refuses.
        with warnings.catch_warnings(action="ignore"), pillow.open(path, formats=formats) as image:
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
        raise ValueError(f"{path} is not a readable image: {error}") from None


def _usual_shape(files: list[Path]) -> tuple[int, ...]:
    """The commonest size, within _LONGEST, and in colour if any image is."""
    sizes, colour = Counter[tuple[int, int]](), False
    for file in files:
        with _opened(file) as image:
            # Pillow reports a TIFF's size as already turned.
            turned = image.format != "TIFF" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
            sizes[image.size if turned else image.size[::-1]] += 1
            colour |= image.getbands()[0] not in ("1", "L", "I", "F")
    size = sizes.most_common(1)[0][0]
    scale = min(1, _LONGEST / max(size))
    return tuple(max(1, round(side * scale)) for side in size) + (3,) * colour


def _stack(files: list[Path], shape: tuple[int, ...]) -> ndarray:
    stack = np.empty((len(files), *shape), np.uint8)
    for out, file in zip(stack, files):
        with _opened(file) as image:
            out[:] = _pixels(image, shape).reshape(shape)
    return stack


def _pixels(image: Any, shape: tuple[int, ...]) -> ndarray:
    from PIL import Image, ImageOps

    image, mode = ImageOps.exif_transpose(image), _MODES[shape[2:]]
    if image.mode[0] in "IF":  # convert() would clip these at 255
        deep = np.asarray(image)
        if image.mode == "F" or deep.min() < 0 or deep.max() > 65535:
            raise ValueError("its pixels have 32 bits. Save it with 8 or 16.")
        image = Image.fromarray((deep >> 8).astype(np.uint8))
    if image.has_transparency_data and mode != "RGBA":  # a drawing may lie in the alpha alone
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(mode).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
