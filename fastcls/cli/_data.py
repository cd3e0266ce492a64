"""Gets the rows that a subcommand works on."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._ops.maps import take
from fastcls._schema.cells import read_cell, spell
from fastcls._schema.schema import Schema
from fastcls.cli import _splits
from fastcls.datasets import Dataset, _images
from fastcls.datasets._read import describe_unlabelled, is_table, read
from fastcls.datasets._request import Request

_TEST_SHARE = 0.25  # as in scikit-learn's train_test_split
_MOST_FRACTIONS = 10  # distinct labels with fractions, that may still be ratings
_FEW_CLASSES = 20  # so few distinct labels, without fractions, are taken for classes
_ROWS_PER_CODE = 2  # on average. With fewer, the labels are ids
_ROWS_PER_NAMED_CLASS = 5  # with fewer, a column named target or y holds amounts


def for_training(args: Namespace) -> Dataset:
    """DATA or, without it, the digits that ship with scikit-learn."""
    if args.data is None:
        if args.target or args.id or args.test or args.drop or args.categorical:
            raise ValueError("--test and the flags that name columns need DATA, the training rows.")
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Dataset(digits.images.astype(np.uint8), digits.target)
    request = Request(
        target=args.target,
        id=args.id,
        header=args.header,
        encoding=args.encoding,
        drop=tuple(args.drop),
        categorical=tuple(args.categorical),
    )
    data = _noting_unlabelled(args.data, read(args.data, request))
    classes = np.unique(data.y_train)
    if len(classes) < 2:
        raise ValueError(f"{args.data}: every label is '{classes[0]}'; two classes are needed.")
    if data.columns and args.target is None and (kind := _other_than_classes(data, classes)):
        raise ValueError(
            f"{args.data}: column {data.target!r} would be the labels, but it looks like {kind}, "
            f"with {len(classes):,} different values in {len(data.y_train):,} rows. "
            "Name the column of classes with --target."
        )
    return data


def _noting_unlabelled(path: str, data: Dataset) -> Dataset:
    if not data.n_unlabelled:
        return data
    return replace(data, notes=(*data.notes, describe_unlabelled(path, data)))


def _other_than_classes(data: Dataset, classes: ndarray) -> str | None:
    """What the labels look like, if not like classes. The column's name has a say."""
    name = str(data.target).lower()
    rows_per_class = len(data.y_train) / len(classes)
    values = [read_cell(label.replace(",", ".")) for label in classes.tolist()]
    numbers = np.array([value for value in values if not isinstance(value, str)])
    are_numbers = 2 * len(numbers) > len(values)
    if are_numbers and (numbers != numbers.round()).any():
        return "a measurement" if len(numbers) > _MOST_FRACTIONS else None
    if len(classes) <= _FEW_CLASSES or name in ("label", "class"):
        return None
    is_named = name in ("target", "y")  # as what a regression predicts is, too
    if not are_numbers:
        are_rare = rows_per_class < _ROWS_PER_CODE
        return "ids, dates or free text" if are_rare and not is_named else None
    are_consecutive = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    if are_consecutive:
        return "ids" if rows_per_class < _ROWS_PER_CODE else None
    if is_named and rows_per_class >= _ROWS_PER_NAMED_CLASS:
        return None
    return "a measurement"


def describe(data: Dataset, args: Namespace) -> Schema:
    """How the training rows were read. It has no encoder yet."""
    return Schema(
        class_names=data.class_names,
        columns=[column.name for column in data.columns] or None,
        features=data.feature_names,
        target=data.target if data.columns else None,
        id=args.id,
        first_index=data.first_index,
    )


def request_like(schema: Schema, row_shape: tuple[int, ...], args: Namespace) -> Request:
    """For unlabelled rows, to be read as the training rows were."""
    return Request(
        id=schema.id,
        header=args.header,
        encoding=args.encoding,
        categorical=tuple(schema.categorical),
        needs_labels=False,
        columns=schema.features,
        column_orders=schema.column_orders,
        allows_gaps=schema.encoder is not None,
        row_shape=(len(schema.features),) if schema.features else row_shape,
        first_index=schema.first_index,
    )


def for_model(path: str, request: Request) -> Dataset:
    """The rows to predict, as the test part: the file's own, or else all that it has."""
    data = _noting_unlabelled(path, read(path, request))
    if data.X_test is None:
        data = replace(data, X_test=data.X_train, y_test=data.y_train, ids_test=data.ids_train)
    found = data.X_test.shape[1:]
    shape = request.row_shape or ()
    both_images = min(len(found), len(shape)) > 1
    if math.prod(found) != math.prod(shape) or (both_images and found[:2] != shape[:2]):
        raise ValueError(f"{path} has rows of shape {found}, but the training rows had {shape}.")
    if request.categorical and not data.columns:
        raise ValueError(f"{path} is not a table, but the training rows had categories.")
    return data


def with_test_part(data: Dataset, args: Namespace) -> Dataset:
    """The data with a test part whose labels are `names`, and a note on where that came from."""
    if args.test:
        test = _test_file(data, args)
        notes = [f"Test rows: from {args.test}.", *test.notes]
        if data.X_test is not None:
            notes.append(f"The test part of {args.data} is unused.")
    elif data.X_test is not None:
        test = data
        notes = ["Test rows: the data set's own."]
    else:
        train, held = _splits.hold_out(data.y_train, _TEST_SHARE)
        test = replace(data, X_test=_rows(data.X_train, held), y_test=data.y_train[held])
        data = replace(data, X_train=_rows(data.X_train, train), y_train=data.y_train[train])
        notes = ["Test rows: a quarter of each class, held out with a fixed seed."]
    if test.y_test is None:
        raise ValueError(f"{args.test or args.data}: the test rows have no labels.")
    truth = names(test.y_test, test.class_names or data.class_names)
    return replace(data, X_test=test.X_test, y_test=truth, notes=(*notes, *data.notes))


def _test_file(data: Dataset, args: Namespace) -> Dataset:
    path = Path(args.test).expanduser()
    if path.suffix.lower() == ".npy":
        raise ValueError(f"--test {args.test} has no labels. Give an npz with X and y.")
    target = None
    if data.columns and is_table(path):
        target = data.target
    elif path.suffix.lower() == Path(args.data).suffix.lower():
        target = args.target
    request = replace(
        request_like(describe(data, args), data.X_train.shape[1:], args),
        target=target,
        id=args.id if is_table(path) else None,
        categorical=tuple(column.name for column in data.columns if column.role == "category"),
        needs_labels=True,
        allows_gaps=bool(data.columns),
    )
    test = for_model(args.test, request)
    if test.X_test is test.X_train and len(parts := _images.parts(path)) > 1:
        raise ValueError(
            f"{args.test}: {parts[1].name}/ has no labels. Give it one subfolder per class."
        )
    return test


def _rows(X: Any, row_ids: ndarray) -> Any:
    if isinstance(X, ndarray):
        return take(X, row_ids)
    return X.iloc[row_ids] if hasattr(X, "iloc") else X[row_ids]


def names(labels: ndarray, class_names: Sequence[str] | None) -> ndarray:
    """The labels as text, in which form those of different files can be compared."""
    distinct, codes = np.unique(labels, return_inverse=True)
    named = dict(enumerate(class_names or ()))
    return np.array([named.get(label, spell(label)) for label in distinct.tolist()], object)[codes]
