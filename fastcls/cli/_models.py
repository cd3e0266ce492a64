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


class Recipe(NamedTuple):
    name: str
    estimator: Any
    given: dict[str, Any]  # the parameters that --set gave it
    Cs: tuple[float, ...] = ()  # to choose among. They become regs once the rows are counted


def recipes_for(names: Iterable[str], settings: dict[str, Any], seed: int) -> list[Recipe]:
    """An estimator for each name, given those of the settings that it has a parameter for."""
    recipes = [_recipe(name, settings, seed) for name in dict.fromkeys(names)]
    known = {name for each in recipes for name in each.estimator.get_params()}
    known.add("standardize")  # which, for a table, reaches every model
    used = {name for each in recipes for name in each.given}
    if "regs" in used:
        known.add("reg")
    if any(each.Cs for each in recipes):
        known.add("C")
    if unknown := sorted(settings.keys() - known):
        raise ValueError(
            f"--set {unknown[0]}: no such parameter for {', '.join(p.name for p in recipes)}. "
            f"Choose from {', '.join(sorted(known))}."
        )
    if "reg" in settings and not used & {"reg", "regs"}:
        raise ValueError("--set reg: only svm and softmax choose among several values.")
    if not isinstance(settings.get("standardize", True), bool):
        raise ValueError(
            f"--set standardize: expected true or false, got {settings['standardize']!r}."
        )
    from fastcls.estimators._sklearn_private import check_parameters

    for each in recipes:  # now, and not once the models before it have been trained
        check_parameters(each.estimator)
    return recipes


def check_scaling(recipes: list[Recipe], settings: dict[str, Any], is_table: bool) -> None:
    is_taken = is_table or any("standardize" in each.given for each in recipes)
    if "standardize" in settings and not is_taken:
        raise ValueError("--set standardize: svm and softmax take it only for a table.")


def _recipe(name: str, settings: dict[str, Any], seed: int) -> Recipe:
    model = MODELS[name]
    settings = dict(settings)
    Cs = _take_Cs(settings) if name == "softmax" else ()
    is_fixed = model.tuned in settings and not _is_list(settings[model.tuned])
    if name == "softmax" and "C" in settings:
        is_fixed = True
    if _is_list(settings.get("reg")):
        settings["regs"] = settings.pop("reg")
    suffix = "CV" if model.tuned and not is_fixed else ""
    kind = getattr(fastcls, model.estimator + suffix)
    known = kind().get_params()
    given = {key: value for key, value in settings.items() if key in known}
    defaults = {"verbose": True, "random_state": seed}  # where ours differ from the estimator's
    ours = {key: value for key, value in defaults.items() if key in known}
    return Recipe(name, kind(**ours | given), given, Cs)


def _take_Cs(settings: dict[str, Any]) -> tuple[float, ...]:
    if not _is_list(settings.get("C")):
        return ()
    Cs = tuple(settings.pop("C"))
    if not Cs or not all(isinstance(C, int | float) and C > 0 for C in Cs):
        raise ValueError(f"--set C: expected numbers above 0, got {Cs}.")
    if settings.keys() & {"reg", "regs"}:
        raise ValueError("--set C: give reg or C, not both.")
    return Cs


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)
