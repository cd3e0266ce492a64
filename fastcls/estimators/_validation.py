"""What the estimators that choose a parameter by cross-validation share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from fastcls._input.maps import take
from fastcls._input.sparse import Matrix, unwrapped
from fastcls.estimators._classifier import Classifier
from fastcls.estimators._scoring import FoldScorer
from fastcls.estimators._sklearn_private import parameter_names

Fold = tuple[ndarray, ndarray]  # the numbers of the training and of the validation rows


class Labelled(NamedTuple):
    rows: Matrix
    labels: ndarray  # class codes
    weights: ndarray

    def weights_in(self, train: ndarray) -> ndarray:
        """For every row: its weight, times how often it is among these."""
        return self.weights * np.bincount(train, minlength=len(self.weights))


class CrossValidated(Classifier):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
    }

    def get_metadata_routing(self) -> Any:
        """As in `GridSearchCV`, `fit` asks for `groups` if its splitter does.

        Returns
        -------
        MetadataRequest
            For scikit-learn's routing.
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups") is None:
            wanted = get_routing_for_object(self.cv).consumes("split", ["groups"])
            request.fit.add_request(param="groups", alias=bool(wanted))
        return request

    def _folds(self, data: Labelled, groups: Any) -> list[Fold]:
        rows, codes, _ = data
        labels = self._labels(codes) if codes.ndim == 1 else codes  # outputs may differ in type
        row_ids = np.arange(len(rows))
        splits = check_cv(self.cv, labels, classifier=True).split(unwrapped(rows), labels, groups)
        try:
            folds = [(row_ids[train], row_ids[held_out]) for train, held_out in splits]
        except (TypeError, IndexError) as error:
            raise ValueError(f"cv must give pairs of arrays of row numbers: {error}") from None
        if not folds or not all(len(part) for fold in folds for part in fold):
            raise ValueError("cv must give folds that have both training and validation rows.")
        return self._weighted_folds(data, folds)

    def _weighted_folds(self, data: Labelled, folds: list[Fold]) -> list[Fold]:
        """Without validation rows of weight 0. A fold with no weight on one side gets no rows."""
        can_train = self._balanced(data.labels, data.weights) > 0
        can_score = self._score_weights(data) > 0
        kept = []
        for train, held_out in folds:
            scored = held_out[can_score[held_out]]
            is_usable = len(scored) and can_train[train].any()
            kept.append((train, scored) if is_usable else (train[:0], scored[:0]))
        if not any(len(train) for train, _ in kept):
            raise ValueError(
                "In every fold, all of the training rows or all of the validation rows have "
                "weight 0: see cv, sample_weight and class_weight."
            )
        return kept

    def _score_weights(self, data: Labelled) -> ndarray:
        if self.scoring is None:  # plain accuracy would choose whatever undoes the class weights
            return self._balanced(data.labels, data.weights)
        return data.weights

    def _score_folds(
        self,
        n_values: int,
        models: Callable[[int, ndarray], Iterable[Classifier]],
        data: Labelled,
        folds: list[Fold],
    ) -> ndarray:
        """The scores of (folds, values), for validation rows weighted by the data's weights.

        `models(fold, held_out_rows)` yields a fitted model for each value.
        """
        rows, codes, _ = data
        scorer = FoldScorer(self, is_weighted=bool((data.weights != 1).any()))
        weights = self._score_weights(data)
        scores = np.full((len(folds), n_values), np.nan)
        for fold, (_, held_out) in enumerate(folds):
            if len(held_out):
                X = unwrapped(take(rows, held_out))
                truth = codes[held_out], weights[held_out]
                scores[fold] = [scorer(model, X, *truth) for model in models(fold, X)]
        return scores

    def _record(self, name: str, values: Sequence[Any], scores: ndarray) -> Any:
        """Keep the results, and return the best value."""
        means = mean_scores(name, scores)
        ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32)
        self.cv_results_ = {
            "params": [{name: value} for value in values],
            f"param_{name}": np.array(values),
            **{f"split{i}_test_score": fold_scores for i, fold_scores in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": _scored_folds(scores).std(axis=0),
            "rank_test_score": ranks,
        }
        self.n_splits_ = len(scores)
        self.best_index_ = int(ranks.argmin())
        self.best_params_ = {name: values[self.best_index_]}
        self.best_score_ = float(means[self.best_index_])
        return values[self.best_index_]

    def _plain(self, kind: type[Classifier], **changes: Any) -> Any:
        """An estimator without cross-validation that has our other parameters."""
        ours = self.get_params(deep=False) | {"verbose": False} | changes
        return kind(**{name: ours[name] for name in parameter_names(kind) if name in ours})


def mean_scores(name: str, scores: ndarray) -> ndarray:
    """For each value, the mean over the folds that could be scored at all."""
    scored = _scored_folds(scores)
    if np.isnan(scored).any(axis=0).all() or not len(scored):
        raise ValueError(f"Every value of {name} scored NaN: check scoring and the folds.")
    return scored.mean(axis=0)


def _scored_folds(scores: ndarray) -> ndarray:
    return scores[~np.isnan(scores).all(axis=1)]
