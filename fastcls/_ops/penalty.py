"""The penalty's factor, as scikit-learn's C gives it."""


def reg_for(C: float, total_weight: float, n_classes: int) -> float:
    """scikit-learn minimises C × the summed loss + ΣW² / 2.

    With two classes its W is the one vector v = w₁ − w₀, whose squares sum to twice ours.
    """
    share = 1.0 if n_classes == 2 else 0.5
    return share / float(C) / float(total_weight)
