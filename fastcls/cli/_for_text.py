"""What the command does differently for a table with text, whose features are many and sparse."""

from typing import Any

from fastcls._input.arrays import ceil_div
from fastcls.cli._models import Recipe

# Over the number of rows. Texts have length 1, so the best reg is known far better than the
# estimators' own range assumes, whose least values would take most of the time.
_REGS = {"svm": (100, 30, 10, 3, 1, 0.3), "softmax": (10, 3, 1, 0.3, 0.1, 0.03, 0.01)}
_FURTHER = 1 / 3, 1 / 10  # of the least, for two classes: a rare one needs them, and they are quick
# Standardised, a rare word would outweigh all others. Each step moves every weight, so few must do.
_NET = {"standardize": False, "batch_size": 500, "learning_rate": 0.01}
_PATIENT_EPOCHS = 3  # without progress, where the net would allow 10
_PATIENT_STEPS = 100  # at least, as the net would
_MOST_NET_CELLS = 10**8  # rows times features, from which the net takes over ten seconds


def settings(recipe: Recipe, n_rows: int, n_classes: int) -> dict[str, Any]:
    """In place of the estimator's defaults. Those that the user has set are left alone."""
    ours: dict[str, Any] = {}
    if recipe.name == "net":
        n_steps = ceil_div(n_rows, recipe.given.get("batch_size", _NET["batch_size"]))
        patience = max(_PATIENT_EPOCHS, ceil_div(_PATIENT_STEPS, n_steps))
        ours = _NET | {"n_iter_no_change": patience}
    elif hasattr(recipe.estimator, "regs") and not recipe.Cs:
        regs = [reg / n_rows for reg in _REGS[recipe.name]]
        further = [share * regs[-1] for share in _FURTHER] if n_classes == 2 else []
        ours = {"regs": regs + further}
    return {name: value for name, value in ours.items() if name not in recipe.given}


def is_too_wide_for_the_net(n_rows: int, n_features: int) -> bool:
    return n_rows * n_features > _MOST_NET_CELLS
