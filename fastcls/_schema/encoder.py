"""Turns a table's features into numbers, by rules that its training rows have set.

The result has the numbers with their gaps filled, then a 0 or 1 for each column that had gaps,
then a 0 or 1 for each category, then the TF-IDF of each term of each text.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy import ndarray

from fastcls._input.checks import check_finite, check_memory
from fastcls._runtime import forks
from fastcls._schema.categories import GAP, keys_of
from fastcls._schema.vocabulary import Vocabulary, is_text

ALWAYS_KEPT = 100  # of a column's commonest categories
FEWEST_ROWS = 3  # that any other needs. Each costs a feature, and rarer ones teach little
_WIDEST_DENSE = 512  # features. More are held sparse, if they are also
_SPARSE_RATIO = 10  # so many times the columns


@dataclass(frozen=True, eq=False)
class Encoder:
    """Plain data. Its rows are numbers, or a DataFrame of numbers, Categoricals and strings."""

    medians: dict[str, float]  # of each column of numbers: what a gap becomes
    marked: list[str]  # those of them that had gaps
    categories: dict[str, list[str]]  # of each column of them. Any other is all zeros
    means: ndarray | None = None  # of the numbers, if they are standardised
    deviations: ndarray | None = None
    spreads: ndarray | None = None  # each output's standard deviation over the training rows
    gap_shares: dict[str, float] = field(default_factory=dict)  # of the columns that had gaps
    rare_shares: dict[str, float] = field(default_factory=dict)  # and of those with rare categories
    is_sparse: bool = False
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)  # of each column of text

    @classmethod
    def learn(cls, rows: Any, names: list[str], verbose: bool) -> Self:
        medians = {}
        categories = {}
        vocabularies = {}
        gap_shares = {}
        rare_shares = {}
        number_spreads = []
        category_shares = []
        term_spreads = []
        for place, name in enumerate(names):
            column: Any = rows[:, place] if isinstance(rows, ndarray) else rows[name]
            if is_text(column):
                vocabularies[name], spreads = Vocabulary.learn(column.to_numpy(), name, verbose)
                term_spreads.append(spreads)
                gap_shares[name] = float(np.mean(column == ""))
                continue
            if column.dtype.name == "category":
                counts = _counts(column.array)
                categories[name] = _common(counts)
                category_shares += [counts[key] / len(rows) for key in categories[name]]
                gap_shares[name] = counts[GAP] / len(rows)
                rare_shares[name] = sum(n for n in counts.values() if n < FEWEST_ROWS) / len(rows)
                continue
            numbers = np.array(column, np.float64)
            is_gap = np.isnan(numbers)
            medians[name] = 0.0 if is_gap.all() else float(np.median(numbers[~is_gap]))
            gap_shares[name] = float(is_gap.mean())
            numbers[is_gap] = medians[name]
            check_finite(numbers[:, None], f"The column {name!r}")  # squares must not overflow
            number_spreads.append(numbers.std())
        marked = [name for name in medians if gap_shares[name]]
        shares = np.array([*(gap_shares[name] for name in marked), *category_shares])
        spreads = np.concatenate([number_spreads, np.sqrt(shares * (1 - shares)), *term_spreads])
        is_wide = len(spreads) > max(_WIDEST_DENSE, _SPARSE_RATIO * len(names))
        return cls(
            medians,
            marked,
            categories,
            spreads=spreads,
            gap_shares={name: share for name, share in gap_shares.items() if share},
            rare_shares={name: share for name, share in rare_shares.items() if share},
            is_sparse=is_wide or bool(vocabularies),
            vocabularies=vocabularies,
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        saved = plain.get("vocabularies", {})
        vocabularies = {name: Vocabulary(*fields) for name, fields in saved.items()}
        return replace(cls(**plain), vocabularies=vocabularies)

    def as_plain(self) -> dict[str, Any]:
        vocabularies = {name: each.as_plain() for name, each in self.vocabularies.items()}
        return vars(self) | {"vocabularies": vocabularies}

    def standardizing(self, rows: Any) -> Self:
        """A copy that also gives each number mean 0 and variance 1 over these rows."""
        with forks.importing():
            from sklearn.preprocessing import StandardScaler

        if not self.medians:
            return self
        scaler = StandardScaler().fit(self._filled(self._numbers(rows)))
        spreads = np.array(self.spreads)
        spreads[: len(self.medians)] /= scaler.scale_
        return replace(self, means=scaler.mean_, deviations=scaler.scale_, spreads=spreads)

    @property
    def is_identity(self) -> bool:
        """Whether rows without gaps stay as they are."""
        return not self._adds_features and self.means is None

    @property
    def _adds_features(self) -> bool:
        return bool(self.marked or self.categories or self.vocabularies)

    @property
    def output_names(self) -> list[str]:
        names = [*self.medians, *(f"{name} is missing" for name in self.marked)]
        for name, keys in self.categories.items():
            names += [f"{name} = {key}" if key else f"{name} is missing" for key in keys]
        for name, vocabulary in self.vocabularies.items():
            names += vocabulary.output_names(name)
        return names

    def encode(self, rows: Any, verbose: bool) -> Any:
        """An array or, with text or very many categories, a sparse matrix."""
        if isinstance(rows, ndarray) and self.is_identity:
            return rows
        width = len(self.medians) + len(self.marked) + sum(map(len, self.categories.values()))
        n_stored = 2 * rows.shape[1] if self.is_sparse else width
        check_memory(
            2 * 8 * len(rows) * n_stored,  # the parts, and their union, in float64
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
        if not self._adds_features:
            return numbers
        with forks.importing():
            from scipy import sparse

        one_hot = [self._one_hot(rows[name].array, keys) for name, keys in self.categories.items()]
        if not self.is_sparse:
            return np.hstack([numbers, gaps, *(part.toarray() for part in one_hot)])
        parts = [*map(sparse.csr_array, (numbers, gaps)), *one_hot]
        for name, vocabulary in self.vocabularies.items():
            parts.append(vocabulary.encode(rows[name].to_numpy(), name, verbose))
        return sparse.hstack(parts, "csr", float)

    def _numbers(self, rows: Any) -> ndarray:
        if isinstance(rows, ndarray):
            numbers = rows.reshape(len(rows), -1)
        else:
            numbers = rows[list(self.medians)]
        return np.array(numbers, np.float64, order="C")

    def _filled(self, numbers: ndarray) -> ndarray:
        np.copyto(numbers, list(self.medians.values()), where=np.isnan(numbers))
        return numbers

    def _one_hot(self, column: Any, keys: list[str]) -> Any:
        from scipy.sparse import csr_matrix  # which, unlike an array, takes 32-bit indices

        place_of = {key: place for place, key in enumerate(keys)}
        places = np.array([place_of.get(key, -1) for key in keys_of(column)])[column.codes]
        rows = np.flatnonzero(places >= 0)
        ones = np.ones(len(rows), np.uint8)
        return csr_matrix((ones, (rows, places[rows])), (len(column), len(keys)))


def _counts(column: Any) -> Counter[str]:
    keys = keys_of(column)
    counts = Counter[str]()
    by_code = np.bincount(column.codes.astype(np.intp) % len(keys), minlength=len(keys))
    for key, count in zip(keys, by_code.tolist()):
        counts[key] += count
    return +counts


def _common(counts: Counter[str]) -> list[str]:
    by_count = sorted(counts, key=lambda key: (-counts[key], key))
    others = [key for key in by_count[ALWAYS_KEPT:] if counts[key] >= FEWEST_ROWS]
    return sorted(by_count[:ALWAYS_KEPT] + others)
