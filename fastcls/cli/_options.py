"""The options that the subcommands share."""

import ast
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

DATA = (
    "a table (CSV or the like, ARFF, Excel, Parquet); a LIBSVM, npz, npy or safetensors file; "
    "or a folder of Parquet files, images, CIFAR batches or IDX files"
)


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
    parser.add_argument(
        "--target", metavar="COLUMN", help="a table's label column, or an npy file's labels file"
    )
    parser.add_argument("--id", metavar="COLUMN", help="a column that names rows: not a feature")
    meanings = {
        "--drop": "to leave out",
        "--categorical": "that holds categories",
        "--number": "that holds numbers, though it may look like row numbers, ids or dates",
    }
    for flag, meaning in meanings.items():
        parser.add_argument(
            flag,
            action="append",
            default=[],
            metavar="COLUMN",
            help=f"a column {meaning}; may be repeated",
        )
    add_reading(parser)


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
