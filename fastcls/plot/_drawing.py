"""Figures, grids of tiles, and users' names as plain text."""

import io
from bisect import bisect
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from numpy import ndarray

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    from fastcls.plot._fonts import lend_fonts
except ImportError as error:
    _REMEDY = 'In the fastcls clone, run: pip install ".[plot]"'
    raise ImportError(f"Plots need matplotlib. {_REMEDY}") from error

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's $x$ is not a formula
TILE_NAME = 14  # characters that fit above a tile
_AXIS_NAME = 16  # characters
_CHARACTERS_PER_INCH = 5  # of the figure's width, with the margins and the gaps between names
_TILE_WIDTH = 1.2  # inches, like the next three
_TILE_HEIGHT = 1.5  # with its caption above and its name below
_TITLE_HEIGHT = 0.8  # for two lines
_LEAST_WIDTH = 4.8  # of a figure, so that its title fits


class NotebookFigure(Figure):
    def draw(self, renderer: Any) -> None:
        lend_fonts(self.findobj(Text))
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        """Without this, a notebook shows figures only once pyplot has made one."""
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def grid(
    n_rows: int, n_columns: int, title: str, tile_width: float = _TILE_WIDTH
) -> tuple[Figure, ndarray]:
    """Laid out by hand, because constrained layout takes seconds on a hundred axes."""
    width = max(tile_width * n_columns, _LEAST_WIDTH)
    height = _TILE_HEIGHT * n_rows + _TITLE_HEIGHT
    margin = (1 - 0.95 * tile_width * n_columns / width) / 2
    spacing = {"left": margin, "right": 1 - margin, "wspace": 0.15, "hspace": 0.65}
    spacing |= {"bottom": 0.2 / height, "top": 1 - (_TITLE_HEIGHT + 0.2) / height}
    figure = NotebookFigure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.1 / height)
    axes = figure.subplots(n_rows, n_columns, squeeze=False, gridspec_kw=spacing)
    for ax in axes.flat:
        ax.set_axis_off()
    return figure, axes


def draw_image(ax: Axes, image: ndarray, colours: str) -> None:
    """From (height, width, channels), with values from 0 to 1."""
    ax.imshow(np.clip(image[..., :3], 0, 1), colours, vmin=0, vmax=1)


def name_columns(ax: Axes, names: list[str], **style: Any) -> None:
    """The names lie flat where they have room."""
    names = [short(name) for name in names]
    room = _CHARACTERS_PER_INCH * ax.figure.bbox.width / ax.figure.dpi
    rotation = 0 if max(map(_width, names)) * len(names) <= room else 90
    ax.set_xticks(range(len(names)), names, rotation=rotation, **style, **PLAIN)


def short(name: str, most: int = _AXIS_NAME) -> str:
    """Both ends stay, since long names often share their start."""
    if _width(name) <= most:
        return name
    start = name[: _n_fitting(name, most // 2)]
    end = name[len(name) - _n_fitting(name[::-1], most // 2 - 1) :]
    return f"{start}…{end}"


def wrapped(text: str, most: int, n_lines: int) -> list[str]:
    """Its first lines, broken at a space where there is one."""
    rest = " ".join(text.split())
    lines: list[str] = []
    while rest and len(lines) < n_lines:
        end = _n_fitting(rest, most)
        if end < len(rest) and " " in rest[: end + 1]:
            end = rest.rindex(" ", 0, end + 1)
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines[:-1], f"{lines[-1]}…"] if rest else lines


def _width(text: str) -> int:
    """In Latin characters. A Chinese one takes the room of two."""
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _n_fitting(text: str, most: int) -> int:
    return bisect(list(accumulate(map(_width, text[:most]))), most)


def first_of(shown: int, total: int) -> str:
    return f" (the first {shown} of {total:,})" if total > shown else ""
