"""What every reader returns."""

from dataclasses import dataclass

from numpy import ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Training rows and labels, and the test part if there is one.

    Images are stacks of shape (N, H, W) or (N, H, W, C). Labels are the file's integer codes,
    which index `class_names` where the data set names its classes.
    """

    X_train: ndarray
    y_train: ndarray
    X_test: ndarray | None = None
    y_test: ndarray | None = None
    class_names: tuple[str, ...] | None = None
