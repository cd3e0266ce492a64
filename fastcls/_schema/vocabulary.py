"""A column of text as TF-IDF features, by scikit-learn's vectoriser."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy import ndarray

from fastcls._runtime import forks
from fastcls._runtime.pool import blocks
from fastcls._runtime.progress import Progress
from fastcls._schema.cells import Cells
from fastcls._schema.gaps import Gaps
from fastcls._schema.terms import terms_of

MOST_TERMS = 100_000  # of a column. Each costs a weight for every class or hidden unit
_TEXTS_PER_STEP = 10_000  # of a progress bar. Fewer are done before one could be read


def read(cells: Cells, gaps: Gaps) -> ndarray:
    """Each row's text, as a Python string. A gap is an empty one."""
    texts = gaps.emptied(cells).as_texts()
    return texts.spread(texts.distinct, "", object)


def is_text(column: Any) -> bool:
    """Of a column of features that have been read."""
    return column.dtype.kind == "O" and column.dtype.name != "category"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: list[str]
    idf: ndarray  # each term's weight
    # Whether a last feature marks the texts without a known term. As rows of zeros, those would be
    # nearer to every text than its true neighbours are.
    is_marked: bool

    @classmethod
    def learn(cls, texts: Any, name: str, verbose: bool) -> tuple[Self, ndarray]:
        """Also returns each feature's standard deviation."""
        with forks.importing():
            from sklearn.utils.sparsefuncs import mean_variance_axis

        if not any(map(terms_of, texts)):
            return cls([], np.empty(0), is_marked=True), np.zeros(1)
        vectoriser = _vectoriser(max_features=MOST_TERMS)
        features = vectoriser.fit_transform(_counted(texts, f"Learning {name}", verbose))
        terms = vectoriser.get_feature_names_out().tolist()
        vocabulary = cls(terms, vectoriser.idf_, is_marked=bool(_lack_terms(features).any()))
        _, variances = mean_variance_axis(vocabulary._with_mark(features), axis=0)
        return vocabulary, np.sqrt(variances)

    def as_plain(self) -> list[Any]:
        return [self.terms, self.idf, self.is_marked]

    def output_names(self, name: str) -> list[str]:
        names = [f"{name}: {term}" for term in self.terms]
        return [*names, f"{name} has no known word"] if self.is_marked else names

    def encode(self, texts: Any, name: str, verbose: bool) -> Any:
        """A sparse matrix, whose rows have length 1."""
        from scipy.sparse import csr_matrix

        if not self.terms:
            return self._with_mark(csr_matrix((len(texts), 0)))
        return self._with_mark(self._fitted.transform(_counted(texts, f"Encoding {name}", verbose)))

    @cached_property
    def _fitted(self) -> Any:
        vectoriser = _vectoriser(vocabulary=self.terms)
        vectoriser.idf_ = self.idf
        return vectoriser

    def _with_mark(self, features: Any) -> Any:
        from scipy.sparse import csr_matrix, hstack

        if not self.is_marked:
            return features
        return hstack([features, csr_matrix(_lack_terms(features)[:, None])], "csr", float)


def _vectoriser(**options: Any) -> Any:
    with forks.importing():
        from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(analyzer=terms_of, sublinear_tf=True, **options)


def _lack_terms(features: Any) -> ndarray:
    return np.diff(features.indptr) == 0


def _counted(texts: Any, label: str, verbose: bool) -> Iterator[str]:
    """The texts, with a progress bar if they are many."""
    with Progress(label, len(texts), show=verbose and len(texts) > _TEXTS_PER_STEP) as progress:
        for span in blocks(len(texts), _TEXTS_PER_STEP):
            yield from texts[span]
            progress.advance(len(texts[span]))
