"""What a caller asks of a reader."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    target: str | None = None  # the label column, or the .npy file of labels
    id: str | None = None  # a column that is kept as text and is no feature
    columns: Sequence[str] | None = None  # exactly these features, in this order
    image_shape: tuple[int, ...] | None = None  # what image files are resized and converted to
    needs_labels: bool = True  # False at prediction
