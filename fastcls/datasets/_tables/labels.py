"""A table's labels: integers or truth values if all are plainly so, and else text as typed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy import ndarray

from fastcls._schema.cells import CellError, Texts
from fastcls._schema.classes import as_integer, key_of
from fastcls._schema.gaps import Gaps
from fastcls._schema.spelling import TRUTH_VALUES, plain_number, read_number
from fastcls.datasets._checks import as_strings

_SHORTEST_WORD = 3  # letters. In fewer, the case may have a meaning: Aa and AA, Co and CO
_SYNONYMS = (
    (
        {"yes", "y", "true", "t", "1", "positive", "pos"},
        {"no", "n", "false", "f", "0", "negative", "neg"},
    ),
    ({"positive", "pos", "+"}, {"negative", "neg", "-"}),
)
_DASHES = ("-", "--", "–", "—")
_RARE = 0.25  # of the rows. A dash in more is a class, such as "no finding"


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
    if merges and gaps.given is None:
        _check_dashes(texts)
    typed = [normalize("NFC", text) for text in texts.distinct]  # é, however it is encoded
    notes: list[str] = []
    classes = None if is_text else _as_values(typed)
    if classes is None:
        classes = as_strings(_with_one_spelling(texts, typed, notes) if merges else typed)
    codes = texts.spread(np.unique(classes, return_inverse=True)[1], -1)
    return Labels(classes[texts.codes[texts.codes >= 0]], codes, notes)


def _as_values(typed: list[str]) -> ndarray | None:
    if all(text.lower() in TRUTH_VALUES for text in typed):
        return np.array([TRUTH_VALUES[text.lower()] for text in typed], bool)
    integers = list(map(as_integer, typed))
    return None if None in integers else np.array(integers, np.int64)


def _with_one_spelling(texts: Texts, typed: list[str], notes: list[str]) -> list[str]:
    """Each label in the commonest spelling of its class. Where that is a guess, it is refused."""
    spellings = defaultdict[str, Counter[str]](Counter)
    for label, count in zip(typed, texts.counts.tolist()):
        spellings[key_of(label)][label] += count
    two_sides = _two_sides(set(spellings))
    for side in two_sides:
        if len(keys := sorted(spellings.keys() & side)) > 1 and len(spellings) > len(two_sides):
            raise _twins(texts, typed, (min(spellings[key]) for key in keys))
    commonest: dict[str, str] = {}
    for key, counts in spellings.items():
        if len(counts) == 1 or (len(key) == 1 and key.isalpha() and not two_sides):
            continue  # a and A are classes of handwriting
        is_word = len(key) >= _SHORTEST_WORD and plain_number(key) is None
        if not (is_word or (two_sides and len(spellings) == len(two_sides)) or key.isdecimal()):
            raise _twins(texts, typed, counts)
        (usual, _), (other, _) = counts.most_common(2)
        commonest |= dict.fromkeys(counts, usual)
        notes[:] = [f"Labels such as {usual!r} and {other!r} are one class."]
    return [commonest.get(label, label) for label in typed]


def _two_sides(keys: set[str]) -> tuple[set[str], ...]:
    """The names of two classes, if the labels are no more than that: synonyms, or initials."""
    words = sorted(key for key in keys if len(key) >= _SHORTEST_WORD - 1 and key.isalpha())
    pairs = list(_SYNONYMS)
    if len(words) == 2 and words[0][0] != words[1][0] and all(len(set(word)) > 1 for word in words):
        pairs.append(({words[0], words[0][0]}, {words[1], words[1][0]}))
    return next((pair for pair in pairs if keys <= pair[0] | pair[1]), ())


def _check_dashes(texts: Texts) -> None:
    places = [place for place, text in enumerate(texts.distinct) if text in _DASHES]
    is_rare = texts.counts[places].sum() < _RARE * texts.counts.sum()
    if places and is_rare and len(texts.distinct) > 2 and "+" not in texts.distinct:
        row = texts.first_row(places)
        raise CellError(
            row,
            f"has {texts.text_at(row)!r}. If that is a gap, name it with --missing. If it is a "
            "class, give the column to --categorical (missing= or categorical= in Python)",
        )


def _twins(texts: Texts, typed: list[str], labels: Iterable[str]) -> CellError:
    one, other, *_ = labels
    return CellError(
        texts.first_row([typed.index(other)]),
        f"has {other!r}, and another row has {one!r}. If they are one class, spell them alike. "
        "If they are two, give the column to --categorical (categorical= in Python)",
    )
