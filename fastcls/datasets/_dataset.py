"""What every reader returns."""

from dataclasses import dataclass
from typing import Any

from numpy import ndarray

NO_LABELS: Any = None  # of rows that the command reads to predict; `load` never gives it


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows and labels, and the test part if there is one.

    Images are stacks of shape (N, H, W) or (N, H, W, C). Tables and image folders have text labels.
    Integer labels index `class_names` where the data set names its classes. A table has
    `feature_names`, and `target` is its label column. The ids are a table's id column, or each
    image's path within the folder.
    """

    X_train: ndarray
    y_train: ndarray
    X_test: ndarray | None = None
    y_test: ndarray | None = None
    class_names: tuple[str, ...] | None = None
    feature_names: list[str] | None = None
    target: str | None = None
    ids_train: ndarray | None = None
    ids_test: ndarray | None = None
