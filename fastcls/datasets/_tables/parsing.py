"""Decides which of a text table's columns pandas may parse as numbers, and with which mark.

That is ten times as quick as reading each cell's text, but it loses how the cell was spelled.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from fastcls._schema.gaps import ALWAYS, Gaps
from fastcls._schema.notation import HUNDRED, THOUSAND, Notation, shown_marks, usual_mark
from fastcls._schema.spelling import OTHER_MARK, plain_number, read_number
from fastcls.datasets._request import Request
from fastcls.datasets._tables.gather import Block
from fastcls.datasets._tables.layout import Layout
from fastcls.datasets._tables.roles import Roles

_MOST_CELLS = 50_000  # of the sample, that are looked at
_FEWEST_ROWS = 5  # of it, however wide they are
_MOST_READ_CELLS = 4000  # different ones, that are searched for a decimal mark
_FAR_ABOVE = 1.1  # times the greatest fraction. A rounded number may pass that by a little


@dataclass(frozen=True)
class Parsing:
    """Columns go by their places."""

    mark: str
    is_shown: bool  # whether the sample has settled the mark
    gaps: Gaps
    as_typed: set[int]  # the features whose text is kept
    blank: set[int]  # that have only gaps in the sample, and may yet have words
    settled: set[int]  # whose own cells in the sample show the mark
    notations: dict[int, Notation]  # that a fitted model has learned

    @classmethod
    def from_sample(cls, layout: Layout, roles: Roles, request: Request) -> Self:
        gaps = request.gaps
        n_rows = max(_FEWEST_ROWS, _MOST_CELLS // len(layout.header.names))
        columns = list(map(set, zip(*layout.header.sample[:n_rows])))
        filled = {
            place: columns[place] - gaps.among_numbers(columns[place])
            for place in roles.features
            if place not in roles.categorical and place not in roles.text
        }
        given = request.reading.decimal
        shown = {given} if given else _shown_marks(list(filled.values()))
        is_shown = len(shown) == 1
        mark = min(shown) if is_shown else usual_mark(layout.delimiter)
        plain = {at for at, cells in filled.items() if _are_plain(cells, mark, shown)}
        notations = {}
        if request.schema and request.features and not given:
            learned = map(request.schema.notations.get, request.features)
            notations = {place: each for place, each in zip(roles.features, learned) if each}
        blank = {place for place, cells in filled.items() if not cells}
        settled = {at for at in plain if mark in "".join(filled[at]) and _show_mark(filled[at])}
        return cls(mark, is_shown, gaps, set(roles.features) - plain, blank, settled, notations)

    def gap_words(self, is_blank: bool) -> list[str]:
        """That pandas may take for gaps. In other letter cases they come to us as text."""
        words = ALWAYS if is_blank and self.gaps.given is None else self.gaps.words
        spellings = {case(word) for word in words for case in (str, str.lower, str.upper)}
        return [word for word in spellings if plain_number(word) is None]

    def doubts(self, place: int, values: ndarray) -> bool:
        """Whether a cell that pandas has taken for a fraction may be thousands, to this model."""
        if place not in self.notations:
            return False
        may_be = (abs(values) >= 1) & (abs(values) < THOUSAND) & (values.round(3) == values)
        two_ways = values[may_be]
        return not self.notations[place].are_decimals(two_ways, self.mark).all()

    def corrected(self, roles: Roles, whole: Block) -> Self | None:
        """For a second pass, in the rare case that later rows have belied the sample."""
        parsed = [at for at, place in enumerate(roles.features) if place not in self.as_typed]
        mixed = [at for at in parsed if at in whole.words and self._is_mixed(whole, at)]
        doubtful = []
        if not self.notations and whole.numbers.dtype.kind == "f":
            is_mark_in_doubt = bool(mixed) and not self.is_shown
            greatest = np.fmax.reduce(whole.numbers)
            doubtful = [
                at
                for at in parsed
                if 1 < greatest[at] < THOUSAND
                and roles.features[at] not in self.settled
                and _may_be_thousands(whole.numbers[:, at], is_mark_in_doubt)
            ]
        places = {roles.features[at] for at in mixed + doubtful}
        return replace(self, as_typed=self.as_typed | places) if places else None

    def _is_mixed(self, whole: Block, feature: int) -> bool:
        """Whether it has both cells that pandas has parsed, and words."""
        texts = whole.words[feature].distinct
        has_words = len(self.gaps.among_numbers(texts)) < len(texts)
        return has_words and not np.isnan(whole.numbers[:, feature]).all()


def _shown_marks(columns: list[set[str]]) -> set[str]:
    """By the columns that have numbers alone: `1,2` among words may be a list."""
    shown = set[str]()
    n_read = 0
    for cells in columns:
        if n_read < _MOST_READ_CELLS and not "".join(cells).isdecimal():
            numbers = list(map(read_number, cells))
            n_read += len(numbers)
            if all(numbers):
                shown |= shown_marks(numbers)
    return shown


def _are_plain(cells: set[str], mark: str, shown: set[str]) -> bool:
    if "".join(cells).isdecimal():
        return True
    if any(plain_number(cell, mark) is None for cell in cells):
        return False
    if _show_mark(cells) or not any(mark in cell for cell in cells):
        return True
    return len(shown) < len(OTHER_MARK) and all(mark in cell or cell == "0" for cell in cells)


def _show_mark(cells: set[str]) -> bool:
    return any(number and number.mark for number in map(read_number, cells))


def _may_be_thousands(values: ndarray, is_mark_in_doubt: bool) -> bool:
    """As 980 and 1.250 are: no fraction is below 1, and whole numbers lie above them all.

    The first is enough if another column may yet show another mark.
    """
    magnitudes = abs(values[~np.isnan(values)])
    fractions = magnitudes[np.floor(magnitudes) < magnitudes]
    if not len(fractions) or fractions.min() < 1 or magnitudes.max() >= THOUSAND:
        return False
    return is_mark_in_doubt or bool(magnitudes.max() > max(HUNDRED, _FAR_ABOVE * fractions.max()))
