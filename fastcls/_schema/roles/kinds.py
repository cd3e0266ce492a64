"""Decides, by its name and its cells, if a column holds numbers, categories, text or no feature."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import Cells, Texts
from fastcls._schema.column import DATES, EMPTY, IDS, NAMES, Column
from fastcls._schema.roles import dates, ids, numeric, prose
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.spelling import read_number


class Setting(NamedTuple):
    """What is known of a column apart from its cells."""

    name: str
    is_first: bool
    is_declared: bool  # a column of categories, by the type in which it was stored
    low: float  # of the cells that were stored as numbers; NaN if there are none
    high: float
    are_many_large: bool  # of the table's columns, as a spectrum's are: one is no date by its size
    tells_labels: Callable[[ndarray], bool]


def judge(cells: Cells, setting: Setting) -> Column:
    """Of cells without gaps' words. A column of numbers may have words, which are then faults."""
    meaning = Meaning(setting.name)
    role = "category" if setting.is_declared else "number"
    if cells.texts is None:
        reason = _against_numbers(cells.numbers, meaning, setting)
    elif dates.are_in_text(cells, meaning):
        reason = DATES
    elif _is_mostly_text(cells) and prose.is_prose(cells.texts, meaning, setting.is_declared):
        return Column(setting.name, "text")
    elif found := numeric.as_numbers(cells):
        setting = setting._replace(low=np.nanmin(found.values), high=np.nanmax(found.values))
        reason = "" if found.has_units else _against_numbers(found.values, meaning, setting)
    elif not meaning.is_id and numeric.are_in_an_unknown_notation(cells.texts, meaning):
        reason = ""
    else:
        role = "category"
        reason = _against_categories(cells, meaning, setting)
    return Column(setting.name, "unused" if reason else role, reason)


def _is_mostly_text(cells: Cells) -> bool:
    """A few remarks in a column of numbers are faults, and do not make it prose."""
    texts = cast(Texts, cells.texts)
    are_numbers = [read_number(text) is not None for text in texts.distinct[texts.sample]]
    return cells.is_majority(1 - np.average(are_numbers, weights=texts.counts[texts.sample]))


def _against_numbers(column: ndarray, meaning: Meaning, setting: Setting) -> str:
    if math.isnan(setting.low):
        return EMPTY
    may_count = ids.may_count(column, setting.high - setting.low, meaning)
    may_be_dates = dates.may_be_numbers(setting.low, setting.high, meaning)
    if not may_count and not may_be_dates:
        return ""
    values = column[~np.isnan(column)].astype(np.float64)
    tells_labels = partial(setting.tells_labels, column)
    if may_be_dates and dates.are_in_numbers(values, meaning, setting.are_many_large, tells_labels):
        return DATES
    if not may_count or (values != values.round()).any():
        return ""
    return ids.judge_numbers(column, meaning, setting.is_first, setting.tells_labels)


def _against_categories(cells: Cells, meaning: Meaning, setting: Setting) -> str:
    texts = cast(Texts, cells.texts)
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    counts = np.concatenate([texts.counts, np.unique(numbers, return_counts=True)[1]])
    n_cells = counts.sum()
    some = texts.distinct[texts.sample]
    are_words = not any(map(str.isdigit, "".join(some)))
    if ids.are_named_ids(meaning, len(counts), n_cells, are_words):
        return IDS
    if ids.are_unnamed_ids(texts, meaning):
        return IDS
    is_mostly_unique = n_cells >= ids.FEWEST_ROWS and 2 * np.sum(counts == 1) > n_cells
    if is_mostly_unique and counts.max() == 1 and not any(" " in text for text in some):
        return IDS
    if is_mostly_unique or (prose.are_many_and_long(texts) and not setting.is_declared):
        return NAMES
    return ""
