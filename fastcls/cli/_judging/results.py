"""One model's result, from its runs: one for each fold, or just one."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls.cli._judging import measures
from fastcls.cli._judging.answers import Answers, pooled


@dataclass(frozen=True)
class Run:
    answers: Answers
    params: dict[str, Any] = field(default_factory=dict)  # that --set gave or validation chose
    validation: list[dict[str, Any]] = field(default_factory=list)  # params, mean and std of each
    by_k: dict[int, Answers] = field(default_factory=dict)
    fit_seconds: float = math.nan
    predict_seconds: float = math.nan


@dataclass(frozen=True, kw_only=True)
class Result:
    """Field names are the JSON keys, as are those of `measures`. What is None does not apply."""

    model: str
    measures: dict[str, float]
    interval: tuple[float, float]  # of the accuracy
    n_right: int
    params: dict[str, Any]  # of the last run, as `validation` is
    fit_seconds: float
    predict_seconds: float
    validation: list[dict[str, Any]]
    per_class: list[dict[str, Any]]  # the class, n_test, n_right and n_predicted of each
    test_by_k: list[dict[str, Any]] | None  # each candidate's n_neighbors and accuracies
    folds: list[dict[str, Any]] | None  # each one's n_test, params and measures
    spread: dict[str, float] | None  # each measure's standard deviation over the folds


class Judge(NamedTuple):
    classes: list[str]  # of the training and of the test rows
    positive: str | None
    groups: ndarray | None  # of the test rows, run after run

    def result(self, model: str, runs: list[Run]) -> Result:
        answers = pooled([run.answers for run in runs])
        is_right = answers.predicted == answers.truth
        overall = self._measures(answers)
        folds = None
        spread = None
        if len(runs) > 1:
            folds = [self._fold(run) for run in runs]
            defined = {key: _defined(folds, key) for key in overall}
            spread = {key: _deviation(values) for key, values in defined.items()}
            for key in overall.keys() & measures.RANKINGS:  # two models' scores share no scale
                overall[key] = float(np.mean(defined[key])) if defined[key] else math.nan
        return Result(
            model=model,
            measures=overall,
            interval=measures.interval(is_right, self.groups),
            n_right=int(is_right.sum()),
            params=runs[-1].params,
            fit_seconds=sum(run.fit_seconds for run in runs),
            predict_seconds=sum(run.predict_seconds for run in runs),
            validation=runs[-1].validation,
            per_class=measures.per_class(answers, self.classes),
            test_by_k=_test_by_k(runs) or None,
            folds=folds,
            spread=spread,
        )

    def _measures(self, answers: Answers) -> dict[str, float]:
        return measures.measures(answers, self.classes, self.positive)

    def _fold(self, run: Run) -> dict[str, Any]:
        n_test = len(run.answers.truth)
        return {"n_test": n_test, "params": run.params, **self._measures(run.answers)}


def _defined(folds: list[dict[str, Any]], key: str) -> list[float]:
    return [fold[key] for fold in folds if not math.isnan(fold[key])]


def _deviation(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else math.nan


def _test_by_k(runs: list[Run]) -> list[dict[str, Any]]:
    ks = [k for k in runs[0].by_k if all(k in run.by_k for run in runs)]
    return [
        {"n_neighbors": k, **measures.accuracies(pooled([run.by_k[k] for run in runs]))} for k in ks
    ]
