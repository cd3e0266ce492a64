"""`fastcls predict`: classify rows with a saved model, and write CSV."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from numpy import ndarray

from fastcls._runtime.files import replacing
from fastcls._schema.cells import folded
from fastcls._schema.schema import Schema
from fastcls.cli import _csv, _data, _options, _output
from fastcls.datasets import Dataset


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Write CSV with the class of each row, or of the test part if there is one."
    )
    parser.add_argument("model", metavar="MODEL", help="a file from `fastcls fit` or fastcls.save")
    parser.add_argument("data", metavar="DATA", help=_options.DATA)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="the file to write (default: print)"
    )
    parser.add_argument("--proba", action="store_true", help="add each class's probability")
    _options.add_reading(parser)
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    if args.output:
        _output.check(args.output, args.model, args.data)
    from fastcls._store import files

    saved = files.read(args.model)
    model = saved.estimator
    if not isinstance(getattr(model, "classes_", None), ndarray):
        raise ValueError(f"{args.model} is not a classifier with one output. Use it from Python.")
    if args.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{args.model} is an SVM, which has no probabilities. Drop --proba, or fit softmax."
        )
    schema = saved.schema or Schema()
    if hasattr(model, "feature_names_in_"):  # fitted in Python, on a DataFrame
        schema = saved.schema or Schema(features=model.feature_names_in_.tolist())
        del model.feature_names_in_  # the reader matches the columns, and gives an array
    data = _data.for_model(args.data, _data.request_like(schema, saved.row_shape, args))
    if data.X_test is not data.X_train:
        print(f"Predicting the test part of {args.data}.", file=sys.stderr)
    for note in data.notes:
        print(note, file=sys.stderr)
    columns = _columns(model.set_params(verbose=True), schema, data, args.proba)
    if args.output is None:
        _csv.write(sys.stdout, columns)
        return
    with replacing(args.output, encoding="utf-8", newline="") as file:
        _csv.write(file, columns)


def _columns(model: Any, schema: Schema, data: Dataset, proba: bool) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = []
    if data.ids_test is not None:
        columns.append((_id_heading(schema, data), map(_csv.text_cell, data.ids_test)))
    X = schema.encode(data.X_test)
    if proba:  # in one pass, since a search is most of kNN's time
        shares = model.predict_proba(X)
        labels = model.classes_[shares.argmax(axis=1)]
    else:
        labels = model.predict(X)
    columns.append(("prediction", map(_csv.text_cell, _data.names(labels, schema.class_names))))
    if proba:
        for name, column in zip(_data.names(model.classes_, schema.class_names), shares.T):
            columns.append((f"proba_{name}", (str(float(share)) for share in column)))
    return columns


def _id_heading(schema: Schema, data: Dataset) -> str:
    """The model's own name for the ids, if it was that column that gave them."""
    if not data.columns:
        return "path"
    found = next(column.name for column in data.columns if column.role == "id")
    sought = schema.id or schema.carried
    return sought if sought and folded(sought) == folded(found) else "id"
