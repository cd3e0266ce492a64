"""scikit-learn's logistic regression, by its own parameters, on our solver."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix

from fastcls._input.penalty import reg_for
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Fit, Goal, Path
from fastcls._training.full_batch.softmax import SoftmaxSolver
from fastcls._training.losses import Loss, Softmax
from fastcls.estimators import _argmax
from fastcls.estimators._argmax import ArgmaxClassifier
from fastcls.estimators._base import NOT_NEGATIVE, POSITIVE
from fastcls.estimators._linear_base import C_RANGE, Linear
from fastcls.estimators._sklearn_private import Interval, StrOptions

_FIRST_ORDER = {"lbfgs", "sag", "saga"}
_SECOND_ORDER = {"liblinear", "newton-cg", "newton-cholesky"}
_STEPS_PER_NEWTON_STEP = 10  # of ours, that go as far as one of theirs
_FEWEST_STEPS = 100  # that are allowed, since a few of theirs may beat a few of ours

# The gap that a fit aims at.
_GRADIENT_SHARE = 0.01  # of tol, since their last step often ends well within it
_SQUARE_SHARE = 0.1  # of tol². A gap below it is no gain, however steep the penalty
_WIDEST_AIM = 1e-6  # which leaves a probability some three digits
_NARROWEST_AIM = 1e-12  # a little above the rounding of a gap

# The gap that it must reach, however few steps it was allowed.
_GAP_PER_TOL = 10  # so that the default gives that of `SoftmaxClassifier`
_WIDEST_GAP = 1e-3
_NARROWEST_GAP = 1e-8
_MORE_STEPS = 1000


class LogisticRegression(Linear):
    """A stand-in for scikit-learn's `LogisticRegression`, with the L2 penalty or none.

    It minimises C × the summed log loss + ΣW² / 2, as `SoftmaxClassifier` does with the same `C`,
    but goes on until it is as near the optimum as scikit-learn's solvers would be.

    Parameters
    ----------
    penalty : {"deprecated", "l2", None}, default "deprecated"
        The default leaves it to `C` and `l1_ratio`. None ignores both. "l1" is refused, and so
        is "elasticnet" unless `l1_ratio` is 0.
    C : float, default 1.0
        The inverse of the penalty's strength. Infinity stands for no penalty.
    l1_ratio : float or None, default 0.0
        The share of an L1 penalty, which must be 0 if it applies.
    dual : bool, default False
        Has no effect.
    tol : float, default 0.0001
        The fit aims at a gradient a hundred times smaller than this, or a gap of tol² / 10.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    intercept_scaling : float, default 1
        Has no effect. liblinear needs it because it penalises the bias.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    random_state : int, RandomState or None, default None
        Has no effect, since nothing is drawn at random.
    solver : str, default "lbfgs"
        Any of scikit-learn's names. All run one solver, to one optimum.
    max_iter : int, default 100
        The steps that may go to that aim: at least 100, and ten times as many for "liblinear" and
        the Newton solvers. The fit then goes on until `optimality_gap_` is within 10 × `tol`, taken
        as 1e-8 to 1e-3, and warns only if it cannot get there.
    verbose : int, default 0
        Show a progress bar on standard error.
    warm_start : bool, default False
        Begin at the last fit's weights.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective, or `inf` with no penalty.
    n_iter_ : ndarray of shape (1,)
        The solver's steps or, if they were more, `max_iter`.
    loss_curve_ : list of float
        After each step, the mean loss plus the penalty.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegression().fit(X, y)
    >>> model.predict_proba(X[:1]).round(2).tolist()
    [[0.98, 0.02, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **ArgmaxClassifier._parameter_constraints,
        "penalty": [StrOptions({"deprecated", "l1", "l2", "elasticnet"}), None],
        "C": [C_RANGE],
        "l1_ratio": [Interval(Real, 0, 1, closed="both"), None],
        "dual": ["boolean"],
        "tol": [NOT_NEGATIVE],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [POSITIVE],
        "random_state": ["random_state"],
        "solver": [StrOptions(_FIRST_ORDER | _SECOND_ORDER)],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    predict_proba = _argmax.predict_proba
    predict_log_proba = _argmax.predict_log_proba

    def sparsify(self) -> Self:
        """Keep `coef_` as a sparse matrix. That saves nothing here, as few weights are 0.

        `fastcls.save` writes it as an array.

        Returns
        -------
        self
            The estimator.
        """
        self._check_fitted()
        self.coef_ = csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Keep `coef_` as an array again.

        Returns
        -------
        self
            The estimator.
        """
        self._check_fitted()
        self.coef_ = self._coef
        return self

    _solver_kind = SoftmaxSolver

    @property
    def _loss(self) -> Loss:
        return Softmax()

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"coef_": self._coef}

    def _pickled_state(self) -> dict[str, Any]:
        return self._state() | {"coef_": self.coef_}

    def _reg(self, total_weight: float) -> float:
        if self.penalty is None or math.inf == self.C:
            return 0.0
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be given when penalty is 'elasticnet'.")
        if self.penalty == "l1" or (self.penalty != "l2" and self.l1_ratio):
            raise ValueError(
                f"fastcls has no L1 or elastic-net penalty, but got penalty={self.penalty!r} and "
                f"l1_ratio={self.l1_ratio}. For those, use scikit-learn's LogisticRegression."
            )
        return reg_for(self.C, total_weight, len(self.classes_))

    def _solve(self, path: Path, reg: float, progress: Progress) -> Fit:
        n_steps = int(self.max_iter) * (
            _STEPS_PER_NEWTON_STEP if self.solver in _SECOND_ORDER else 1
        )
        fit = path.fit(Goal(reg, self._aim(reg), max(n_steps, _FEWEST_STEPS)), progress)
        enough = min(max(_GAP_PER_TOL * self.tol, _NARROWEST_GAP), _WIDEST_GAP)
        # Where the classes separate, the objective may be too near 0 for a relative gap to matter.
        is_negligible = fit.curve[-1] <= _NARROWEST_GAP
        if not fit.complaint or fit.gap <= enough or is_negligible:
            return fit._replace(complaint="")
        rest = path.fit(Goal(reg, enough, _MORE_STEPS), progress)
        return rest._replace(curve=fit.curve + rest.curve)

    def _aim(self, reg: float) -> float:
        """A gap g, of an objective near 1, leaves a gradient whose square is 4·reg·g at most."""
        tol = min(float(self.tol), 1)
        gap = tol**2 * _SQUARE_SHARE
        if reg:
            gap = max(gap, (_GRADIENT_SHARE * tol) ** 2 / (4 * reg))
        return min(max(gap, _NARROWEST_AIM), _WIDEST_AIM)

    def _keep(self, fit: Fit) -> Self:
        super()._keep(fit)
        self.n_iter_: Any = np.array([min(len(fit.curve), self.max_iter)], np.int32)
        return self
