"""The multiclass SVM and softmax."""

from numbers import Real
from typing import Any, ClassVar

from fastcls._input.checks import LARGEST
from fastcls._input.penalty import reg_for
from fastcls._training.full_batch.softmax import SoftmaxSolver
from fastcls._training.full_batch.svm.solver import SVMSolver
from fastcls._training.losses import Hinge, Loss, Softmax
from fastcls.estimators import _argmax
from fastcls.estimators._base import NOT_NEGATIVE
from fastcls.estimators._linear_base import C_RANGE, Linear
from fastcls.estimators._sklearn_private import Interval

_SVM_REG = 1e-4  # the default, which gives way to a C


class LinearSVMClassifier(Linear):
    """The multiclass SVM of Weston and Watkins.

    It minimises the mean of Σ_{j ≠ y} max(0, s_j − s_y + delta), plus reg × ΣW², for scores
    `s = x @ coef_.T + intercept_`. Of two classes, it keeps just the difference s₁ − s₀.

    Parameters
    ----------
    reg : float, default 0.0001
        The penalty's factor.
    C : float or None, default None
        Sets reg as in `SoftmaxClassifier`, so that two classes get the fit of scikit-learn's
        `SVC(kernel="linear")`. `reg` must then be left at its default.
    delta : float, default 1.0
        By how much the right class's score should exceed each other's.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    warm_start : bool, default False
        Begin at the last fit's weights.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
    random_state : int, RandomState or None, default None
        Seeds the order of the minibatches, and the net's first weights and held-out rows.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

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
        "C": [C_RANGE, None],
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

    _solver_kind = SVMSolver

    @property
    def _loss(self) -> Loss:
        return Hinge(float(self.delta))

    def _reg(self, total_weight: float) -> float:
        if self.C is None:
            return self.reg
        if self.reg != _SVM_REG:
            raise _both_given(self.reg, self.C)
        return reg_for(self.C, total_weight, len(self.classes_))


class SoftmaxClassifier(Linear):
    """Softmax regression, also known as multinomial logistic regression.

    It minimises the mean of −log(exp(s_y) / Σ exp(s_j)), plus reg × ΣW², for scores
    `s = x @ coef_.T + intercept_`. Of two classes, it keeps just the difference s₁ − s₀.

    Parameters
    ----------
    reg : float or None, default None
        The penalty's factor. None takes it from `C`.
    C : float or None, default None
        As in scikit-learn. It sets reg to 1 / (2 × C × the sum of the weights) or, with two
        classes, to twice that. None is 1. Giving both is an error.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    warm_start : bool, default False
        Begin at the last fit's weights.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
    random_state : int, RandomState or None, default None
        Seeds the order of the minibatches, and the net's first weights and held-out rows.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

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
        "C": [C_RANGE, None],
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

    _solver_kind = SoftmaxSolver

    @property
    def _loss(self) -> Loss:
        return Softmax()

    def _reg(self, total_weight: float) -> float:
        if self.reg is not None and self.C is not None:
            raise _both_given(self.reg, self.C)
        if self.reg is not None:
            return self.reg
        C = 1 if self.C is None else self.C
        return reg_for(C, total_weight, len(self.classes_))


def _both_given(reg: float, C: float) -> ValueError:
    return ValueError(f"Give reg or C, not both: got reg = {reg} and C = {C}.")
