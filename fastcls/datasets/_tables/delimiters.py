"""Finds what parts a text table's cells: one character, or runs of tabs or of spaces."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fastcls._schema.spelling import read_number
from fastcls.datasets._tables.header import SAMPLE
from fastcls.datasets._tables.rows import QuoteError, split_rows

Lines = Callable[[], Iterable[str]]  # from the start, at each call

_DELIMITERS = "\t;,|"  # a tie goes to the first, since commas may also mark decimals
_QUOTED = re.compile(r'"[^"]*"')
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
_TABS = re.compile(r'("[^"]*")|\t[\t ]*')
_LINED_UP = re.compile(r"\d {2,}[-+]?\d")


class Split(NamedTuple):
    lines: Lines  # in which a run of tabs or spaces has become one tab
    delimiter: str
    is_spaced: bool = False


def find_split(path: Path, lines: Lines, only_column: str | None) -> Split:
    """`only_column` is the name of a model's one feature, whose cells may hold spaces."""
    first = list(islice(filter(str.strip, lines()), SAMPLE))
    splits = [Split(lines, delimiter) for delimiter in _DELIMITERS]
    if any("\t\t" in line for line in first):
        splits.append(Split(lambda: map(with_single_tabs, lines()), "\t"))
    agreements = [_agreement(path, split) for split in splits]
    best = max(range(len(splits)), key=agreements.__getitem__)
    split = splits[best] if agreements[best] else Split(lines, ",")

    is_one_column = only_column is not None and only_column.casefold() in (
        line.strip().casefold() for line in first
    )
    if is_one_column or not _may_be_spaced(first, split.delimiter):
        return split
    spaced = Split(lambda: map(_with_tabs_for_spaces, lines()), "\t", is_spaced=True)
    agreement = _agreement(path, spaced)
    is_better = 2 * agreement > len(first) and agreement >= agreements[best]
    return spaced if is_better else split


def with_single_tabs(line: str) -> str:
    return _TABS.sub(lambda match: match[1] or "\t", line.strip())


def _with_tabs_for_spaces(line: str) -> str:
    line = line.removeprefix("# ")  # np.savetxt starts its header so
    return "\t".join(_WORD.findall(line) if '"' in line else line.split())


def _may_be_spaced(lines: list[str], delimiter: str) -> bool:
    """Whether most lines lack the delimiter, or have it only in a way that spaces explain."""

    def is_explained(line: str) -> bool:
        if delimiter == "\t":
            return "\t" not in line or bool(_LINED_UP.search(line))
        words = [word for word in _WORD.findall(line) if not _QUOTED.fullmatch(word)]
        return all(
            read_number(word) and word[-1] != delimiter for word in words if delimiter in word
        )

    some = lines[-3:]  # below any title
    return any(" " in line for line in some) and 2 * sum(map(is_explained, lines)) > len(lines)


def _agreement(path: Path, split: Split) -> int:
    """How many of the first rows have one same number of cells."""
    widths = Counter[int]()
    with suppress(QuoteError):
        for row in islice(split_rows(path, split.lines(), split.delimiter), SAMPLE):
            widths[row.n_cells] += 1
    del widths[1]
    return max(widths.values(), default=0)
