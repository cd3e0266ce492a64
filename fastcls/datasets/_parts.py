"""Finds the features and the labels of each part among a file's named arrays."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy import ndarray

from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request

VALIDATION = ("val", "valid", "validation")
_FEATURES = ("x", "features", "embeddings", "images")
_LABELS = ("y", "labels", "label")
_CHECKED_VALUES = 2**20  # at once, since a mapped file may be larger than memory


def read_parts(
    path: Path, names: Iterable[str], get: Callable[[str], ndarray], request: Request
) -> Dataset:
    """`get` reads the array of a name."""
    request.refuse_columns(path, takes_target=True)
    arrays = _Arrays(path, list(names), get, request.needs_labels)
    if len(arrays.names) == 1 and not request.needs_labels:
        return Dataset(as_features(*arrays.read(*arrays.names)), NO_LABELS)
    has_parts = arrays.find(_FEATURES, "train") and not arrays.find(_FEATURES, "")
    if not has_parts and "x_train" not in arrays.names:
        only = next((p for p in ("", "test", *VALIDATION) if arrays.find(_FEATURES, p)), "")
        X, y, target = arrays.part(only, request.target)
        return Dataset(X, y, target=target, notes=arrays.unused())
    if request.target is not None and request.needs_labels:
        raise ValueError(f"{path} has its labels in y_train, so it takes no target.")
    X, y, target = arrays.part("train")
    part = next(filter(arrays.has_part, ("test", *VALIDATION)), None)
    if part is None and arrays.names.keys() & {"x_test", "y_test"}:
        part = "test"  # whose missing half is then named
    if part is None:
        return Dataset(X, y, target=target, notes=arrays.unused())
    X_test, y_test, _ = arrays.part(part)
    name = arrays.find(_FEATURES, part)
    if X_test.shape[1:] != X.shape[1:]:
        raise ValueError(
            f"{path}: {name} has shape {X_test.shape}, but the training rows have {X.shape}."
        )
    if request.needs_labels and (y.dtype.kind == "U") != (y_test.dtype.kind == "U"):
        raise ValueError(f"{path}: one part's array of labels is text, and the other is numbers.")
    notes = arrays.unused()
    if part in VALIDATION:
        notes = (f"The validation part, {name}, is the test part, as there is no other.", *notes)
    return Dataset(X, y, X_test, y_test, target=target, notes=notes)


class _Arrays:
    """A file's arrays, by their names in lower case."""

    def __init__(
        self, path: Path, names: list[str], get: Callable[[str], ndarray], needs_labels: bool
    ) -> None:
        self.path = path
        self.get = get
        self.needs_labels = needs_labels
        self.names = {name.lower(): name for name in names}
        self.used: set[str] = set()
        if len(self.names) < len(names):
            raise ValueError(f"{path} has arrays whose names differ only in case. Rename one.")

    def find(self, words: tuple[str, ...], part: str) -> str | None:
        """The part's name may come last or first: x_train, train_labels."""
        for word in words:
            for key in (f"{word}_{part}", f"{part}_{word}") if part else (word,):
                if key in self.names:
                    return key
        return None

    def has_part(self, part: str) -> bool:
        has_labels = self.find(_LABELS, part) or not self.needs_labels
        return bool(self.find(_FEATURES, part) and has_labels)

    def read(self, key: str) -> tuple[str, ndarray]:
        """The words that name it in a message, and the array."""
        if key not in self.names:
            raise ValueError(
                f"{self.path} has no array {key!r}; it has {', '.join(self.names) or 'none'}. "
                "Save X and y, features and labels, or x_train, y_train, x_test and y_test."
            )
        self.used.add(key)
        return f"{self.path}, array {key!r}", self.get(self.names[key])

    def part(self, part: str, target: str | None = None) -> tuple[ndarray, ndarray, str | None]:
        """The features, the labels and the name of those."""
        suffix = f"_{part}" if part else ""
        X = as_features(*self.read(self.find(_FEATURES, part) or f"x{suffix}"))
        if not self.needs_labels:
            return X, NO_LABELS, None
        key = target.lower() if target else self.find(_LABELS, part) or f"y{suffix}"
        return X, as_labels(*self.read(key), len(X)), self.names[key]

    def unused(self) -> tuple[str, ...]:
        names = [name for key, name in self.names.items() if key not in self.used]
        return (f"Unused arrays: {', '.join(names)}.",) if names and self.needs_labels else ()


def as_features(source: Path | str, X: ndarray) -> ndarray:
    if X.ndim < 2 or not X.size or X.dtype.kind not in "buif":
        raise ValueError(f"{source} should hold rows of numbers, not {X.dtype} of shape {X.shape}.")
    _check_finite(source, X)
    return X


def as_labels(source: Path | str, y: ndarray, n_rows: int) -> ndarray:
    if y.shape not in [(n_rows,), (n_rows, 1)] or y.dtype.kind not in "buifSU":
        raise ValueError(
            f"{source} should hold {n_rows:,} labels, one a row, not {y.dtype} of shape {y.shape}."
        )
    _check_finite(source, y)
    try:
        return np.char.decode(y.ravel(), "utf-8") if y.dtype.kind == "S" else y.ravel()
    except UnicodeDecodeError:
        raise ValueError(f"{source} has labels that are not UTF-8 text.") from None


def _check_finite(source: Path | str, array: ndarray) -> None:
    if array.dtype.kind != "f":
        return
    width = array[:1].size
    step = max(1, _CHECKED_VALUES // width)
    for start in range(0, len(array), step):
        finite = np.isfinite(array[start : start + step])
        if not finite.all():
            row, column = divmod(int(finite.argmin()), width)
            raise ValueError(
                f"{source}: row {start + row + 1}, column {column + 1} is NaN or infinite."
            )
