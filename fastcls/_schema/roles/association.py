"""How much one column says of the labels, by Wald and Wolfowitz's test of runs.

Sort the rows by the column, and count how often the label changes from one to the next.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

_SIGNIFICANT = 3  # standard deviations
_GIVEN_AWAY = 0.05  # of the changes by chance: about one row in eighty is out of place
_FEWEST_EXPECTED = 10  # changes. With fewer, any column may sort the labels by luck


class Runs(NamedTuple):
    changes: int
    expected: float  # by chance

    @property
    def is_significant(self) -> bool:
        return self.expected - self.changes > _SIGNIFICANT * math.sqrt(self.expected / 2)

    @property
    def gives_away(self) -> bool:
        return self.expected >= _FEWEST_EXPECTED and self.changes <= _GIVEN_AWAY * self.expected


class Association:
    """With labels given as codes, −1 for none. It looks at so many rows at most."""

    def __init__(self, labels: ndarray, most_rows: int | None = None) -> None:
        # In a random order, or equal values would keep the file's, which may be the labels'.
        self.rows = np.random.RandomState(0).permutation(np.flatnonzero(labels >= 0))[:most_rows]
        self.labels = labels[self.rows]
        counts = np.bincount(self.labels)
        self.n_classes = int(np.count_nonzero(counts))
        self.chance = 1 - np.sum((counts / len(self.labels)) ** 2)  # that two rows differ

    def of_numbers(self, column: ndarray) -> Runs:
        labels = self.labels[np.argsort(column[self.rows], kind="stable")]
        unavoidable = self.n_classes - 1
        changes = int(np.count_nonzero(labels[1:] != labels[:-1]))
        return Runs(changes - unavoidable, max(self.chance * len(labels) - unavoidable, 0))

    def of_categories(self, codes: ndarray) -> Runs:
        """They have no order, so only rows of one category are compared."""
        order = np.argsort(codes[self.rows], kind="stable")
        are_alike = np.diff(codes[self.rows][order]) == 0
        changes = int(np.count_nonzero(np.diff(self.labels[order])[are_alike]))
        return Runs(changes, self.chance * are_alike.sum())
