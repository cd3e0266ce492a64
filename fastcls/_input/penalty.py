"""The penalty's factor: its range, and how scikit-learn's C gives it."""

_LARGEST_REG = 1e305  # beyond what any features call for, and its small multiples stay finite


def check_reg(reg: float) -> None:
    if reg > _LARGEST_REG:
        raise ValueError(
            f"reg = {reg:.3g} is beyond the limit of {_LARGEST_REG:g}. Lower it or, if it comes "
            "from C, raise C or the sample weights."
        )


def reg_for(C: float, total_weight: float, n_classes: int) -> float:
    """scikit-learn minimises C × the summed loss + ΣW² / 2.

    With two classes its W is the one vector v = w₁ − w₀, whose squares sum to twice ours.
    """
    share = 1.0 if n_classes == 2 else 0.5
    return share / float(C) / float(total_weight)
