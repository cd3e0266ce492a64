"""All that fastcls takes from scikit-learn's private API.

tests/runtime/test_private_apis.py watches it. Each estimator also declares its parameters'
ranges in `_parameter_constraints`, which `check_parameters` reads.
"""

from copy import copy
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints

__all__ = ["Interval", "StrOptions"]  # passed on

_SCALARS = {bool, int, float, str, type(None), np.int64, np.float64}
_parameter_names: Any = cache(BaseEstimator._get_param_names.__func__)


def check_parameters(estimator: Any) -> None:
    """Those that have passed are remembered, since checking takes as long as a small fit."""
    kind: Any = type(estimator)
    parameters = estimator.get_params(deep=False)
    if _SCALARS.issuperset(map(type, parameters.values())):
        _check_all_once(kind, **parameters)
    else:
        _check_all(kind, **parameters)


def _check_all(kind: Any, /, **parameters: Any) -> None:
    for name, value in parameters.items():
        check = _check_once if type(value) in _SCALARS else _check
        check(kind, name, value)


def _check(kind: Any, name: str, value: Any) -> None:
    validate_parameter_constraints(kind._parameter_constraints, {name: value}, kind.__name__)


_check_once = lru_cache(typed=True)(_check)
_check_all_once = lru_cache(typed=True)(_check_all)


def parameter_names(kind: Any) -> list[str]:
    """Kept, since scikit-learn would inspect the signature again at every fit."""
    return _parameter_names(kind)


def metric_of(scorer: Any) -> Any:
    """A user's own function is its own metric."""
    return getattr(scorer, "_score_func", scorer)


def options_of(scorer: Any) -> dict[str, Any] | None:
    """What the scorer passes to its metric. None for a user's own function."""
    return getattr(scorer, "_kwargs", None)


def with_options(scorer: Any, **options: Any) -> Any:
    changed = copy(scorer)
    changed._kwargs = scorer._kwargs | options
    return changed


def takes_scores(scorer: Any) -> bool:
    """Whether its metric takes probabilities or decisions, and not predicted labels."""
    return getattr(scorer, "_response_method", "predict") != "predict"
