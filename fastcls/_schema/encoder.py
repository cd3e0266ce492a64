"""Turns a table's features into numbers, by rules that its training rows have set.

The result has the numbers with their gaps filled, then a 0 or 1 for each column that had gaps,
then a 0 or 1 for each category.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from fastcls._ops.checks import check_finite, check_memory
from fastcls._runtime import forks
from fastcls._schema.cells import folded

MOST_CATEGORIES = 100  # of one column. Each costs every row a feature, and rarer ones teach little
_GAP = ""  # the category of a missing cell


@dataclass(frozen=True, eq=False)
class Encoder:
    """Plain data. Its rows are an array of numbers, or a DataFrame of numbers and Categoricals."""

    medians: dict[str, float]  # of each column of numbers: what a gap becomes
    marked: list[str]  # those of them that had gaps
    categories: dict[str, list[str]]  # of each other column. Any other category is all zeros
    means: ndarray | None = None  # of the numbers, if they are standardised
    deviations: ndarray | None = None

    @classmethod
    def learn(cls, rows: Any, names: list[str]) -> Self:
        medians = {}
        marked = []
        categories = {}
        for place, name in enumerate(names):
            column = rows[:, place] if isinstance(rows, ndarray) else rows[name]
            if column.dtype.name == "category":
                categories[name] = _commonest(_category_keys(column))
                continue
            numbers = np.asarray(column, np.float64)
            present = numbers[~np.isnan(numbers)]
            medians[name] = float(np.median(present)) if len(present) else 0.0
            if len(present) < len(numbers):
                marked.append(name)
        return cls(medians, marked, categories)

    def standardizing(self, rows: Any) -> Self:
        """A copy that also gives each number mean 0 and variance 1 over these rows."""
        with forks.importing():
            from sklearn.preprocessing import StandardScaler

        if not self.medians:
            return self
        numbers = self._filled(self._numbers(rows))
        check_finite(numbers, "The table")  # squares must not overflow
        scaler = StandardScaler().fit(numbers)
        return replace(self, means=scaler.mean_, deviations=scaler.scale_)

    @property
    def is_identity(self) -> bool:
        """Whether rows without gaps stay as they are."""
        return not self.marked and not self.categories and self.means is None

    @property
    def output_names(self) -> list[str]:
        names = [*self.medians, *(f"{name} is missing" for name in self.marked)]
        for name, keys in self.categories.items():
            names += [f"{name} = {key}" if key else f"{name} is missing" for key in keys]
        return names

    def encode(self, rows: Any) -> ndarray:
        if isinstance(rows, ndarray) and self.is_identity:
            return rows
        width = len(self.output_names)
        check_memory(
            2 * 8 * len(rows) * width,  # the parts, and their union, in float64
            f"Encoding {len(rows):,} rows as {width:,} features",
            "Drop some columns of many categories.",
        )
        numbers = self._numbers(rows)
        marked = set(self.marked)
        gaps = np.isnan(numbers[:, [name in marked for name in self.medians]])
        numbers = self._filled(numbers)
        if self.means is not None:
            numbers -= self.means
            numbers /= self.deviations
        if not self.marked and not self.categories:
            return numbers
        return np.hstack([numbers, gaps, *(self._one_hot(rows[name]) for name in self.categories)])

    def _numbers(self, rows: Any) -> ndarray:
        if isinstance(rows, ndarray):
            numbers = rows.reshape(len(rows), -1)
        else:
            numbers = rows[list(self.medians)]
        return np.array(numbers, np.float64, order="C")

    def _filled(self, numbers: ndarray) -> ndarray:
        np.copyto(numbers, list(self.medians.values()), where=np.isnan(numbers))
        return numbers

    def _one_hot(self, column: Any) -> ndarray:
        with forks.importing():
            from sklearn.preprocessing import OneHotEncoder

        known = np.array(self.categories[column.name], object)
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.uint8)
        encoder.set_output(transform="default").fit(known[:, None])
        return encoder.transform(_category_keys(column)[:, None])


def _category_keys(column: Any) -> ndarray:
    keys = [*map(folded, column.cat.categories), _GAP]  # a missing cell has the code −1
    return np.array(keys, object)[column.cat.codes.to_numpy()]


def _commonest(keys: ndarray) -> list[str]:
    counts = Counter(keys)
    by_count = sorted(counts, key=lambda key: (-counts[key], key))
    return sorted(by_count[:MOST_CATEGORIES])
