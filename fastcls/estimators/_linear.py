"""The multiclass SVM and softmax."""

from numbers import Real
from typing import Any, ClassVar, Self

from sklearn.utils._param_validation import Interval

from fastcls._kernels.losses import SOFTMAX, Loss
from fastcls.estimators._base import NOT_NEGATIVE, POSITIVE, Probabilistic
from fastcls.estimators._linear_base import Linear
from fastcls.estimators._state import all_or_nothing


class Hinge(Linear):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Linear._parameter_constraints,
        "delta": [POSITIVE],
    }

    @property
    def _loss(self) -> Loss:
        return Loss(True, float(self.delta))


class Softmax(Linear, Probabilistic):
    @property
    def _loss(self) -> Loss:
        return SOFTMAX


class FixedReg(Linear):
    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted mean loss plus reg × ΣW². X is read in place."""
        rows, codes = self._training_data(X, y)
        weights = self._row_weights(codes, sample_weight)
        return self._fit_shards(self._shard(rows, codes, weights), self._reg(weights.sum()))

    def _reg(self, total_weight: float) -> float:
        return self.reg


class LinearSVMClassifier(Hinge, FixedReg):
    """The multiclass SVM of Weston and Watkins.

    It minimises the mean of Σ_{j ≠ y} max(0, s_j − s_y + delta), plus reg × ΣW², for scores
    s = x @ coef_.T + intercept_. The intercept is not penalised.

    Parameters
    ----------
    reg : float
    delta : float
        The margin.
    fit_intercept : bool
    solver : "auto" or "sgd"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int
        Iterations or, for "sgd", epochs.
    tol : float
        "auto" stops once the optimality gap is within it. "sgd" stops once the objective no longer
        falls by this share.
    class_weight : dict, "balanced" or None
    warm_start : bool
        Start from the last fit.
    learning_rate : float or "auto"
        For "sgd". A number gives plain SGD on the raw features, and "auto" adds momentum and
        standardises. Either rate is halved when progress pauses.
    batch_size, random_state
        For "sgd".
    n_jobs : int or None
        Threads. None uses every core that the process may use.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
    intercept_ : ndarray of shape (n_classes,)
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. `inf` with reg = 0 or "sgd".
    n_iter_ : int
    loss_curve_ : list of float
        After each iteration, the objective of the best weights so far.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Hinge._parameter_constraints,
        "reg": [NOT_NEGATIVE],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        reg: float = 1e-4,
        *,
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


class SoftmaxClassifier(Softmax, FixedReg):
    """Softmax regression, also known as multinomial logistic regression.

    It minimises the mean of −log(exp(s_y) / Σ exp(s_j)), plus reg × ΣW², for scores
    s = x @ coef_.T + intercept_. The intercept is not penalised.

    Parameters
    ----------
    reg, C : float or None
        Give one or the other: reg = 1 / (2 × C × the sum of the weights). Neither means C = 1.

    The other parameters, and the attributes, are those of `LinearSVMClassifier`. A large fit may
    stop once it has stalled, with an `optimality_gap_` that is true but above `tol`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Softmax._parameter_constraints,
        "reg": [NOT_NEGATIVE, None],
        "C": [Interval(Real, 0, None, closed="right"), None],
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

    def _reg(self, total_weight: float) -> float:
        if self.reg is not None and self.C is not None:
            raise ValueError(f"Give reg or C, not both: got reg = {self.reg} and C = {self.C}.")
        return 1 / (2 * (self.C or 1) * total_weight) if self.reg is None else self.reg
