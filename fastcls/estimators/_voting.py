"""The labelled side of kNN: it keeps each row's labels and weight, and has the neighbours vote."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_batch_weights, as_codes, as_sample_weights, as_weights
from fastcls._input.growth import extended
from fastcls._input.maps import take
from fastcls._input.sparse import Matrix, is_sparse
from fastcls._search.collectors.nearest import Neighbors, others_than_self
from fastcls._search.kernels.metric import METRICS
from fastcls._search.vote import Vote
from fastcls.estimators import _outputs
from fastcls.estimators._classifier import Classifier, check_lengths, encoded
from fastcls.estimators._label_matrix import as_label_matrix, label_scales, with_rows
from fastcls.estimators._neighbors_base import Graph, NeighborsBase, as_graph
from fastcls.estimators._outputs import by_output, code_columns, side_by_side
from fastcls.estimators._state import on_a_snapshot


class Voting(NeighborsBase, Classifier):
    _IN_STATE = NeighborsBase._IN_STATE | {
        "_codes",
        "_vote_scale",
        "_sample_weight",
        "_class_totals",
    }

    _codes: Any = None  # (rows,) or (rows, outputs), or else a sparse matrix of labels
    _sample_weight: ndarray | None = None
    _class_totals: list[ndarray] | None = None  # which spare `partial_fit` a pass over the codes

    @on_a_snapshot
    def predict(self, X: Any) -> Any:
        """Find the class that wins each row's vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray or sparse matrix of shape (n_queries,) or (n_queries, n_outputs)
            The labels. Sparse if those of the fit were.
        """
        if self._has_label_matrix:
            return self._vote_on_labels(X, Vote.borne_labels)
        labels = self._count_votes(X, Vote.winners)
        return side_by_side(labels) if self._codes.ndim == 2 else labels[0]

    @on_a_snapshot
    def predict_proba(self, X: Any) -> Any:
        """Find each class's share of the vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features) or None
            The queries. None stands for the training rows, each left out of its own search.

        Returns
        -------
        ndarray or sparse matrix of shape (n_queries, n_classes)
            In the order of `classes_`. With several outputs, a list with an array for each. With
            sparse labels, each label's share.
        """
        if self._has_label_matrix:
            return self._vote_on_labels(X, Vote.label_shares)
        shares = self._count_votes(X, Vote.shares)
        return shares if self._codes.ndim == 2 else shares[0]

    @on_a_snapshot
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
            Their true labels.
        sample_weight : array-like of shape (n_queries,), optional
            Weighs the rows.

        Returns
        -------
        float
            The weighted share of the rows that are right, in all of their outputs.
        """
        if self._has_label_matrix:
            predicted = self.predict(X)
            y = as_label_matrix(y)
        elif isinstance(getattr(self, "classes_", None), list):
            predicted = self.predict(X)
            y = y.toarray() if is_sparse(y) else y
            y = y.to_numpy(object) if hasattr(y, "iloc") else np.asarray(y, object)
        else:
            return super().score(X, y, sample_weight)
        if y.shape != predicted.shape:
            raise ValueError(f"y must have shape {predicted.shape}, got {y.shape}.")
        is_right = np.ravel((predicted != y).sum(axis=1)) == 0
        return float(np.average(is_right, weights=as_sample_weights(sample_weight, len(is_right))))

    @property
    def _has_label_matrix(self) -> bool:
        return is_sparse(self._codes)

    def _count_votes(self, X: Any, count: Callable[..., ndarray]) -> list[ndarray]:
        """For each output, from one search."""
        distances, indices, weights = self._voters(X)
        results = []
        for vote, codes in zip(self._votes, code_columns(self._codes)):
            if vote.class_weights.all():
                results.append(count(vote, distances, codes[indices], weights))
                continue
            # The rows of a class of weight 0 have no vote, as if their own weights were 0.
            row_weights = as_sample_weights(self._sample_weight, len(codes))
            row_weights = row_weights * (vote.class_weights > 0)[codes]
            own_distances, own_indices = distances.copy(), indices.copy()
            own_weights = self._find_voters(X, own_distances, own_indices, row_weights)
            results.append(count(vote, own_distances, codes[own_indices], own_weights))
        return results

    def _vote_on_labels(self, X: Any, count: Callable[..., Any]) -> Graph:
        distances, indices, weights = self._voters(X)
        cells = count(self._votes[0], distances, self._codes[indices.ravel()], weights)
        return as_graph(cells, (len(indices), len(self.classes_)))

    def _voters(self, X: Any) -> tuple[ndarray, ndarray, ndarray | None]:
        """Their distances, their numbers and their weights."""
        distances, indices = self.kneighbors(X)
        self._warn_of_a_one_sided_vote(distances)
        return distances, indices, self._find_voters(X, distances, indices, self._sample_weight)

    def _find_voters(
        self, X: Any, distances: ndarray, indices: ndarray, weights: ndarray | None
    ) -> ndarray | None:
        """The neighbours' weights. If all of a row's are 0, the nearest with weight replace them.

        That is common in a bag of an ensemble, whose other rows get the weight 0.
        """
        if weights is None:
            return None
        unheard = np.flatnonzero(~weights[indices].any(axis=1))
        if len(unheard):
            found = self._nearest_among(np.flatnonzero(weights), X, unheard, indices.shape[1])
            distances[unheard], indices[unheard] = found
        return np.where(indices >= 0, weights[indices], 0)

    def _nearest_among(self, voters: ndarray, X: Any, which: ndarray, k: int) -> Neighbors:
        """For some of the queries, less any row that is left out. −1 fills a short list."""
        distances = np.full((len(which), k + 1), np.inf)
        indices = np.full((len(which), k + 1), -1)
        if n_found := min(k + 1, len(voters)):
            queries = take(self._queries(X), which)
            found = self._index.nearest(queries, n_found, self._threads, among=voters)
            distances[:, :n_found], indices[:, :n_found] = found
        own = self._left_out_rows(X)
        if own is None:
            return distances[:, :k], indices[:, :k]
        others = others_than_self(indices, own[which])
        return distances[others], indices[others]

    def _left_out_rows(self, X: Any) -> ndarray | None:
        """For each query, the training row that it must not find."""
        return np.arange(self.n_samples_fit_) if X is None else None

    def _warn_of_a_one_sided_vote(self, distances: ndarray) -> None:
        self._votes[0].warn_if_one_sided(distances)

    @property
    def _votes(self) -> list[Vote]:
        """One for each output."""
        self._check_weights_suit(self.effective_metric_)
        outputs = zip(by_output(self.classes_), by_output(self._vote_scale))
        return [Vote(self.weights, self.temperature, *output) for output in outputs]

    def _check_weights_suit(self, metric: str) -> None:
        if self.weights == "distance" and METRICS[metric].is_signed:
            raise ValueError(
                f"weights='distance' needs a true distance, and those of metric={metric!r} may be "
                "negative. Use weights='softmax' or 'uniform'."
            )

    def _encode(self, y: Any) -> tuple[Any, Any]:
        if is_sparse(y):
            labels = as_label_matrix(y)
            return np.arange(labels.shape[1]), labels
        classes, codes = zip(*map(encoded, _outputs.label_columns(y)))
        return _outputs.as_attribute(list(classes)), _outputs.as_table(list(codes))

    def _labels(self, codes: ndarray) -> ndarray:
        if codes.ndim == 1:
            return super()._labels(codes)
        return side_by_side([classes[each] for classes, each in zip(self.classes_, codes.T)])

    def _vote_scales(self, codes: Any, weights: ndarray | None) -> Any:
        """Each class's weight: with several outputs, a list of them."""
        if is_sparse(codes):
            return label_scales(self.class_weight, codes, weights)
        totals = _outputs.class_totals(self.classes_, codes, weights)
        return _outputs.vote_scales(self.class_weight, self.classes_, totals)

    def _balanced(self, codes: ndarray, weights: ndarray) -> ndarray:
        outputs = zip(by_output(self._vote_scales(codes, weights)), code_columns(codes))
        return weights * np.prod([scale[column] for scale, column in outputs], axis=0)

    def _keep_labels(self, codes: Any, sample_weight: Any) -> None:
        self._codes = codes
        self._sample_weight = None
        if sample_weight is not None:
            self._sample_weight = as_sample_weights(sample_weight, codes.shape[0]).copy()
        self._vote_scale = self._vote_scales(codes, self._sample_weight)
        self._class_totals = None

    def _add_labels(
        self, rows: Matrix, y: Any, classes: Any, sample_weight: Any, is_first: bool
    ) -> None:
        """Of the rows that are about to be added."""
        if is_first:
            found = self._encode(y) if is_sparse(y) else _outputs.first_batch(y, classes)
            self.classes_, codes = found
            check_lengths(rows, codes.shape[0])
            self._keep_labels(codes, sample_weight)
            return
        self._add_weights(sample_weight, len(rows))
        if self._has_label_matrix:
            labels = as_label_matrix(y, len(self.classes_))
            check_lengths(rows, labels.shape[0])
            self._codes = with_rows(self._codes, labels)
            self._vote_scale = self._vote_scales(self._codes, self._sample_weight)
            return
        earlier = self.classes_
        self.classes_, codes = _outputs.next_batch(earlier, y, classes)
        check_lengths(rows, len(codes))
        self._codes = extended(_outputs.recoded(self._codes, earlier, self.classes_), codes)
        if self.class_weight is None:  # which spares a small batch a fifth of its time
            self._class_totals = None
            ones = [np.ones(len(own)) for own in by_output(self.classes_)]
            self._vote_scale = _outputs.as_attribute(ones)
            return
        totals = self._totals_after(earlier, codes)
        self._vote_scale = _outputs.vote_scales(self.class_weight, self.classes_, totals)

    def _add_weights(self, sample_weight: Any, n_rows: int) -> None:
        if self._sample_weight is not None or sample_weight is not None:
            earlier = self._sample_weight
            earlier = np.ones(self.n_samples_fit_) if earlier is None else earlier
            self._sample_weight = extended(earlier, as_batch_weights(sample_weight, n_rows))

    def _totals_after(self, earlier_classes: Any, codes: ndarray) -> list[ndarray]:
        """Of the classes, once these codes have been added."""
        totals = self._class_totals
        weights = self._sample_weight
        if totals is None:
            totals = _outputs.class_totals(self.classes_, self._codes, weights)
        else:
            added = 1.0 if weights is None else weights[-len(codes) :]
            totals = _outputs.totals_with(totals, earlier_classes, self.classes_, codes, added)
        self._class_totals = totals
        return totals

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "codes": self._codes,
            "vote_scale": self._vote_scale,
            "sample_weight": self._sample_weight,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        codes = state["codes"]
        self._codes = as_label_matrix(codes) if is_sparse(codes) else codes
        self._vote_scale = state["vote_scale"]
        self._sample_weight = state.get("sample_weight")
        self._class_totals = None
        super()._restore(state)

    def _check_restored(self) -> None:
        super()._check_restored()
        votes = self._votes
        n_rows = self.n_samples_fit_
        as_sample_weights(self._sample_weight, n_rows)
        if self._has_label_matrix:
            shape: tuple[int, ...] = n_rows, len(self.classes_)
        else:
            shape = (n_rows,) if len(votes) == 1 else (n_rows, len(votes))
        if self._codes.shape != shape or len(votes) != len(by_output(self.classes_)):
            raise ValueError("its rows do not match its labels")
        if self._has_label_matrix:
            as_weights(self._vote_scale, (len(self.classes_), 2), "vote_scale")
            return
        for vote, codes in zip(votes, code_columns(self._codes)):
            as_codes(codes, len(vote.classes), "codes")
            as_weights(vote.class_weights, vote.classes.shape, "vote_scale")
