"""Gets the rows that a subcommand works on."""

import math
import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastcls._schema.classes import spelled_like
from fastcls._schema.features import Reading
from fastcls._schema.schema import Schema
from fastcls.cli import _classes, _leaks, _targets
from fastcls.datasets import Dataset, _images
from fastcls.datasets._read import describe_unlabelled, is_table, is_workbook, read
from fastcls.datasets._request import Request


def for_training(args: Namespace) -> Dataset:
    """DATA or, without it, the digits that ship with scikit-learn."""
    test = getattr(args, "test", None)
    if args.data is None:
        lists = args.drop, args.categorical, args.number, args.text
        if any([args.target, args.id, args.group, args.time, test, args.sheet, *lists]):
            raise ValueError("--test and the flags that name columns need DATA, the training rows.")
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Dataset(digits.images.astype(np.uint8), digits.target)
    is_for_test = test and is_workbook(test) and not is_workbook(args.data)
    request = replace(
        _request(args),
        target=args.target,
        id=args.id,
        sheet=None if is_for_test else args.sheet,
        drop=tuple(args.drop),
        categorical=tuple(args.categorical),
        numbers=tuple(args.number),
        text=tuple(args.text),
        group=args.group,
        time=args.time,
    )
    data = _noting_unlabelled(args.data, read(args.data, request))
    classes = np.unique(data.y_train)
    if len(classes) < 2:
        message = f"{args.data}: every label is '{classes[0]}'; two classes are needed."
        if data.n_unlabelled:
            message += f" {describe_unlabelled(args.data, data)}"
            message += " If a word such as NULL is a class, pass --missing ''."
        raise ValueError(message)
    if data.columns and args.target is None:
        _targets.check(args.data, data, classes)
    return data


def _request(args: Namespace) -> Request:
    reading = Reading(args.missing, args.decimal)
    return Request(header=args.header, encoding=args.encoding, sheet=args.sheet, reading=reading)


def _noting_unlabelled(path: str, data: Dataset) -> Dataset:
    if not data.n_unlabelled:
        return data
    return replace(data, notes=(*data.notes, describe_unlabelled(path, data)))


def request_like(schema: Schema, row_shape: tuple[int, ...], args: Namespace) -> Request:
    """For unlabelled rows, to be read as the training rows were."""
    return replace(
        _request(args),
        id=schema.id or schema.carried,
        needs_labels=False,
        schema=schema,
        row_shape=(len(schema.features),) if schema.features else row_shape,
    )


def for_model(path: str, request: Request) -> Dataset:
    """The rows to predict, as the test part: the file's own, or else all that it has."""
    data = _noting_unlabelled(path, read(path, request))
    if data.X_test is None:
        data = replace(
            data,
            X_test=data.X_train,
            y_test=data.y_train,
            ids_test=data.ids_train,
            rows_test=data.rows_train,
        )
    found = data.X_test.shape[1:]
    shape = request.row_shape or ()
    both_images = min(len(found), len(shape)) > 1
    if math.prod(found) != math.prod(shape) or (both_images and found[:2] != shape[:2]):
        raise ValueError(f"{path} has rows of shape {found}, but the training rows had {shape}.")
    schema = request.schema or Schema()
    if (schema.categorical or schema.text) and not data.columns:
        raise ValueError(f"{path} is not a table, but the training rows had categories or text.")
    return data


def labelled(source: str, request: Request, classes: list[str]) -> Dataset:
    """Rows to score a model on, as the test part. Their labels are names, as `classes` are."""
    test = for_model(source, replace(request, needs_labels=True))
    parts = [] if test.columns else _images.parts(Path(source).expanduser())
    if test.X_test is test.X_train and len(parts) > 1:
        raise ValueError(
            f"{source}: {parts[1].name}/ has no labels. Give it one subfolder per class."
        )
    if test.y_test is None:
        raise ValueError(f"{source}: the test rows have no labels.")
    schema = request.schema or Schema()
    truth = _classes.names(test.y_test, test.class_names or schema.class_names)
    if schema.features or test.columns:
        truth = spelled_like(truth, np.array(classes, object))
    return replace(test, y_test=truth)


def with_test_file(data: Dataset, schema: Schema, args: Namespace) -> Dataset:
    """The data with the rows of --test for its test part. Their labels are names."""
    path = Path(args.test).expanduser()
    if path.suffix.lower() == ".npy":
        raise ValueError(f"--test {args.test} has no labels. Give an npz with X and y.")
    target = None
    if data.columns and is_table(path):
        target = data.target
    elif path.suffix.lower() == Path(args.data).suffix.lower():
        target = args.target
    whose = next(iter(_leaks.id_columns(data, args)), None)
    request = replace(
        request_like(schema, data.X_train.shape[1:], args),
        target=target,
        id=(whose or args.id or schema.id or schema.carried) if is_table(path) else None,
        sheet=args.sheet if is_workbook(path) else None,
    )
    test = labelled(args.test, request, list(_classes.counts(data.y_train, data.class_names)))
    if whose and (whose, "id") in [(column.name, column.role) for column in test.columns]:
        _warn_of_known_ids(whose, data, test)
    return replace(
        data,
        X_test=test.X_test,
        y_test=test.y_test,
        ids_test=test.ids_test,
        rows_test=test.rows_test,
        notes=(*test.notes, *data.notes),
    )


def _warn_of_known_ids(name: str, data: Dataset, test: Dataset) -> None:
    """The user chose this split, and may well mean to predict for the same people."""
    assert test.ids_test is not None
    known = {text.lstrip("0") for text in data.groups[name].distinct}  # since 007 was read as 7
    count = sum(text.lstrip("0") in known for text in test.ids_test.tolist() if text)
    if count:
        warnings.warn(
            f"Test rows whose {name} is among the training rows: {count:,} of "
            f"{len(test.ids_test):,}. The scores may be too high for a new one.",
            stacklevel=1,
        )
