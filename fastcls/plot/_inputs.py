"""What the pictures need to know of a model: its names, and whether its rows are images."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.utils.validation import check_is_fitted

_CHANNELS = (1, 3, 4)  # grey, colour, and colour with transparency
_WIDEST_IMAGE = 8  # times its height. Rows of tokens or a batch of one embedding are wider
_EMBEDDING_WIDTHS = range(256, 2**14, 128)  # as networks have them


def unwrapped(model: Any) -> tuple[Any, Any]:
    """The estimator, and the TableEncoder before it if the model is such a Pipeline, or None."""
    if not hasattr(model, "steps"):
        return model, None
    if len(model) != 2 or not hasattr(model[0], "roles_"):
        raise ValueError(
            "Only a fitted Pipeline of a TableEncoder and an estimator can be drawn. Give its last "
            "step."
        )
    return model[1], model[0]


def require(model: Any, attributes: tuple[str, ...], need: str) -> None:
    check_is_fitted(model)
    if not any(hasattr(model, name) for name in attributes):
        raise ValueError(f"{need}, not a {type(model).__name__}.")


def checked_names(given: Sequence[Any], n_classes: int) -> list[str]:
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    if len(names) != n_classes:
        raise ValueError(f"class_names has {len(names)} names, but there are {n_classes} classes.")
    return names


def class_names_of(model: Any, encoder: Any, given: Sequence[Any] | None) -> list[str]:
    """In the order of `classes_`."""
    if given is not None:
        return checked_names(given, len(model.classes_))
    schema = (encoder or model)._schema
    saved = schema and schema.class_names
    return [saved[label] if saved else str(label) for label in model.classes_]


def feature_names_of(model: Any, encoder: Any) -> list[str]:
    schema = (encoder or model)._schema
    saved = schema and schema.encoded_names
    return list(map(str, saved or getattr(model, "feature_names_in_", range(model.n_features_in_))))


def checked_shape(shape: Any, widths: Sequence[int], owner: str) -> tuple[int, ...]:
    """A user's shape of an image, which must have one of these numbers of values."""
    sides = tuple(np.ravel(shape).tolist())
    if not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"shape must hold positive integers, got {shape!r}.")
    if math.prod(sides) not in widths:
        raise ValueError(f"shape {sides} has {math.prod(sides):,} values, but {owner}.")
    if _image_size(sides) is None:
        raise ValueError(
            f"shape {sides} is no image: give (height, width), with 1, 3 or 4 channels before "
            "or after."
        )
    return sides


def image_shape(model: Any, shape: Any) -> tuple[int, ...] | None:
    """The user's, or else that of the training rows if they look like images."""
    if shape is not None:
        width = model.n_features_in_
        return checked_shape(shape, [width], f"the model has {width:,} features")
    own = tuple(model._row_shape)
    size = _image_size(own)
    if size is None or min(size) == 1 or max(size) > _WIDEST_IMAGE * min(size):
        return None
    are_tokens = len(own) == 2 and own[1] in _EMBEDDING_WIDTHS and own[1] > 2 * own[0]
    return None if are_tokens else own


def as_image(row: ndarray, shape: tuple[int, ...]) -> ndarray:
    """(height, width, channels)."""
    image = np.atleast_3d(row.reshape(shape))
    return image if image.shape[2] in _CHANNELS else np.moveaxis(image, 0, 2)


def _image_size(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in _CHANNELS):
        return shape[:2]
    if len(shape) == 3 and shape[0] in _CHANNELS:
        return shape[1:]
    return None
