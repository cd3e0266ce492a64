"""Cuts a text into terms: words, signs and, in a script without spaces, short runs of characters.

Signs such as ? $ and emoji say much of a text, and cost few features.

A saved vocabulary holds such terms, so these rules are part of the file format.
"""

import re
from unicodedata import category, normalize

# Python's \w lacks the marks with which Hindi, Arabic and Hebrew write their vowels.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x1000)) if category(mark).startswith("M"))
# Chinese and Japanese. Korean has spaces, but joins its particles to the words.
SYLLABIC = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Burmese and Khmer, in which a character is only a letter.
ALPHABETIC = "\u0e01-\u0fff\u1000-\u109f\u1780-\u17ff"
_UNPRINTED = r"\s\x00-\x1f\x7f-\x9f\u200b-\u200f\ufe00-\ufe0f"  # spaces, controls and joiners

_ASCII_TERM = re.compile(rf"\w+|[^{_UNPRINTED}]")  # far quicker than the next
_TERM = re.compile(
    rf"(?:(?![{SYLLABIC}{ALPHABETIC}])[\w{_MARKS}])+|[^{_UNPRINTED}{SYLLABIC}{ALPHABETIC}]"
)
_UNSPACED = (  # each script's stretches, and the lengths of run that are about a word long
    (re.compile(f"[{SYLLABIC}]+"), (1, 2)),
    (re.compile(f"[{ALPHABETIC}]+"), (1, 2, 3, 4)),
)


def terms_of(text: str) -> list[str]:
    """Without letter case. Of a word's equivalent spellings in Unicode, all give one term."""
    if text.isascii():
        return _ASCII_TERM.findall(text.lower())
    text = normalize("NFKC", text).casefold()
    terms = _TERM.findall(text)
    for script, lengths in _UNSPACED:
        for stretch in script.findall(text):
            for length in lengths:
                terms += [stretch[at : at + length] for at in range(len(stretch) - length + 1)]
    return terms
