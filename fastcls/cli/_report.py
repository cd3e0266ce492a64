"""The outcome of an evaluation, for people and for programs. Field names are the JSON keys."""

import json
from dataclasses import asdict, dataclass
from typing import Any

_MOST_CLASSES = 30


@dataclass(frozen=True)
class Result:
    model: str
    accuracy: float
    interval: tuple[float, float]  # 95%, by Clopper and Pearson's exact method
    n_right: int
    params: dict[str, Any]  # those that --set gave or validation chose
    fit_seconds: float
    predict_seconds: float
    validation: list[dict[str, Any]]  # the params, mean and std of each candidate's score
    per_class: list[dict[str, Any]]  # the class, n_test, n_right and n_predicted of each


@dataclass(frozen=True)
class Report:
    data: str
    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    baseline_accuracy: float  # of always answering the commonest training class
    baseline_interval: tuple[float, float]
    notes: list[str]  # what was decided for the user
    results: list[Result]

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=repr)

    def as_text(self) -> str:
        baseline = self._score(self.baseline_accuracy, self.baseline_interval)
        rows = [
            ["model", "accuracy", "right", "95% interval", "fit", "predict", "parameters"],
            ["baseline", *baseline, "", "", "the majority class"],
        ]
        for result in self.results:
            times = [f"{seconds:.2f} s" for seconds in (result.fit_seconds, result.predict_seconds)]
            score = self._score(result.accuracy, result.interval)
            rows.append([result.model, *score, *times, settings(result.params)])
        title = (
            f"{self.data}: {self.n_train:,} training and {self.n_test:,} test rows, "
            f"{self.n_features:,} features, {self.n_classes:,} classes"
        )
        tried = [_validation(result) for result in self.results if result.validation]
        parts = ["\n".join([title, *self.notes]), *tried, _per_class(self.results), _table(rows)]
        return "\n\n".join(parts)

    def _score(self, accuracy: float, interval: tuple[float, float]) -> list[str]:
        right = f"{round(accuracy * self.n_test)}/{self.n_test}"
        return [f"{accuracy:.2%}", right, "{:.1%} to {:.1%}".format(*interval)]


def _per_class(results: list[Result]) -> str:
    """Each class's recall under each model; of many classes, only the hardest."""
    classes = [each for each in zip(*(r.per_class for r in results)) if each[0]["n_test"]]
    title = "right in each class"
    if len(classes) > _MOST_CLASSES:
        classes.sort(key=lambda each: sum(one["n_right"] / one["n_test"] for one in each))
        title = f"right in the {_MOST_CLASSES} hardest classes"
    rows = [[title, "rows", *(result.model for result in results)]]
    for each in classes[:_MOST_CLASSES]:
        recalls = (f"{one['n_right'] / one['n_test']:.1%}" for one in each)
        rows.append([each[0]["class"], str(each[0]["n_test"]), *recalls])
    return _table(rows)


def _validation(result: Result) -> str:
    rows = [[f"{result.model} on validation rows", "score", "std", ""]]
    for tried in result.validation:
        mark = "chosen" if tried["params"].items() <= result.params.items() else ""
        rows.append(
            [settings(tried["params"]), f"{tried['mean']:.4f}", f"{tried['std']:.4f}", mark]
        )
    return _table(rows)


def settings(params: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items()
    )


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
