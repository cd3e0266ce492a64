"""`fastcls predict`: classify rows with a saved model, and write CSV."""

import csv
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import fastcls
from fastcls.cli import _data, _options, _output
from fastcls.datasets._request import Request

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")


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
    if args.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{args.model} is an SVM, which has no probabilities. Drop --proba, or fit softmax."
        )
    columns = _columns(model, args)
    path = args.output
    with open(path, "w", encoding="utf-8", newline="") if path else nullcontext(sys.stdout) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_as_text(name) for name, _ in columns)
        writer.writerows(zip(*(cells for _, cells in columns)))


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
        columns.append((heading, map(_as_text, data.ids_test)))
    if args.proba:  # in one pass, since a search is most of kNN's time
        shares = model.predict_proba(data.X_test)
        labels = model.classes_[shares.argmax(axis=1)]
    else:
        labels = model.predict(data.X_test)
    columns.append(("prediction", map(_as_text, _data.names(labels, names))))
    if args.proba:
        classes = _data.names(model.classes_, names)
        columns += [(f"proba_{name}", map(float, p)) for name, p in zip(classes, shares.T)]
    return columns


def _as_text(cell: object) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    text = str(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
