"""Writes CSV in which a user's text stays one cell of text, in any spreadsheet."""

import re
from collections.abc import Iterable
from typing import IO

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_SIGNS = re.compile(r"[+-]+")  # as a test's result is written. They name nothing to run
# Python's csv module quotes neither a lone carriage return nor the separators of other locales.
_NEEDS_QUOTES = re.compile(r'[",;\x00-\x1f\x85\u2028\u2029]|^$')


def text_cell(value: object) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    text = str(value).encode(errors="backslashreplace").decode()  # a file's name may not be UTF-8
    is_harmless = _NUMBER.fullmatch(text) or _SIGNS.fullmatch(text)
    if _FORMULA.match(text) and not is_harmless:
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text


def write(file: IO[str], columns: list[tuple[str, Iterable[str]]]) -> None:
    """From each column's name and its finished cells."""
    print(",".join(text_cell(name) for name, _ in columns), file=file)
    file.writelines(",".join(row) + "\n" for row in zip(*(cells for _, cells in columns)))
