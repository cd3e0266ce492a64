"""The multiclass SVM and softmax."""

from numbers import Real
from typing import Any, ClassVar

from fastcls._docs import documented
from fastcls._input.checks import LARGEST
from fastcls._input.penalty import reg_for
from fastcls._training.kernels.losses import SOFTMAX, Loss
from fastcls.estimators import _argmax
from fastcls.estimators._base import NOT_NEGATIVE
from fastcls.estimators._linear_base import Linear
from fastcls.estimators._sklearn_private import Interval

_C_RANGE = Interval(Real, 0, None, closed="right")  # infinity stands for no penalty
_SVM_REG = 1e-4  # the default, which gives way to a C


@documented
class LinearSVMClassifier(Linear):
    """The multiclass SVM of Weston and Watkins.

    It minimises the mean of Σ_{j ≠ y} max(0, s_j − s_y + delta), plus reg × ΣW², for scores
    `s = x @ coef_.T + intercept_`. Of two classes, it keeps just the difference s₁ − s₀.

    Parameters
    ----------
    {svm reg}
    {delta}
    {solver}
    {warm_start}
    {sgd}

    Attributes
    ----------
    {linear_}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import LinearSVMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearSVMClassifier().fit(X, y)
    >>> bool(model.optimality_gap_ <= model.tol)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Linear._parameter_constraints,
        "delta": [Interval(Real, 0, LARGEST, closed="right")],
        "reg": [NOT_NEGATIVE],
        "C": [_C_RANGE, None],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        reg: float = _SVM_REG,
        *,
        C: float | None = None,
        delta: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        warm_start: bool = False,
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "adaptive",
        batch_size: int = 200,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.reg = reg
        self.C = C
        self.delta = delta
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def _loss(self) -> Loss:
        return Loss(is_hinge=True, delta=float(self.delta))

    def _reg(self, total_weight: float) -> float:
        if self.C is None:
            return self.reg
        if self.reg != _SVM_REG:
            raise _both_given(self.reg, self.C)
        return reg_for(self.C, total_weight, len(self.classes_))


@documented
class SoftmaxClassifier(Linear):
    """Softmax regression, also known as multinomial logistic regression.

    It minimises the mean of −log(exp(s_y) / Σ exp(s_j)), plus reg × ΣW², for scores
    `s = x @ coef_.T + intercept_`. Of two classes, it keeps just the difference s₁ − s₀.

    Parameters
    ----------
    {softmax reg}
    {solver}
    {warm_start}
    {sgd}

    Attributes
    ----------
    {linear_}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import SoftmaxClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SoftmaxClassifier().fit(X, y)
    >>> model.predict_proba(X[:1]).round(1).tolist()
    [[1.0, 0.0, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Linear._parameter_constraints,
        "reg": [NOT_NEGATIVE, None],
        "C": [_C_RANGE, None],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        reg: float | None = None,
        *,
        C: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        warm_start: bool = False,
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "adaptive",
        batch_size: int = 200,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.reg = reg
        self.C = C
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    predict_proba = _argmax.predict_proba
    predict_log_proba = _argmax.predict_log_proba

    @property
    def _loss(self) -> Loss:
        return SOFTMAX

    def _reg(self, total_weight: float) -> float:
        if self.reg is not None and self.C is not None:
            raise _both_given(self.reg, self.C)
        if self.reg is not None:
            return self.reg
        C = 1 if self.C is None else self.C
        return reg_for(C, total_weight, len(self.classes_))


def _both_given(reg: float, C: float) -> ValueError:
    return ValueError(f"Give reg or C, not both: got reg = {reg} and C = {C}.")
