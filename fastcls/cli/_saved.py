"""A model file, as `predict` and `score` use it."""

from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._schema.schema import Schema
from fastcls.cli import _classes


class Model(NamedTuple):
    estimator: Any
    schema: Schema
    row_shape: tuple[int, ...]

    @property
    def classes(self) -> list[str]:
        return _classes.names(self.estimator.classes_, self.schema.class_names).tolist()

    def positive(self, given: str | None) -> str | None:
        """The given class, or else that of `fastcls fit`."""
        if given is not None:
            return _classes.named_positive(given, self.classes)
        return self.schema.positive if self.class_counts else None

    @property
    def class_counts(self) -> dict[str, int] | None:
        """Of the training rows, if `fastcls fit` counted them for this very estimator."""
        counts = self.schema.class_counts
        return counts if counts and list(counts) == self.classes else None


def read(path: str) -> Model:
    from fastcls._store import files

    saved = files.read(path)
    estimator = saved.estimator
    if not isinstance(getattr(estimator, "classes_", None), ndarray):
        raise ValueError(f"{path} is not a classifier with one output. Use it from Python.")
    schema = saved.schema or Schema()
    if hasattr(estimator, "feature_names_in_"):  # fitted in Python, on a DataFrame
        schema = saved.schema or Schema(features=estimator.feature_names_in_.tolist())
        del estimator.feature_names_in_  # the reader matches the columns, and gives an array
    return Model(estimator.set_params(verbose=True), schema, saved.row_shape)
