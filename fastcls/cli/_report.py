"""The outcome of an evaluation, for people and for programs. Field names are the JSON keys."""

import json
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from fastcls._schema.column import Column

_MOST_CLASSES = 30  # in a table, which then fits a screen
_LIST_WIDTH = 160  # characters of names, which with their heading take two lines


@dataclass(frozen=True, kw_only=True)
class Result:
    """What is None does not apply, and is left out of the JSON."""

    model: str
    accuracy: float
    interval: tuple[float, float]  # 95%, by Clopper and Pearson's exact method
    n_right: int
    balanced_accuracy: float
    macro_f1: float
    top5_accuracy: float | None = None
    params: dict[str, Any]  # those that --set gave or validation chose
    fit_seconds: float
    predict_seconds: float
    validation: list[dict[str, Any]]  # the params, mean and std of each candidate's score
    per_class: list[dict[str, Any]]  # the class, n_test, n_right and n_predicted of each
    test_by_k: list[dict[str, Any]] | None  # each candidate's n_neighbors and accuracies


@dataclass(frozen=True)
class Report:
    data: str
    target: str | None
    columns: tuple[Column, ...]
    n_train: int
    n_test: int
    n_features: int
    n_classes: int
    n_shared_rows: int
    baseline_accuracy: float  # of always answering the commonest training class
    baseline_interval: tuple[float, float]
    giveaways: list[str]  # the columns that alone tell the label
    notes: list[str]  # what was decided for the user
    results: list[Result]

    def as_json(self) -> str:
        columns = [{"name": column.name, "role": column.role} for column in self.columns]
        results = [
            {key: value for key, value in vars(result).items() if value is not None}
            for result in self.results
        ]
        notes = [*giveaways(self.giveaways), *self.notes]
        plain = vars(self) | {"columns": columns, "notes": notes, "results": results}
        return json.dumps(plain, indent=2, default=repr)

    def as_text(self, verbose: bool, by_k: bool) -> str:
        title = (
            f"{self.data}: {self.n_train:,} training and {self.n_test:,} test rows, "
            f"{self.n_features:,} features, {self.n_classes:,} classes"
        )
        lines = [*giveaways(self.giveaways), title, *decisions(self.target, self.columns, verbose)]
        parts = ["\n".join([*lines, *self.notes])]
        if verbose:
            parts += [_validation(result) for result in self.results if result.validation]
            parts.append(_per_class(self.results))
        if by_k:
            parts += [_by_k(result.test_by_k) for result in self.results if result.test_by_k]
        return "\n\n".join([*parts, self._summary()])

    def _summary(self) -> str:
        shares = {"balanced": "balanced_accuracy", "macro F1": "macro_f1"}
        if self.results[0].top5_accuracy is not None:
            shares["top-5"] = "top5_accuracy"
        baseline = self._score(self.baseline_accuracy, self.baseline_interval)
        rows = [
            ["model", "accuracy", "right", "95% interval", *shares, "fit", "predict", "parameters"],
            ["baseline", *baseline, *[""] * len(shares), "", "", "the majority class"],
        ]
        for result in self.results:
            row = [result.model, *self._score(result.accuracy, result.interval)]
            row += [f"{getattr(result, key):.1%}" for key in shares.values()]
            row += [f"{result.fit_seconds:.2f} s", f"{result.predict_seconds:.2f} s"]
            rows.append([*row, settings(result.params)])
        return _table(rows)

    def _score(self, accuracy: float, interval: tuple[float, float]) -> list[str]:
        right = f"{round(accuracy * self.n_test)}/{self.n_test}"
        return [f"{accuracy:.2%}", right, "{:.1%} to {:.1%}".format(*interval)]


def giveaways(names: list[str]) -> list[str]:
    if not names:
        return []
    return [
        f"{some_of(names)} {'alone gives' if len(names) == 1 else 'each give'} the label away. "
        "Unless new rows will have that before their label is known, --drop it."
    ]


def decisions(target: str | None, columns: Sequence[Column], in_full: bool = False) -> list[str]:
    """A line for each role that some column has."""
    lines = [] if target is None else [f"Labels: {target}."]
    headings = {"number": "Numbers", "category": "Categories", "id": "Ids", "unused": "Left out"}
    for role, heading in headings.items():
        names = [_column(column) for column in columns if column.role == role]
        if names:
            lines.append(f"{heading}: {', '.join(names) if in_full else some_of(names)}.")
    return lines


def _column(column: Column) -> str:
    if not column.name:
        return "a column without a name"
    if column.remark:
        return f"{column.name} ({column.remark})"
    if column.length:
        return f"{column.name} (vectors of {column.length:,})"
    return column.name


def some_of(names: Sequence[str]) -> str:
    ends = list(accumulate(len(f"{name}, ") for name in names))
    count = max(1, bisect(ends, _LIST_WIDTH))
    listed = ", ".join(names[:count])
    return listed if count == len(names) else f"{listed} and {len(names) - count:,} more"


def _by_k(scores: list[dict[str, Any]]) -> str:
    headings = {"accuracy": "accuracy", "top5_accuracy": "top-5"}
    keys = [key for key in headings if key in scores[0]]
    rows = [["knn on test rows, which did not choose k", *(headings[key] for key in keys)]]
    for each in scores:
        rows.append([f"n_neighbors={each['n_neighbors']}", *(f"{each[key]:.2%}" for key in keys)])
    return _table(rows)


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
    keys = {"score": "mean"}
    if any(tried["std"] for tried in result.validation):  # one split has no spread
        keys["std"] = "std"
    rows = [[f"{result.model} on validation rows", *keys, ""]]
    for tried in result.validation:
        mark = "chosen" if tried["params"].items() <= result.params.items() else ""
        rows.append([settings(tried["params"]), *(f"{tried[k]:.4f}" for k in keys.values()), mark])
    return _table(rows)


def settings(params: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items()
    )


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
