"""A table's labels: integers or truth values if all are plainly so, and else text as typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import CellError, Texts, folded
from fastcls._schema.gaps import Gaps
from fastcls._schema.spelling import TRUTH_VALUES, plain_number, read_number
from fastcls.datasets._checks import as_strings

_INTEGER = re.compile(r"([-+−]?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0{4,}|\.)?")  # not 007 or 1,000
_SAVETXT = re.compile(r"-?\d\.\d{18}e\+0\d")  # as np.savetxt writes any number
_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=[^\W\d])")
_SHORTEST_WORD = 3  # letters. In fewer, the case may have a meaning: Aa and AA, Co and CO
_SYNONYMS = (
    ({"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}),
    ({"male", "m"}, {"female", "f"}),
    ({"positive", "pos"}, {"negative", "neg"}),
)


class Labels(NamedTuple):
    values: ndarray  # of the rows that have one
    codes: ndarray  # of all rows, −1 for none
    notes: list[str]


def read_labels(texts: Texts, gaps: Gaps, is_text: bool, merges: bool) -> Labels:
    """`is_text` if the file stores them so. Unless `merges`, each spelling is a class."""
    absent = gaps.among_numbers(texts.distinct)
    if not all(read_number(text) for text in texts.distinct if text not in absent):
        absent = gaps.among_words(texts.distinct)
    texts = texts.without(absent)
    if not texts.distinct:
        raise CellError(None, "has no labels")
    typed = [normalize("NFC", text) for text in texts.distinct]  # é, however it is encoded
    notes: list[str] = []
    classes = None if is_text else _as_values(typed)
    if classes is None:
        classes = as_strings(_with_one_spelling(texts, typed, notes) if merges else typed)
    codes = texts.spread(np.unique(classes, return_inverse=True)[1], -1)
    return Labels(classes[texts.codes[texts.codes >= 0]], codes, notes)


def key_of(label: str) -> str:
    """What two spellings of one class share."""
    if (whole := _as_integer(label)) is not None:
        return str(whole)
    number = plain_number(label.replace(",", "."))
    if number is not None and not label.isdecimal():
        return str(number)
    return _SEPARATOR.sub(" ", folded(normalize("NFKC", label))).rstrip(".") or label


def _as_integer(text: str) -> int | None:
    if whole := _INTEGER.fullmatch(text):
        return int(whole[1].replace("−", "-"))
    if _SAVETXT.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return None


def _as_values(typed: list[str]) -> ndarray | None:
    if all(text.lower() in TRUTH_VALUES for text in typed):
        return np.array([TRUTH_VALUES[text.lower()] for text in typed], bool)
    integers = list(map(_as_integer, typed))
    return None if None in integers else np.array(integers, np.int64)


def _with_one_spelling(texts: Texts, typed: list[str], notes: list[str]) -> list[str]:
    """Each label in the commonest spelling of its class. Where that is a guess, it is refused."""
    spellings = defaultdict[str, Counter[str]](Counter)
    for label, count in zip(typed, texts.counts.tolist()):
        spellings[key_of(label)][label] += count
    two_sides = next((pair for pair in _SYNONYMS if spellings.keys() <= pair[0] | pair[1]), ())
    for side in two_sides:
        if len(keys := sorted(spellings.keys() & side)) > 1 and len(spellings) > len(two_sides):
            raise _twins(texts, typed, (min(spellings[key]) for key in keys))
    commonest: dict[str, str] = {}
    for key, counts in spellings.items():
        if len(counts) == 1 or (len(key) == 1 and key.isalpha() and not two_sides):
            continue  # a and A are classes of handwriting
        is_word = len(key) >= _SHORTEST_WORD and plain_number(key) is None
        if not (is_word or two_sides or key.isdecimal()):
            raise _twins(texts, typed, counts)
        (usual, _), (other, _) = counts.most_common(2)
        commonest |= dict.fromkeys(counts, usual)
        notes[:] = [f"Labels such as {usual!r} and {other!r} are one class."]
    return [commonest.get(label, label) for label in typed]


def _twins(texts: Texts, typed: list[str], labels: Iterable[str]) -> CellError:
    one, other, *_ = labels
    return CellError(
        texts.first_row([typed.index(other)]),
        f"has {other!r}, and another row has {one!r}. If they are one class, spell them alike. "
        "If they are two, give the column to --categorical (categorical= in Python)",
    )
