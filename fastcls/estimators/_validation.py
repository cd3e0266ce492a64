"""What the estimators that choose a parameter by cross-validation share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from scipy.stats import rankdata
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from fastcls._ops.arrays import frozen
from fastcls._ops.maps import take
from fastcls.estimators._base import Classifier

Fold = tuple[ndarray, ndarray]  # the numbers of the training and of the validation rows


class CrossValidated(Classifier):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
    }

    def _folds(self, rows: ndarray, codes: ndarray, groups: Any) -> list[Fold]:
        labels, numbers = self.classes_[codes], np.arange(len(rows))
        splits = check_cv(self.cv, labels, classifier=True).split(rows, labels, groups)
        try:
            folds = [(numbers[train], numbers[held_out]) for train, held_out in splits]
        except (TypeError, IndexError) as error:
            raise ValueError(f"cv must give pairs of arrays of row numbers: {error}") from None
        if not folds or not all(len(part) for fold in folds for part in fold):
            raise ValueError("cv must give folds that have both training and validation rows.")
        return folds

    def _choose(
        self,
        name: str,
        values: Sequence[Any],
        models: Callable[[ndarray, ndarray], Iterable[tuple[int, Classifier]]],
        data: tuple[ndarray, ndarray],
        folds: list[Fold],
    ) -> Any:
        """Score every value on every fold, record the results, and return the best value.

        `models(train, held_out_rows)` yields each value's position and its fitted model.
        """
        (rows, codes), scorer = data, check_scoring(self, self.scoring)
        scores = np.empty((len(folds), len(values)))
        # Plain accuracy would choose whichever value best undoes the class weights.
        is_weighted = self.scoring is None and self.class_weight is not None
        weights = self._class_weights(np.bincount(codes))[codes]
        with self._progress(f"Choosing {name}", scores.size) as progress:
            for fold_scores, (train, held_out) in zip(scores, folds):
                X, y = frozen(take(rows, held_out)), self.classes_[codes[held_out]]
                weighting = {"sample_weight": weights[held_out]} if is_weighted else {}
                for position, model in models(train, X):
                    fold_scores[position] = scorer(model, X, y, **weighting)
                    progress.advance()
        means = scores.mean(axis=0)
        if np.isnan(means).all():
            raise ValueError(f"Every value of {name} scored NaN: check scoring and the folds.")
        ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32)
        self.cv_results_ = {
            "params": [{name: value} for value in values],
            f"param_{name}": np.array(values),
            **{f"split{i}_test_score": fold_scores for i, fold_scores in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
            "rank_test_score": ranks,
        }
        self.n_splits_, self.best_index_ = len(folds), int(ranks.argmin())
        self.best_params_ = {name: values[self.best_index_]}
        self.best_score_ = float(means[self.best_index_])
        return values[self.best_index_]

    def _plain(self, kind: type, **changes: Any) -> Any:
        """An estimator without cross-validation that has our other parameters."""
        ours = self.get_params(deep=False) | {"verbose": False} | changes
        return kind(**{name: ours[name] for name in kind().get_params() if name in ours})
