"""The options that `evaluate` and `fit` share."""

import ast
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

DATA = "a CSV, TSV, npz or npy file, or a folder of images, CIFAR batches or IDX files"


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], type=_setting, metavar="NAME=VALUE",
        help="an estimator's parameter, as in metric=l1 or n_neighbors=5; may be repeated; "
        "n_neighbors=1,3,5 or reg=0.1,1 chooses among those values",
    )  # fmt: skip
    parser.add_argument(
        "--target", metavar="COLUMN", help="a table's label column, or an npy file's labels file"
    )
    parser.add_argument("--id", metavar="COLUMN", help="a column that names rows: not a feature")


def _setting(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where a value that is not a Python literal is a string."""
    name, _, value = map(str.strip, text.partition("="))
    if not (name and value):
        raise ArgumentTypeError(f"expected NAME=VALUE, as in n_neighbors=5, got {text!r}")
    literal = value.title() if value.lower() in ("true", "false", "none") else value
    try:
        return name, ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError):
        return name, value
