"""What a fit leaves in an estimator: how it is replaced all at once, its version and its names."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

from fastcls._runtime.locks import lock_of
from fastcls._unpickle import blank

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

VERSION = 6  # of the state, in model files and in pickles
_PUBLIC_MODULES = {"estimators": "fastcls", "distributed": "fastcls.distributed"}  # by subpackage


def all_or_nothing(fit: F) -> F:
    """Fit a shallow copy, and take over its attributes only if that succeeds."""

    @wraps(fit)
    def safe_fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        draft = draft_of(self)
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(F, safe_fit)


def draft_of(estimator: T) -> T:
    draft = object.__new__(type(estimator))
    draft.__dict__ = dict(estimator.__dict__)
    return draft


def one_at_a_time(partial_fit: F) -> F:
    """All or nothing too. Threads take turns, or one's batch would be lost."""
    safe_fit = all_or_nothing(partial_fit)

    @wraps(partial_fit)
    def fit_in_turn(self: Any, *args: Any, **kwargs: Any) -> Any:
        with lock_of(self):
            return safe_fit(self, *args, **kwargs)

    return cast(F, fit_in_turn)


def snapshot(estimator: T) -> T:
    """The estimator as it is now, whatever another thread then fits."""
    view = object.__new__(type(estimator))
    view.__dict__ = estimator.__dict__
    return view


def on_a_snapshot(method: F) -> F:
    @wraps(method)
    def steady(self: Any, *args: Any, **kwargs: Any) -> Any:
        return method(snapshot(self), *args, **kwargs)

    return cast(F, steady)


class PickledByPublicName:
    """So that a pickle opens wherever the class has since moved."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        name = public_name(type(self))
        if name is None:  # a user's subclass
            return super().__reduce_ex__(protocol)
        return blank, (name,), self.__getstate__()


def check_version(version: Any) -> None:
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"its format version is {version}, and this release reads up to {VERSION}. "
            "Upgrade fastcls to read a newer file."
        )


def is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def public_name(kind: type) -> str | None:
    package, _, rest = kind.__module__.partition(".")
    home = _PUBLIC_MODULES.get(rest.partition(".")[0]) if package == "fastcls" else None
    if home and getattr(import_module(home), kind.__name__, None) is kind:
        return f"{home}:{kind.__name__}"
    return None
