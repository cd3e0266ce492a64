"""`fastcls predict`: classify rows with a saved model, and write CSV."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from numpy import ndarray

import fastcls
from fastcls._runtime.files import replacing
from fastcls.cli import _csv, _data, _options, _output
from fastcls.datasets._request import Request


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
    parser.set_defaults(run=run)


def run(args: Namespace) -> None:
    if args.output:
        _output.check(args.output, args.model, args.data)
    model = fastcls.load(args.model)
    if not isinstance(getattr(model, "classes_", None), ndarray):
        raise ValueError(f"{args.model} is not a classifier with one output. Use it from Python.")
    if args.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{args.model} is an SVM, which has no probabilities. Drop --proba, or fit softmax."
        )
    columns = _columns(model, args)
    if args.output is None:
        _csv.write(sys.stdout, columns)
        return
    with replacing(args.output, encoding="utf-8", newline="") as file:
        _csv.write(file, columns)


def _columns(model: Any, args: Namespace) -> list[tuple[str, Any]]:
    notes = getattr(model, "_notes", None) or {}
    # The reader matches the columns by name, so the model need not ask for a DataFrame.
    features = notes.get("feature_names") or tuple(vars(model).pop("feature_names_in_", ()))
    request = Request(id=notes.get("id"), columns=tuple(features) or None, needs_labels=False)
    data = _data.for_model(args.data, request, tuple(model._row_shape))
    if data.X_test is not data.X_train:
        print(f"Predicting the test part of {args.data}.", file=sys.stderr)
    model.verbose, names, columns = True, notes.get("class_names"), list[tuple[str, Any]]()
    if data.ids_test is not None:
        heading = notes.get("id") or ("id" if data.feature_names else "path")
        columns.append((heading, map(_csv.text_cell, data.ids_test)))
    if args.proba:  # in one pass, since a search is most of kNN's time
        shares = model.predict_proba(data.X_test)
        labels = model.classes_[shares.argmax(axis=1)]
    else:
        labels = model.predict(data.X_test)
    columns.append(("prediction", map(_csv.text_cell, _data.names(labels, names))))
    if args.proba:
        classes = _data.names(model.classes_, names)
        for name, column in zip(classes, shares.T):
            columns.append((f"proba_{name}", (str(float(share)) for share in column)))
    return columns
