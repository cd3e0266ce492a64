"""Gets the rows that a subcommand works on."""

from dataclasses import replace

import numpy as np

from fastcls.datasets import Dataset, load


def read(path: str | None) -> Dataset:
    """The data at `path` or, without one, the digits that ship with scikit-learn."""
    if path is not None:
        return load(path)
    from sklearn.datasets import load_digits

    digits = load_digits()
    return Dataset(digits.images.astype(np.uint8), digits.target)


def with_test_part(data: Dataset) -> Dataset:
    """If there is no test part, hold out a quarter of each class, the same on every run."""
    if data.X_test is not None:
        return data
    from sklearn.model_selection import train_test_split

    X_train, X_test, y_train, y_test = train_test_split(
        data.X_train, data.y_train, test_size=0.25, stratify=data.y_train, random_state=0
    )
    return replace(data, X_train=X_train, y_train=y_train, X_test=X_test, y_test=y_test)
