"""What a fit leaves in an estimator: replaced all at once, and pickled as a model file holds it."""

import math
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import signature
from typing import Any, ClassVar, TypeVar, cast

from fastcls._schema.schema import Schema
from fastcls._unpickle import blank

F = TypeVar("F", bound=Callable[..., Any])

VERSION = 2  # of the state, in model files and in pickles
_PUBLIC_MODULES = {"estimators": "fastcls", "distributed": "fastcls.distributed"}  # by subpackage


def all_or_nothing(fit: F) -> F:
    """Fit a shallow copy, and take over its attributes only if that succeeds."""

    @wraps(fit)
    def safe_fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        draft = object.__new__(type(self))
        draft.__dict__ = dict(self.__dict__)
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(F, safe_fit)


def check_version(version: Any) -> None:
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"its format version is {version}, and this release reads up to {VERSION}. "
            "Upgrade fastcls to read a newer file."
        )


class Stateful:
    """Its fitted attributes, and the private ones in `_IN_STATE`, can be rebuilt from `_state`."""

    _IN_STATE: ClassVar[set[str]] = {"_row_shape"}

    n_features_in_: int
    _row_shape: tuple[int, ...]
    _schema: Schema | None = None  # that `load` found beside the estimator. A new fit drops it

    def _state(self) -> dict[str, Any]:
        """What a model file holds besides the parameters. Its keys are part of the format."""
        fitted = {name: value for name, value in vars(self).items() if _is_fitted(name)}
        return fitted | {"row_shape": self._row_shape}

    def _restore(self, state: dict[str, Any]) -> None:
        for name in filter(_is_fitted, state):
            setattr(self, name, state[name])
        self._row_shape = state["row_shape"]
        if state.get("notes"):  # version 1
            self._schema = Schema.from_notes(state["notes"])

    def _check_restored(self) -> None:
        """Refuse a model from a file whose parts disagree. A pickle's may be a user's edits."""
        if math.prod(self._row_shape) != self.n_features_in_:
            raise ValueError("its number of features is malformed")

    def __reduce_ex__(self, protocol: Any) -> Any:
        name = _public_name(type(self))
        if name is None:  # a user's subclass
            return super().__reduce_ex__(protocol)
        return blank, (name,), self.__getstate__()

    def __getstate__(self) -> Any:
        kind = type(self)
        if (kind.__getstate__, kind.__setstate__) != (Stateful.__getstate__, Stateful.__setstate__):
            return dict(vars(self))  # as a subclass's own hooks expect
        if "_row_shape" not in vars(self):  # not fitted, though a user may have set weights
            return {"fastcls version": VERSION, "attributes": dict(vars(self)), "state": None}
        others = self._beside_state(vars(self))
        return {"fastcls version": VERSION, "attributes": others, "state": self._pickled_state()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        if "fastcls version" not in pickled:
            pickled = self._migrated(pickled)
        try:
            check_version(pickled["fastcls version"])
        except ValueError as error:
            raise ValueError(f"This pickle of a fastcls model cannot be read: {error}") from None
        vars(self).update(self._defaults() | pickled["attributes"])
        if pickled["state"] is not None:
            self._restore(pickled["state"])

    def _pickled_state(self) -> dict[str, Any]:
        return self._state()

    def _beside_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """The parameters, and whatever scikit-learn or a user has added."""
        return {
            name: value
            for name, value in attributes.items()
            if not _is_fitted(name) and name not in self._IN_STATE
        }

    def _defaults(self) -> dict[str, Any]:
        """For parameters that are newer than the pickle."""
        ours = next(kind for kind in type(self).__mro__ if _public_name(kind))
        return {name: each.default for name, each in signature(ours).parameters.items()}

    def _migrated(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """From a pickle with no version, which holds the attributes as they were."""
        if "_row_shape" not in attributes:
            return {"fastcls version": 1, "attributes": attributes, "state": None}
        state = {name: value for name, value in attributes.items() if _is_fitted(name)}
        state |= {"row_shape": attributes["_row_shape"], "notes": attributes.get("_notes")}
        state |= self._unversioned_state(attributes)
        others = self._beside_state(attributes)
        others.pop("_notes", None)
        return {"fastcls version": 1, "attributes": others, "state": state}

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {}


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _public_name(kind: type) -> str | None:
    package, _, rest = kind.__module__.partition(".")
    home = _PUBLIC_MODULES.get(rest.partition(".")[0]) if package == "fastcls" else None
    if home and getattr(import_module(home), kind.__name__, None) is kind:
        return f"{home}:{kind.__name__}"
    return None
