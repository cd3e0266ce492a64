"""The outcome of an evaluation, for people and for programs. Field names are the JSON keys."""

import json
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    model: str
    accuracy: float
    n_right: int
    params: dict[str, Any]  # those that --set gave or validation chose
    fit_seconds: float
    predict_seconds: float
    validation: list[dict[str, Any]]  # the params, mean and std of each candidate's score


@dataclass(frozen=True)
class Report:
    data: str
    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    baseline_accuracy: float  # of always answering the commonest training class
    results: list[Result]

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=repr)

    def as_text(self) -> str:
        rows = [
            ["model", "accuracy", "right", "fit", "predict", "parameters"],
            ["baseline", *self._score(self.baseline_accuracy), "", "", "the majority class"],
        ]
        for result in self.results:
            times = [f"{seconds:.2f} s" for seconds in (result.fit_seconds, result.predict_seconds)]
            rows.append(
                [result.model, *self._score(result.accuracy), *times, _settings(result.params)]
            )
        title = (
            f"{self.data}: {self.n_train:,} training and {self.n_test:,} test rows, "
            f"{self.n_features:,} features, {self.n_classes:,} classes"
        )
        return "\n\n".join(
            [title, *(_validation(r) for r in self.results if r.validation), _table(rows)]
        )

    def _score(self, accuracy: float) -> list[str]:
        return [f"{accuracy:.2%}", f"{round(accuracy * self.n_test)}/{self.n_test}"]


def _validation(result: Result) -> str:
    rows = [[f"{result.model} on validation rows", "score", "std", ""]]
    for tried in result.validation:
        mark = "chosen" if tried["params"].items() <= result.params.items() else ""
        rows.append(
            [_settings(tried["params"]), f"{tried['mean']:.4f}", f"{tried['std']:.4f}", mark]
        )
    return _table(rows)


def _settings(params: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items()
    )


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
