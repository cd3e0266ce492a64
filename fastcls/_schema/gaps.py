"""The words that stand for a missing value."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from fastcls._schema.cells import Cells
from fastcls._schema.spelling import plain_number

_EXCEL_ERRORS = (
    "#N/A",
    "#DIV/0!",
    "#NAME?",
    "#NULL!",
    "#NUM!",
    "#REF!",
    "#VALUE!",
    "#CALC!",
    "#SPILL!",
    "#NV",
    "#N/D",
)
ALWAYS = ("", "NaN", "n/a", "n.a.", "?", "NULL", "(null)", "<NA>", "\\N", *_EXCEL_ERRORS)
AMONG_NUMBERS = ("NA", "None")  # which among words may be North America, or no cover

# Beside these, NA is a code too. NO and OK are answers.
_CODE = re.compile(r"(?!NO$|OK$|NG$)[A-Z]{2}|(?i:apac|emea|latam|asia|europe)")
_PUNCTUATION = re.compile(r"[^\w\s+-]")


class Gaps:
    """The usual words or else the user's, in any letter case. An empty cell is always a gap."""

    def __init__(self, given: Sequence[str] | None) -> None:
        self.given = given
        self.words = (*ALWAYS, *AMONG_NUMBERS) if given is None else ("", *given)
        self.keys = {word.strip().lower() for word in self.words}
        values = (plain_number(word.strip()) for word in given or ())
        self.numbers = [value for value in values if value is not None]  # such as −999

    def among_numbers(self, texts: Iterable[str]) -> set[str]:
        if not self.numbers:
            return {text for text in texts if text.lower() in self.keys}
        return {t for t in texts if t.lower() in self.keys or plain_number(t) in self.numbers}

    def among_words(self, texts: Sequence[str]) -> set[str]:
        """`None` is a word. So is `NA` among codes, and `?` among punctuation marks."""
        gaps = self.among_numbers(texts)
        if self.given is not None or not gaps:
            return gaps
        others = [text for text in texts if text not in gaps]
        words = {text for text in gaps if text.lower() == "none" or text == "Na"}  # sodium
        if any(map(_CODE.fullmatch, others)):
            words.add("NA")
        if any(map(_PUNCTUATION.fullmatch, others)):
            words.add("?")
        return gaps - words

    def emptied(self, cells: Cells, words: set[str] | None = None) -> Cells:
        """Without these words: by default, those that are gaps among numbers."""
        numbers, texts = cells
        if self.numbers:
            is_gap = np.isin(numbers, np.array(self.numbers, np.result_type(numbers, np.float32)))
            numbers = np.where(is_gap, np.nan, numbers) if is_gap.any() else numbers
        if texts is not None:
            texts = texts.without(self.among_numbers(texts.distinct) if words is None else words)
        return Cells(numbers, texts if texts and texts.distinct else None)
