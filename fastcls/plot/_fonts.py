"""Finds installed fonts for the letters that matplotlib's own font lacks, such as Chinese ones."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text

_PLACEHOLDERS = "Last Resort"  # a font of matplotlib's that claims every letter, and draws a box
_REGULAR = 400  # a font's weight


def lend_fonts(texts: list[Text]) -> None:
    """Give each text that needs them further fonts, on which matplotlib falls back."""
    for text in texts:
        if text.get_text().isascii():
            continue
        own = _letters(font_manager.findfont(text.get_fontproperties()))
        lent = [_family_with(code) for code in map(ord, text.get_text()) if code not in own]
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, lent)])))


@cache
def _family_with(code: int) -> str | None:
    fonts = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(fonts, key=lambda font: (font.weight != _REGULAR, font.name)):
        if not font.name.startswith(_PLACEHOLDERS) and code in _letters(font.fname):
            return font.name
    return None


@cache
def _letters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # matplotlib's list may hold a font that is gone
        return frozenset(font_manager.get_font(path).get_charmap())
    return frozenset()
