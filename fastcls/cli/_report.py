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
            params = " ".join(f"{name}={value}" for name, value in result.params.items())
            rows.append([result.model, *self._score(result.accuracy), *times, params])
        widths = [max(map(len, column)) for column in zip(*rows)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        title = (
            f"{self.data}: {self.n_train:,} training and {self.n_test:,} test rows, "
            f"{self.n_features:,} features, {self.n_classes:,} classes"
        )
        return "\n".join([title, "", *table])

    def _score(self, accuracy: float) -> list[str]:
        return [f"{accuracy:.2%}", f"{round(accuracy * self.n_test)}/{self.n_test}"]
