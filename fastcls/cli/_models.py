"""The models that the command knows, and how --set reaches them."""

import ast
from argparse import ArgumentTypeError
from collections.abc import Iterable
from typing import Any, NamedTuple

import fastcls


class Model(NamedTuple):
    """Estimators go by their names in `fastcls`, because importing them loads scikit-learn."""

    estimator: str
    tuned: str = ""  # the parameter that validation chooses, unless --set fixes it
    tuner: str = ""  # the estimator that does the choosing


MODELS = {
    "knn": Model("KNeighborsClassifier", "n_neighbors", "KNeighborsClassifierCV"),
    "svm": Model("LinearSVMClassifier", "reg", "LinearSVMClassifierCV"),
    "softmax": Model("SoftmaxClassifier", "reg", "SoftmaxClassifierCV"),
    "net": Model("TwoLayerNetClassifier"),
}


def parse_setting(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where a value that is not a Python literal is a string."""
    name, _, value = map(str.strip, text.partition("="))
    if not (name and value):
        raise ArgumentTypeError(f"expected NAME=VALUE, as in n_neighbors=5, got {text!r}")
    literal = value.title() if value.lower() in ("true", "false", "none") else value
    try:
        return name, ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError):
        return name, value


def build(names: Iterable[str], settings: dict[str, Any]) -> dict[str, Any]:
    """An estimator for each name, given those of the settings that it has a parameter for."""
    estimators = {name: _estimator(MODELS[name], settings) for name in names}
    known = {name for estimator in estimators.values() for name in estimator.get_params()}
    if unknown := sorted(settings.keys() - known):
        raise ValueError(
            f"--set {unknown[0]}: no such parameter for {', '.join(estimators)}. "
            f"Choose from {', '.join(sorted(known))}."
        )
    return estimators


def _estimator(model: Model, settings: dict[str, Any]) -> Any:
    fixed = model.tuned in settings and not isinstance(settings[model.tuned], list | tuple)
    kind = getattr(fastcls, model.tuner if model.tuner and not fixed else model.estimator)
    ours = {name: settings[name] for name in kind().get_params() if name in settings}
    return kind(**{"verbose": True} | ours)
