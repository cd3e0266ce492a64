"""One image file as an array: upright, on white, and on the scale of bytes whatever its depth."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls.datasets._checks import require

MODES = {(): "L", (1,): "L", (3,): "RGB", (4,): "RGBA"}  # by a shape's channels
_WHITE = 255
_DEEP_STEP = 257  # of 16 bits, for one step of a byte: 65,535 is white
_LUMA = 0.299, 0.587, 0.114  # as in Pillow's conversion to grey
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")  # Pillow's name for such a file's layout
_BIG_ENDIAN = "F;32BF", "I;32BS", "I;16BS"

# The numbers of TIFF's and EXIF's tags.
_BITS = 258
_PHOTOMETRIC = 262
_PLANES = 284
_SAMPLE_FORMAT = 339

_ORIENTATION = 0x0112

_TURNS = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE", 6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip
_FIRST_SIDEWAYS = 5  # of those orientations: from here on, the width and the height swap


def shape_of(path: Path) -> tuple[int, ...]:
    """(height, width), and 3 if it is in colour."""
    with _opened(path) as image:
        size = image.size if _orientation(image) >= _FIRST_SIDEWAYS else image.size[::-1]
        return size if image.getbands()[0] in ("1", "L", "I", "F") else (*size, 3)


def read(path: Path, shape: tuple[int, ...]) -> ndarray:
    """The first page or frame, resized. uint8, or floats if the file has more bits."""
    with _opened(path) as image:
        if image.format == "TIFF":
            _prepare_tiff(image)
        low_byte_tiles = _low_byte_tiles(image)
        upright = _upright(image)
        if image.mode[0] in "IF":
            return _deep(_grey_with_alpha(upright), shape)
        if low_byte_tiles is None:
            return _shallow(upright, shape)
        high = np.asarray(upright)
    with _opened(path) as image:
        image.tile = low_byte_tiles
        levels = 256 * high.astype(np.float32) + np.asarray(_upright(image))
        if levels.shape[2] == 3:
            is_opaque = (levels != image.info.get("transparency", -1)).any(axis=2)
            levels = np.dstack([levels, np.float32(_WHITE * _DEEP_STEP) * is_opaque])
        return _deep(levels / _DEEP_STEP, shape)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pillow = require(path, "PIL.Image", "Pillow", "images")
    formats = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]  # others may start programs
    if ".avif" in pillow.registered_extensions():
        formats.append("AVIF")
    try:
        with (
            # Pillow warns of odd metadata and of large photos; past 179 megapixels it refuses.
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,  # given the path, it maps a rotated TIFF and scrambles it
            pillow.open(file, formats=formats) as image,
        ):
            yield image
    except MemoryError:
        raise
    except pillow.UnidentifiedImageError:
        raise ValueError(f"{path} is not a readable image: its format is unknown.") from None
    except Exception as error:  # a decoder's errors are of many kinds
        raise ValueError(f"{path} is not a readable image: {error}") from None


def _orientation(image: Any) -> int:
    """1 is upright, as is an image whose EXIF cannot be read. Pillow turns a TIFF itself."""
    with suppress(Exception):
        orientation = int(image.getexif()[_ORIENTATION])
        if orientation in _TURNS and image.format != "TIFF":
            return orientation
    return 1


def _upright(image: Any) -> Any:
    """Pillow's `exif_transpose` also rewrites the EXIF, which fails on any odd entry."""
    from PIL import Image

    image.load()
    turn = _TURNS.get(_orientation(image))
    return image.transpose(Image.Transpose[turn]) if turn else image


def _shallow(image: Any, shape: tuple[int, ...]) -> ndarray:
    from PIL import Image

    mode = MODES[shape[2:]]
    if image.has_transparency_data and mode != "RGBA":  # a drawing may lie in the alpha alone
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    resized = image.convert(mode).resize((shape[1], shape[0]), Image.Resampling.BICUBIC)
    return np.asarray(resized).reshape(shape)


def _prepare_tiff(image: Any) -> None:
    """Steer Pillow round the deep layouts that it would misread."""
    tags = image.tag_v2
    is_deep_colour = len(image.getbands()) > 1 and max(tags.get(_BITS, (1,))) > 8
    tile = image.tile[0]
    if is_deep_colour and tags.get(_PLANES) == 2 and tile[0] == "raw":
        raise ValueError("its 16-bit colours are in separate planes. Save them interleaved.")
    if tile[0] == "libtiff" and tile[3][0] in _BIG_ENDIAN:  # libtiff has put the bytes in order
        image.tile = [tile._replace(args=(tile[3][0].replace("B", "N"), *tile[3][1:]))]


def _low_byte_tiles(image: Any) -> list[Any] | None:
    """Pillow keeps the high bytes of 16-bit colour. In the other byte order, it keeps the low."""
    tiles = []
    for tile in image.tile:
        layout, *rest = tile[3] if isinstance(tile[3], tuple) else (tile[3],)
        found = _DEEP_COLOUR.fullmatch(str(layout))
        if not found:
            return None
        is_big = found[2] == "B" or (found[2] == "N" and sys.byteorder == "big")
        tiles.append(tile._replace(args=(found[1] + ("L" if is_big else "B"), *rest)))
    return tiles or None


def _grey_with_alpha(image: Any) -> ndarray:
    """(height, width, 2). Floats have no known white, and stay as they are."""
    levels = np.asarray(image)
    if image.format == "TIFF":
        if image.mode == "I" and image.tag_v2.get(_SAMPLE_FORMAT, (1,)) == (1,):
            levels = levels.view(np.uint32)  # Pillow's 32 bits are always signed
        if image.tag_v2.get(_PHOTOMETRIC) == 0 and levels.dtype.kind == "u":  # 0 is white
            levels = ~levels
    if not np.isfinite(levels).all():
        raise ValueError("it has pixels that are NaN or infinite.")
    is_opaque = levels != image.info.get("transparency", np.nan)
    grey = levels.astype(np.result_type(levels, np.float32))
    if image.mode != "F":
        grey /= _DEEP_STEP
    return np.dstack([grey, np.float32(_WHITE) * is_opaque])


def _deep(pixels: ndarray, shape: tuple[int, ...]) -> ndarray:
    """From floats of (height, width, channels), of which the last is the alpha."""
    mode = MODES[shape[2:]]
    colour = pixels[..., :-1]
    alpha = pixels[..., -1:]
    if mode != "RGBA":
        opacity = alpha / _WHITE
        colour = opacity * colour + (1 - opacity) * _WHITE
    channels = list(colour.transpose(2, 0, 1))
    if mode == "L" and len(channels) == 3:
        channels = [colour @ np.array(_LUMA, colour.dtype)]
    if mode != "L" and len(channels) == 1:
        channels *= 3
    if mode == "RGBA":
        channels.append(alpha[..., 0])
    return np.dstack([_resized(channel, shape[:2]) for channel in channels]).reshape(shape)


def _resized(channel: ndarray, size: tuple[int, ...]) -> ndarray:
    from PIL import Image

    if channel.shape == size:
        return channel
    image = Image.fromarray(channel.astype(np.float32))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.BICUBIC))
