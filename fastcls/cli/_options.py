"""The options that the subcommands share."""

import ast
import math
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

DATA = (
    "a table (CSV or the like, ARFF, Excel, Parquet); a LIBSVM, npz, npy or safetensors file; "
    "or a folder of Parquet files, images, CIFAR batches or IDX files"
)
_SEEDS = 2**32  # that NumPy's RandomState takes


def add_training(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="an estimator's parameter, as in metric=l1 or n_neighbors=5; may be repeated; "
        "n_neighbors=1,3,5, reg=0.1,1 or C=1,10 chooses among those values",
    )
    add_target(parser)
    parser.add_argument("--id", metavar="COLUMN", help="a column that names rows: not a feature")
    meanings = {
        "--drop": "to leave out",
        "--categorical": "that holds categories",
        "--number": "that holds numbers, though it may look like row numbers, ids or dates",
        "--text": "that holds free text, though it may look like names or categories",
    }
    for flag, meaning in meanings.items():
        parser.add_argument(
            flag,
            action="append",
            default=[],
            metavar="COLUMN",
            help=f"a column {meaning}; may be repeated",
        )
    parser.add_argument(
        "--group", metavar="COLUMN", help="no split parts the rows of one value of this column"
    )
    parser.add_argument(
        "--time", metavar="COLUMN", help="every split holds out the latest rows by this column"
    )
    parser.add_argument(
        "--positive", metavar="LABEL", help="of two classes, the one sought (default: the rarer)"
    )
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="of the splits and the fits (default: 0)"
    )
    add_reading(parser)


def add_target(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", metavar="COLUMN", help="a table's label column, or an npy file's labels file"
    )


def add_saved_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `fastcls fit` or fastcls.save")
    parser.add_argument("data", metavar="DATA", help=DATA)
    parser.add_argument(
        "--positive",
        metavar="LABEL",
        help="of two classes, the one sought (default: as in the fit)",
    )


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write pictures to this folder")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument(
        "--verbose", action="store_true", help="add the tables of validation and of each class"
    )


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-header",
        dest="header",
        action="store_false",
        help="the table has no header; its columns are named 1, 2, 3 and so on",
    )
    parser.add_argument(
        "--encoding", default="utf-8", metavar="NAME", help="of a text table (default: utf-8)"
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook to read")
    parser.add_argument(
        "--missing",
        action="append",
        metavar="WORD",
        help="a word or number that means a gap, in place of the usual ones; may be repeated",
    )
    parser.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, . or , in cells such as 1,250 that read two ways",
    )


def as_float(text: str) -> float:
    """NaN, which lies in no range, unless it is a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= _SEEDS:
        raise ArgumentTypeError(f"expected a whole number from 0 to {_SEEDS - 1}, got {text!r}")
    return int(text)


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
