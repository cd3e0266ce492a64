"""The models that the command knows, and how --set reaches them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import fastcls


class Model(NamedTuple):
    """Estimators go by their names in `fastcls`, because importing them loads scikit-learn."""

    estimator: str
    tuned: str = ""  # the parameter that validation chooses, unless --set fixes it


MODELS = {
    "knn": Model("KNeighborsClassifier", "n_neighbors"),
    "svm": Model("LinearSVMClassifier", "reg"),
    "softmax": Model("SoftmaxClassifier", "reg"),
    "net": Model("TwoLayerNetClassifier"),
}


class Plan(NamedTuple):
    name: str
    estimator: Any
    given: dict[str, Any]  # the parameters that --set gave it


def plan(names: Iterable[str], settings: dict[str, Any]) -> list[Plan]:
    """An estimator for each name, given those of the settings that it has a parameter for."""
    plans = [_plan(name, settings) for name in dict.fromkeys(names)]
    known = {name for each in plans for name in each.estimator.get_params()}
    used = {name for each in plans for name in each.given}
    known |= {"reg"} if "regs" in used else set()
    if unknown := sorted(settings.keys() - known):
        raise ValueError(
            f"--set {unknown[0]}: no such parameter for {', '.join(p.name for p in plans)}. "
            f"Choose from {', '.join(sorted(known))}."
        )
    if "reg" in settings and not used & {"reg", "regs"}:
        raise ValueError("--set reg: only svm and softmax choose among several values.")
    for each in plans:  # now, and not once the models before it have been trained
        each.estimator._validate_params()
    return plans


def _plan(name: str, settings: dict[str, Any]) -> Plan:
    model, settings = MODELS[name], dict(settings)
    is_fixed = model.tuned in settings and not isinstance(settings[model.tuned], list | tuple)
    is_fixed |= name == "softmax" and "C" in settings
    if isinstance(settings.get("reg"), list | tuple):
        settings["regs"] = settings.pop("reg")
    kind = getattr(fastcls, model.estimator + ("CV" if model.tuned and not is_fixed else ""))
    known = kind().get_params()
    given = {key: value for key, value in settings.items() if key in known}
    ours = {key: value for key, value in [("verbose", True), ("random_state", 0)] if key in known}
    return Plan(name, kind(**ours | given), given)
