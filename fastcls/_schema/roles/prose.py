"""Tells prose, whose words are worth learning, from names, addresses and codes."""

import re

import numpy as np

from fastcls._schema.cells import Texts
from fastcls._schema.encoder import ALWAYS_KEPT
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.terms import ALPHABETIC, SYLLABIC

# What a text counts for, in words. The parts of a name have capitals, or are of a script with none.
_NOT_LOWER_CASE = 0.5  # for such a word
_UNSPACED = (re.compile(f"[{SYLLABIC}]"), 0.5), (re.compile(f"[{ALPHABETIC}]"), 0.15)  # a character
_WORD = re.compile(r"\W*[^\W\d_][^\d_/\\@:=]*:?")  # between spaces, and no code, path or address
_LOOK = 1000  # characters of a text, which settle it

# The words that a column's texts must average.
_PHRASE = 3  # as in "where is it"; "Mr. Owen Harris Braund" counts for two
_PHRASE_IF_CALLED_TEXT = 1.5  # "Works Very Well"
_PHRASE_IF_CALLED_NAME = 6  # more than any name or address has

_MOST_ANSWERS = 20  # different sentences that may still be categories, as a survey's answers are
_SENTENCE = 40  # characters


def is_prose(texts: Texts, meaning: Meaning, is_declared: bool) -> bool:
    """`is_declared` if the column was stored as categories."""
    if meaning.is_id or meaning.is_date or meaning.may_be_date:
        return False
    if not _are_too_varied_for_categories(texts, meaning, is_declared):
        return False
    n_words = np.mean([_count_words(text[:_LOOK]) for text in texts.distinct[texts.sample]])
    if meaning.is_name:
        return bool(n_words >= _PHRASE_IF_CALLED_NAME)
    is_called_text = meaning.is_text and not meaning.is_individual  # a subject may be a person
    return bool(n_words >= (_PHRASE_IF_CALLED_TEXT if is_called_text else _PHRASE))


def _are_too_varied_for_categories(texts: Texts, meaning: Meaning, is_declared: bool) -> bool:
    counts = texts.counts
    if len(counts) > 2 and 2 * np.sum(counts == 1) > counts.sum():
        return True
    if is_declared or len(counts) <= _MOST_ANSWERS:
        return False
    if meaning.is_text or are_many_and_long(texts):
        return True
    return len(counts) > ALWAYS_KEPT and not meaning.is_kind


def are_many_and_long(texts: Texts) -> bool:
    some = texts.distinct[texts.sample]
    return len(some) > _MOST_ANSWERS and bool(np.mean(list(map(len, some))) > _SENTENCE)


def _count_words(text: str) -> float:
    count = 0.0
    for script, weight in _UNSPACED:
        text, n_characters = script.subn(" ", text)
        count += weight * n_characters
    are_lower = [word.islower() for word in text.split() if _WORD.fullmatch(word)]
    if len(are_lower) > 1 and are_lower[1]:  # a sentence's first capital makes no name
        are_lower[0] = True
    return count + sum(1 if is_lower else _NOT_LOWER_CASE for is_lower in are_lower)
