"""The printed tables of results."""

import math
import textwrap
from typing import Any

from fastcls.cli._judging.results import Result
from fastcls.cli._report.sentences import settings

_WIDTH = 80  # characters of a terminal
_GAP = "  "  # between two columns
_MOST_CLASSES = 30  # in a table, which then fits a screen
_MEASURES = {  # each one's heading and format
    "accuracy": ("accuracy", ".2%"),
    "balanced_accuracy": ("balanced", ".1%"),
    "macro_f1": ("macro F1", ".1%"),
    "top5_accuracy": ("top-5", ".1%"),
    "average_precision": ("avg precision", ".3f"),
    "roc_auc": ("ROC AUC", ".3f"),
    "precision": ("precision", ".1%"),
    "recall": ("recall", ".1%"),
    "log_loss": ("log loss", ".3f"),
}

Column = list[str]  # a heading, and then a cell for each row


def summary(baseline: Result, results: list[Result], is_one_rare: bool) -> list[str]:
    """Where a class is rare, the measures that show it come first."""
    rows = [baseline, *results]
    accuracy = _measures(rows, "accuracy") + _counts(rows)
    by_class = _measures(rows, "balanced_accuracy", "macro_f1")
    overall = by_class + accuracy if is_one_rare else accuracy + by_class
    tables = [overall + _measures(rows, "top5_accuracy")]
    log_loss = _measures(rows, "log_loss")
    if of_two := _measures(rows, "average_precision", "roc_auc", "precision", "recall"):
        tables.insert(0 if is_one_rare else 1, of_two + log_loss)
        log_loss = []
    models = ["model", *(row.model for row in rows)]
    last = [models, *log_loss, *_seconds(rows)]
    parameters = ["parameters", "the majority class", *map(_parameters, results)]
    printed = [_table(_rows([models, *columns])) for columns in tables]
    return [*printed, _table(_wrapped(last, parameters))]


def _measures(rows: list[Result], *keys: str) -> list[Column]:
    """Of those that apply to some model."""
    used = [key for key in keys if any(key in row.measures for row in rows[1:])]
    return [[_MEASURES[key][0], *(_cell(row, key) for row in rows)] for key in used]


def _cell(result: Result, key: str) -> str:
    if key not in result.measures:
        return ""
    if math.isnan(result.measures[key]):
        return "undefined"
    _, form = _MEASURES[key]
    cell = format(result.measures[key], form)
    spread = result.spread[key] if result.spread else math.nan
    if math.isnan(spread):
        return cell
    return f"{cell} ±{100 * spread:.1f}" if form.endswith("%") else f"{cell} ±{spread:.3f}"


def _counts(rows: list[Result]) -> list[Column]:
    """With folds, their spread stands in place of the interval."""
    n_test = sum(each["n_test"] for each in rows[0].per_class)
    right = ["right", *(f"{row.n_right}/{n_test}" for row in rows)]
    if rows[0].folds:
        return [right]
    return [right, ["95% interval", *("{:.1%} to {:.1%}".format(*row.interval) for row in rows)]]


def _seconds(rows: list[Result]) -> list[Column]:
    times = {
        "fit": [row.fit_seconds for row in rows],
        "predict": [row.predict_seconds for row in rows],
    }
    return [
        [heading, *("" if math.isnan(each) else f"{each:.2f} s" for each in seconds)]
        for heading, seconds in times.items()
        if not math.isnan(seconds[-1])
    ]


def _parameters(result: Result) -> str:
    """Where the folds chose differently, the range of their choices."""
    params = dict(result.params)
    for name in params:
        chosen = [fold["params"][name] for fold in result.folds or ()]
        if any(each != params[name] for each in chosen):
            params[name] = f"{min(chosen):.3g}..{max(chosen):.3g}"
    return settings(params)


def _wrapped(columns: list[Column], last: Column) -> list[list[str]]:
    """The rows, in which a long last cell goes on below."""
    room = _WIDTH - sum(max(map(len, column)) + len(_GAP) for column in columns)
    rows = []
    for cells, text in zip(_rows(columns), last):
        first, *others = textwrap.wrap(text, room) or [""]
        rows.append([*cells, first])
        rows += [[""] * len(cells) + [line] for line in others]
    return rows


def _rows(columns: list[Column]) -> list[list[str]]:
    return list(map(list, zip(*columns)))


def by_k(scores: list[dict[str, Any]]) -> str:
    headings = {"accuracy": "accuracy", "top5_accuracy": "top-5"}
    keys = [key for key in headings if key in scores[0]]
    rows = [["knn on test rows, which did not choose k", *(headings[key] for key in keys)]]
    for each in scores:
        rows.append([f"n_neighbors={each['n_neighbors']}", *(f"{each[key]:.2%}" for key in keys)])
    return _table(rows)


def per_class(results: list[Result]) -> str:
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


def validation(result: Result) -> str:
    keys = {"score": "mean"}
    if any(tried["std"] for tried in result.validation):  # one split has no spread
        keys["std"] = "std"
    rows = [[f"{result.model} on validation rows", *keys, ""]]
    for tried in result.validation:
        mark = "chosen" if tried["params"].items() <= result.params.items() else ""
        rows.append([settings(tried["params"]), *(f"{tried[k]:.4f}" for k in keys.values()), mark])
    return _table(rows)


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(_GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows)
