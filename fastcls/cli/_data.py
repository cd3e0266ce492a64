"""Gets the rows that a subcommand works on."""

import math
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy import ndarray

from fastcls._ops.maps import take
from fastcls.cli import _splits
from fastcls.datasets import Dataset, _images
from fastcls.datasets._read import read
from fastcls.datasets._request import Request


def for_training(args: Namespace) -> Dataset:
    """DATA or, without it, the digits that ship with scikit-learn."""
    if args.data is None:
        if args.target or args.id or args.test:
            raise ValueError("--test, --target and --id need DATA, the training rows.")
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Dataset(digits.images.astype(np.uint8), digits.target)
    data = read(args.data, Request(target=args.target, id=args.id))
    if len(classes := np.unique(data.y_train)) < 2:
        raise ValueError(f"{args.data}: every label is '{classes[0]}'; two classes are needed.")
    return data


def for_model(path: str, request: Request, shape: tuple[int, ...]) -> Dataset:
    """The rows to predict, as the test part: the file's own, or else all that it has."""
    request = replace(request, image_shape=shape if len(shape) in (2, 3) else None)
    try:
        data = read(path, request)
    except ValueError as error:
        if request.id is None or f"no column {request.id!r}" not in str(error):
            raise
        data = read(path, replace(request, id=None))  # new rows need no ids
    if data.X_test is None:
        data = replace(data, X_test=data.X_train, y_test=data.y_train, ids_test=data.ids_train)
    assert data.X_test is not None
    found = data.X_test.shape[1:]
    both_images = min(len(found), len(shape)) > 1
    if math.prod(found) != math.prod(shape) or (both_images and found[:2] != shape[:2]):
        raise ValueError(f"{path} has rows of shape {found}, but the training rows had {shape}.")
    return data


def with_test_part(data: Dataset, args: Namespace) -> tuple[Dataset, str]:
    """The data with a test part whose labels are `names`, and a note on where that came from."""
    if args.test:
        if Path(args.test).suffix.lower() == ".npy":
            raise ValueError(f"--test {args.test} has no labels. Give an npz with X and y.")
        both_npz = all(path.lower().endswith(".npz") for path in (args.data, args.test))
        target = args.target if both_npz else data.target if data.feature_names else None
        request = Request(target=target, id=args.id, columns=data.feature_names)
        test, note = for_model(args.test, request, data.X_train.shape[1:]), f"from {args.test}"
        if test.X_test is test.X_train and _images.parts(Path(args.test).expanduser())[1]:
            raise ValueError(f"{args.test}: test/ has no labels. Give it one subfolder per class.")
    elif data.X_test is not None:
        test, note = data, "the data set's own"
    else:
        (train, held), X, y = _splits.hold_out(data.y_train, 0.25), data.X_train, data.y_train
        data = replace(data, X_train=take(X, train), y_train=y[train])
        test = replace(data, X_test=take(X, held), y_test=y[held])
        note = "a quarter of each class, held out with a fixed seed"
    if test.y_test is None:
        raise ValueError(f"{args.test or args.data}: the test rows have no labels.")
    truth = names(test.y_test, test.class_names or data.class_names)
    return replace(data, X_test=test.X_test, y_test=truth), f"Test rows: {note}."


def names(labels: ndarray, class_names: Sequence[str] | None) -> ndarray:
    """The labels as text, in which form those of different files can be compared."""
    distinct, codes = np.unique(labels, return_inverse=True)
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in distinct.tolist()]
    named = dict(enumerate(class_names or ()))
    return np.array([named.get(value, str(value)) for value in values], object)[codes]
