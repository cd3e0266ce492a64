"""`fastcls predict`: classify rows with a saved model, and write CSV."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._runtime.files import replacing
from fastcls._schema.cells import folded
from fastcls._schema.schema import Schema
from fastcls.cli import _classes, _csv, _data, _options, _output, _saved
from fastcls.cli._judging.answers import class_scores
from fastcls.datasets import Dataset

Columns = list[tuple[str, Iterable[str]]]  # each one's heading and cells


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Write CSV with the class of each row, or of the test part if there is one."
    )
    _options.add_saved_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="the file to write (default: print)"
    )
    parser.add_argument("--proba", action="store_true", help="add each class's probability")
    parser.add_argument("--scores", action="store_true", help="add a linear model's class scores")
    parser.add_argument(
        "--threshold",
        type=_probability,
        metavar="P",
        help="predict the positive class wherever its probability is P or more",
    )
    _options.add_reading(parser)
    parser.set_defaults(run=run)


def _probability(text: str) -> float:
    probability = _options.as_float(text)
    if not 0 <= probability <= 1:
        raise ArgumentTypeError(f"expected a probability from 0 to 1, got {text!r}")
    return probability


def run(args: Namespace) -> None:
    if args.output:
        _output.check(args.output, args.model, args.data)
    model = _saved.read(args.model)
    positive = model.positive(args.positive)
    _check_flags(model, positive, args)
    schema = model.schema
    data = _data.for_model(args.data, _data.request_like(schema, model.row_shape, args))
    if data.X_test is not data.X_train:
        print(f"Predicting the test part of {args.data}.", file=sys.stderr)
    for note in data.notes:
        print(note, file=sys.stderr)
    if args.threshold is not None:
        print(f"Predicting {positive} from a probability of {args.threshold:g}.", file=sys.stderr)
    columns: Columns = []
    if data.ids_test is not None:
        columns.append((_id_heading(schema, data), map(_csv.text_cell, data.ids_test)))
    columns += _answers(model, schema.encode(data.X_test, verbose=True), positive, args)
    if args.output is None:
        _csv.write(sys.stdout, columns)
        return
    with replacing(args.output, encoding="utf-8", newline="") as file:
        _csv.write(file, columns)


def _check_flags(model: _saved.Model, positive: str | None, args: Namespace) -> None:
    has_threshold = args.threshold is not None
    if (args.proba or has_threshold) and not hasattr(model.estimator, "predict_proba"):
        raise ValueError(
            f"{args.model} is an SVM, which has no probabilities for "
            f"{'--proba' if args.proba else '--threshold'}. Use --scores, or fit softmax."
        )
    if args.scores and not hasattr(model.estimator, "decision_function"):
        raise ValueError(f"{args.model} is no linear model, so it has no --scores. Use --proba.")
    if has_threshold and len(model.classes) != 2:
        raise ValueError(
            f"--threshold needs two classes, but {args.model} has {len(model.classes):,}."
        )
    if has_threshold and positive is None:
        raise ValueError(
            f"--threshold: {args.model} does not tell which class is positive. Name it with "
            "--positive."
        )


def _answers(model: _saved.Model, X: Any, positive: str | None, args: Namespace) -> Columns:
    estimator = model.estimator
    classes = model.classes
    if args.proba or args.threshold is not None:  # in one pass, as a search is most of kNN's time
        shares = estimator.predict_proba(X)
        places = shares.argmax(axis=1)
        if args.threshold is not None:
            sought = classes.index(str(positive))
            places = np.where(shares[:, sought] >= args.threshold, sought, 1 - sought)
        labels = np.array(classes, object)[places]
    else:
        labels = _classes.names(estimator.predict(X), model.schema.class_names)
    columns: Columns = [("prediction", map(_csv.text_cell, labels))]
    if args.proba:
        columns += _of_each_class("proba", classes, shares)
    if args.scores:
        columns += _of_each_class("score", classes, class_scores(estimator, X))
    return columns


def _of_each_class(prefix: str, classes: list[str], values: ndarray) -> Columns:
    return [
        (f"{prefix}_{name}", (str(float(value)) for value in column))
        for name, column in zip(classes, values.T)
    ]


def _id_heading(schema: Schema, data: Dataset) -> str:
    """The model's own name for the ids, if it was that column that gave them."""
    if not data.columns:
        return "path"
    found = next(column.name for column in data.columns if column.role == "id")
    sought = schema.id or schema.carried
    return sought if sought and folded(sought) == folded(found) else "id"
