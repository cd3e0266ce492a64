"""The outcome of an evaluation. Field names are the JSON keys."""

import json
import math
from dataclasses import dataclass
from typing import Any

from fastcls._schema.column import Column
from fastcls.cli._judging.results import Result
from fastcls.cli._report import sentences, tables

_OF_THE_BASELINE = "accuracy", "interval", "average_precision", "log_loss"  # others are foregone


@dataclass(frozen=True, kw_only=True)
class Report:
    data: str
    target: str | None
    columns: tuple[Column, ...]
    split: str  # how the test rows were chosen
    n_train: int | None  # which an earlier model file does not tell
    n_test: int
    n_features: int
    n_classes: int
    n_shared_rows: int | None
    positive: str | None
    is_one_rare: bool  # of the classes. It orders the printed tables, and is no JSON key
    giveaways: list[str]  # the columns that alone tell the label
    notes: list[str]  # what was decided for the user
    baseline: Result  # of always answering the commonest training class
    results: list[Result]

    def as_json(self) -> str:
        plain = dict(vars(self))
        del plain["is_one_rare"]
        baseline = _plain_result(plain.pop("baseline"))
        plain |= {f"baseline_{key}": baseline[key] for key in _OF_THE_BASELINE if key in baseline}
        plain["columns"] = [{"name": column.name, "role": column.role} for column in self.columns]
        plain["notes"] = [*sentences.giveaways(self.giveaways), *self._notes()]
        plain["results"] = list(map(_plain_result, plain.pop("results")))
        return json.dumps(_without_nan(plain), indent=2, default=repr)

    def as_text(self, verbose: bool, by_k: bool) -> str:
        lines = [*sentences.giveaways(self.giveaways), self._title()]
        lines += sentences.decisions(self.target, self.columns, verbose)
        parts = ["\n".join([*lines, *self._notes()])]
        if verbose:
            parts += [tables.validation(result) for result in self.results if result.validation]
            parts.append(tables.per_class(self.results))
        if by_k:
            parts += [tables.by_k(result.test_by_k) for result in self.results if result.test_by_k]
        return "\n\n".join([*parts, *tables.summary(self.baseline, self.results, self.is_one_rare)])

    def _title(self) -> str:
        rows = f"{self.n_test:,} test rows"
        if self.baseline.folds:
            rows += f" in {len(self.baseline.folds)} folds"
        elif not math.isnan(self.results[0].fit_seconds):  # or the model was a saved one
            rows = f"{self.n_train:,} training and {rows}"
        return f"{self.data}: {rows}, {self.n_features:,} features, {self.n_classes:,} classes"

    def _notes(self) -> list[str]:
        notes = [f"Test rows: {self.split}."]
        if self.baseline.folds:
            notes.append("± is the standard deviation over the folds.")
        if self.positive is not None:
            (of_it,) = (each for each in self.baseline.per_class if each["class"] == self.positive)
            share = of_it["n_test"] / self.n_test
            notes.append(f"Positive class: {self.positive}, in {share:.1%} of the test rows.")
        return list(dict.fromkeys([*notes, *self.notes]))


def _plain_result(result: Result) -> dict[str, Any]:
    fields = {key: value for key, value in vars(result).items() if value is not None}
    return {"model": fields.pop("model"), **fields.pop("measures"), **fields}


def _without_nan(value: Any) -> Any:
    """JSON has none, and null stands for it."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value
