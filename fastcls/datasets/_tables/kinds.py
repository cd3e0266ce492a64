"""Decides, by its cells, whether a column holds numbers, holds categories, or is no feature."""

import re
from collections import Counter

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import ColumnCells
from fastcls.datasets._dataset import Column

# A number as people format it, with thousands, a currency or a per cent sign; or an infinite one.
FORMATTED_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-−]?(\d++([.,'’\s]\d{2,3}(?=[.,'’\s]\d{3}))*+([.,'’\s]\d{3}(?!\d))?"
    r"([.,]\d++)?|[.,]\d++)([eE][-+]?\d++)?\s?[$€£¥%]?\)?|[-+]?inf(inity)?",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?([-./])\d\d?\1\d{4}|\d{4}([./])\d\d?\2\d|\d\d?/\d\d?/\d\d"
)
_ID_NAME = re.compile(r"(?i:[\s_.-]id)$|[a-z]I[dD]$")  # customer_id, PassengerId

_FEWEST_ROWS = 10  # in fewer, any column may be all different or count upwards by chance
_FEW_STRAYS = 3  # words among numbers, that are taken for slips
_STRAY_SHARE = 0.05  # or this share of the cells. More may be a category, as "5+" is
_MOST_CODES = 20  # distinct numbers that may still be the names of categories
_NUMBERS_PER_PLACEHOLDER = 5  # distinct ones; "unknown" is one word, where serial numbers are many
_PLACEHOLDER = re.compile(r"null|none|unknown|missing|n\.a\.|#.*|[-–.]+", re.IGNORECASE)
_FIRST_LOOK = 20  # rows
_NEARLY_ALL = 0.95  # of the rows, since a count may have a slip or two
_LONGEST_CYCLE = 31  # hours and days follow the rows' order too, and are features
_SENTENCE = 40  # characters
_ORDERED_FILL = 0.5  # of their range, which ordered row numbers fill despite deletions
_SHUFFLED_FILL = 0.9  # the same if they are out of order, which is weaker evidence


def judge(name: str, cells: ColumnCells) -> Column:
    """A column of numbers may still have words, which are then faults."""
    if cells.words is None:
        return _judge_numbers(name, cells.numbers)
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    words = Counter(filter(None, cells.words))
    n_cells = len(numbers) + words.total()
    if 2 * sum(count for word, count in words.items() if _DATE.match(word)) > n_cells:
        return Column(name, "unused", "dates")
    if _are_numbers_with_strays(numbers, words):
        return Column(name, "number")
    counts = np.array([*words.values(), *np.unique(numbers, return_counts=True)[1]])
    is_mostly_unique = n_cells >= _FEWEST_ROWS and 2 * np.sum(counts == 1) > n_cells
    are_sentences = len(words) > _MOST_CODES and np.mean(list(map(len, words))) > _SENTENCE
    if is_mostly_unique or are_sentences:
        return Column(name, "unused", "free text or ids")
    return Column(name, "category")


def _are_numbers_with_strays(numbers: ndarray, words: Counter[str]) -> bool:
    formatted = {word: count for word, count in words.items() if FORMATTED_NUMBER.fullmatch(word)}
    n_numbers = len(numbers) + sum(formatted.values())
    n_strays = words.total() - sum(formatted.values())
    if n_strays <= min(n_numbers, max(_FEW_STRAYS, _STRAY_SHARE * (n_numbers + n_strays))):
        return True
    n_distinct = len(np.unique(numbers)) + len(formatted)
    if n_distinct > 2 and all(map(_PLACEHOLDER.fullmatch, words.keys() - formatted)):
        return True
    return n_distinct > max(_MOST_CODES, _NUMBERS_PER_PLACEHOLDER * (len(words) - len(formatted)))


def _judge_numbers(name: str, numbers: ndarray) -> Column:
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return Column(name, "unused", "empty")
    first = numbers[:_FIRST_LOOK]  # which settles it for most columns
    repeats_often = 2 * len(set(first.tolist())) <= len(first)
    if len(numbers) < _FEWEST_ROWS or not _are_whole(first) or repeats_often:
        return Column(name, "number")
    if not _are_whole(numbers):
        return Column(name, "number")
    steps = np.diff(numbers.astype(np.float64))
    is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) >= _NEARLY_ALL
    distinct = np.unique(numbers).astype(np.float64)
    if len(distinct) >= _NEARLY_ALL * len(numbers):
        fill = len(distinct) / (distinct[-1] - distinct[0] + 1)
        is_dense = fill >= (_ORDERED_FILL if is_ordered else _SHUFFLED_FILL)
        if is_dense or (steps == steps[0]).all():
            return Column(name, "unused", "counts the rows")
        if _ID_NAME.search(name):
            return Column(name, "unused", "ids")
    if is_ordered and len(distinct) > _LONGEST_CYCLE:
        return Column(name, "number", "follows the rows' order: drop it if it only counts them")
    return Column(name, "number")


def _are_whole(numbers: ndarray) -> bool:
    return bool((numbers == numbers.round()).all())
