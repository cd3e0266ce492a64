"""Knows row numbers and ids. As features, they would give away labels that follow the rows."""

import re
from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import CellError, Texts
from fastcls._schema.column import IDS, ROW_NUMBERS
from fastcls._schema.roles.meanings import Meaning

FEWEST_ROWS = 10  # in fewer, any column may be all different or count upwards by chance
FEWEST_IDS = 10  # fewer are a kind, as a region_id is
_FEWEST_INDIVIDUALS = 3
_FEWEST_NAMES = 30  # under a name such as "subject" or "animal". Fewer words are kinds
_INDEX_SHARE = 0.25  # of the rows, that differ even in a bootstrap of a few joined tables
_FEWEST_RUNS = 20  # of equal values, before they look like ids under any name
_NEARLY_ALL = 0.95  # of the rows, since a count may have a slip or two
_MOSTLY = 0.75  # of a count's cells are filled and, if it restarts, go up by one
_LONGEST_CYCLE = 31  # hours and days restart too, and are features
_ORDERED_FILL = 0.5  # of their range, which ordered row numbers fill despite deletions
_SHUFFLED_FILL = 0.9  # the same if they are out of order, which is weaker evidence
_MISSED_TIES = 7  # a measurement that should have so many has none once in a thousand times
_LEAST_OFFSET = 100  # from which a series of ids may start, if not from 0 or 1
_YEARS = range(1500, 2100)  # from which a table of history may start
_LOOK = 48  # rows, which settle it for most columns
_MACHINE_MADE = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{16,}|[^@\s]+@[^@\s]+\.\w+", re.IGNORECASE)


class Pattern(Enum):
    CONSECUTIVE = auto()  # 1, 2, 3, in any order
    SAMPLE = auto()  # some of those: no ties, where a measurement would have many
    STEPS = auto()  # 0, 5, 10
    ASCENDING = auto()  # or descending, and all different
    RESTARTING = auto()  # 1, 2, 3, 1, 2, 3
    RUNS = auto()  # 1, 1, 2, 2, 3, 3
    EVEN = auto()  # either of those two, shuffled


_WITHOUT_TIES = Pattern.CONSECUTIVE, Pattern.SAMPLE, Pattern.STEPS


def are_named_ids(meaning: Meaning, n_distinct: int, n_rows: int, are_words: bool = False) -> bool:
    if meaning.is_id and meaning.is_individual:
        return n_distinct >= min(_FEWEST_INDIVIDUALS, n_rows)
    if meaning.is_id:
        return n_distinct >= min(FEWEST_IDS, n_rows)
    return meaning.is_individual and n_distinct >= (_FEWEST_NAMES if are_words else FEWEST_IDS)


def are_unnamed_ids(texts: Texts, meaning: Meaning) -> bool:
    """Hashes and addresses; or many numbered codes, each of which has one run of rows."""
    if len(texts.distinct) < _FEWEST_RUNS or meaning.is_kind:
        return False
    some = texts.distinct[:_LOOK]
    if all(map(_MACHINE_MADE.fullmatch, some)):
        return True
    n_runs = 1 + int(np.count_nonzero(np.diff(texts.codes[texts.codes >= 0])))
    forms = {re.sub(r"\d+", "0", text) for text in some}
    are_codes = len(forms) == 1 and " " not in min(forms)
    return are_codes and _NEARLY_ALL * n_runs <= len(texts.distinct)


def may_count(column: ndarray, span: float, meaning: Meaning) -> bool:
    """A quick look, since a table may have thousands of columns. `span` is that of its values."""
    if meaning.is_id or meaning.is_individual or meaning.is_index or meaning.is_counter:
        return True
    if meaning.is_measure or span < FEWEST_ROWS - 1:
        return False
    spaced = [value for value in column[:: 1 + len(column) // _LOOK].tolist() if value == value]
    if any(value % 1 for value in spaced):
        return False
    n_distinct = len(set(spaced))
    if n_distinct >= _MOSTLY * len(spaced) or (n_distinct > 1 and spaced == sorted(spaced)):
        return True
    return bool(np.mean(np.diff(column[:_LOOK].astype(np.float64)) == 1) >= _MOSTLY)


def judge_numbers(
    column: ndarray, meaning: Meaning, is_first: bool, tells_labels: Callable[[ndarray], bool]
) -> str:
    """Why these whole numbers are no feature, or "". It asks where a mistake would matter."""
    values = column[~np.isnan(column)].astype(np.float64)
    distinct, counts = np.unique(values, return_counts=True)
    if are_named_ids(meaning, len(distinct), len(values)):
        return IDS
    fewest = max(_INDEX_SHARE * len(values), min(FEWEST_IDS, len(values)))
    if meaning.is_index and len(distinct) >= fewest:
        return ROW_NUMBERS
    if len(values) < max(FEWEST_ROWS, _MOSTLY * len(column)) or meaning.is_measure:
        return ""
    is_a_numbering = meaning.is_counter and not meaning.is_kind and meaning.words != ["n"]
    if is_a_numbering and len(distinct) == len(values):
        return ROW_NUMBERS
    pattern = _pattern(values, distinct, counts, meaning)
    if pattern is None or (meaning.is_time and pattern not in _WITHOUT_TIES):
        return ""
    reason = IDS if pattern is Pattern.RUNS else ROW_NUMBERS
    if meaning.is_counter or meaning.is_index:
        return reason
    is_placed = is_first and not meaning.is_time and _starts_like_a_count(pattern, distinct)
    if is_placed and pattern is Pattern.RUNS:
        is_placed = counts[:-1].min() == counts.max()  # or the table may be sorted by a feature
    if is_placed and meaning.says_nothing:
        return reason
    if is_placed and pattern is Pattern.RUNS:  # the rows of one id have one label anyway
        column = np.where(np.diff(column, prepend=np.nan) == 0, np.nan, column)
    if tells_labels(column):
        raise in_doubt(values, "number the rows")
    is_shuffled_sweep = pattern is Pattern.STEPS and len(np.unique(np.diff(values))) > 1
    if is_placed or (pattern in _WITHOUT_TIES and not is_shuffled_sweep):
        return reason
    return ""


def in_doubt(values: ndarray, what: str) -> CellError:
    first = ", ".join(f"{value:.15g}" for value in values[:3])
    return CellError(
        None,
        f"({first}, ...) may {what} or be a feature, and the labels follow it. Keep it with "
        "--number, or leave it out with --drop (numbers= or drop= in Python)",
    )


def _pattern(
    values: ndarray, distinct: ndarray, counts: ndarray, meaning: Meaning
) -> Pattern | None:
    steps = np.diff(values)
    if len(distinct) >= _NEARLY_ALL * len(values):
        is_ordered = max(np.mean(steps > 0), np.mean(steps < 0)) >= _NEARLY_ALL
        return _pattern_without_ties(distinct, len(values), bool(is_ordered))
    is_long = len(distinct) > _LONGEST_CYCLE or (meaning.is_counter and len(distinct) > 2)
    if is_long and np.mean(steps == 1) >= _MOSTLY:
        return Pattern.RESTARTING
    if len(distinct) < _FEWEST_RUNS or np.mean(np.diff(distinct) == 1) < _MOSTLY:
        return None
    if (steps >= 0).all():
        return Pattern.RUNS
    return Pattern.EVEN if is_long and counts.min() == counts.max() else None


def _pattern_without_ties(distinct: ndarray, n_rows: int, is_ordered: bool) -> Pattern | None:
    gaps = np.diff(distinct)
    fill = len(distinct) / (distinct[-1] - distinct[0] + 1)
    if fill >= _SHUFFLED_FILL:
        return Pattern.CONSECUTIVE
    if (gaps == gaps[0]).all():
        return Pattern.STEPS
    lower, upper = np.quantile(distinct, [0.25, 0.75])
    expected_ties = n_rows**2 / (4 * (upper - lower))  # of an even spread, which has the fewest
    lacks_ties = expected_ties >= _MISSED_TIES + 4 * (n_rows - len(distinct))
    if lacks_ties or (is_ordered and fill >= _ORDERED_FILL):
        return Pattern.SAMPLE
    return Pattern.ASCENDING if is_ordered else None


def _starts_like_a_count(pattern: Pattern, distinct: ndarray) -> bool:
    """At 0 or 1, or far from any everyday quantity."""
    start = int(distinct[0])
    if start < 0:
        return False
    if pattern is Pattern.SAMPLE:
        return True
    if pattern in (Pattern.CONSECUTIVE, Pattern.RESTARTING, Pattern.RUNS):
        return start <= 1 or (start >= _LEAST_OFFSET and start not in _YEARS)
    return False
