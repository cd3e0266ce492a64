"""What every estimator does: check its rows, and pickle itself as a model file holds it."""

import math
from inspect import signature
from numbers import Integral, Real
from operator import methodcaller
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcls._input.checks import as_matrix, as_values, check_finite
from fastcls._input.sparse import Matrix, unwrapped
from fastcls._runtime import forks
from fastcls._runtime.pool import thread_count
from fastcls._runtime.progress import Progress
from fastcls.estimators._sklearn_private import Interval, StrOptions, parameter_names
from fastcls.estimators._state import (
    VERSION,
    PickledByPublicName,
    check_version,
    is_fitted_name,
    on_a_snapshot,
    public_name,
    snapshot,
)

if TYPE_CHECKING:  # few models have a schema, and its patterns take a while to compile
    from fastcls._schema.schema import Schema

POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
COUNT = Interval(Integral, 1, None, closed="left")
SCHEDULES = StrOptions({"adaptive", "constant"})

if_it_takes_batches = available_if(methodcaller("_takes_batches"))


class Estimator(PickledByPublicName, BaseEstimator):
    """Its fitted attributes, and the private ones in `_IN_STATE`, can be rebuilt from `_state`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
    }

    _IN_STATE: ClassVar[set[str]] = {"_row_shape"}

    n_features_in_: int
    _row_shape: tuple[int, ...]
    # That `load` found beside the estimator. A new fit drops it. Only in a pickle of version 3 or
    # earlier has it a table's features, which are otherwise a TableEncoder's.
    _schema: "Schema | None" = None

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return parameter_names(cls)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def warm_up(self) -> Self:
        """Compile the kernels and build the tables that later calls could otherwise wait for.

        With an empty cache that may take a minute. Call it again after adding many rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_fitted()
        snapshot(self)._warm_up()
        return self

    def _warm_up(self) -> None:
        raise NotImplementedError

    def _takes_batches(self) -> bool:
        """Whether it has `partial_fit`. It may raise AttributeError, to say why not."""
        return True

    @property
    def _is_fitted(self) -> bool:
        return "_row_shape" in vars(self)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def _progress(self, label: str, total: float) -> Progress:
        return Progress(label, total, bool(self.verbose))

    def _training_rows(self, X: Any) -> Matrix:
        """Check X, and note its features."""
        values = as_values(X, "X")
        rows = as_matrix(values, "X")
        check_finite(rows, "X", self._threads)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        else:  # as validate_data would, whose search for a kind of frame shows in a small fit
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = rows.shape[1]
        self._row_shape = values.shape[1:]
        self.__dict__.pop("_schema", None)
        return rows

    def _batch_rows(self, X: Any) -> Matrix:
        """For `partial_fit`. The first batch sets the features."""
        return self._rows_to_predict(X) if self._is_fitted else self._training_rows(X)

    def _check_fitted(self) -> None:
        if "n_features_in_" not in vars(self):  # or scikit-learn would first build all the tags
            check_is_fitted(self)

    def _rows_to_predict(self, X: Any, name: str = "X") -> Matrix:
        rows = self._unchecked_rows(X, name)
        check_finite(rows, name, self._threads)
        return rows

    def _unchecked_rows(self, X: Any, name: str) -> Matrix:
        """Of the right width and features. Their values may still be NaN."""
        self._check_fitted()
        if self._schema is not None and self._schema.features is not None:
            with forks.importing():
                from fastcls._schema import features, in_memory

            X = in_memory.transform(X, self._schema, features.Reading())
        rows = as_matrix(X, name)
        width = getattr(self, "n_features_in_", rows.shape[1])  # weights set by hand have none
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True, reset=False)
        elif hasattr(self, "feature_names_in_") or rows.shape[1] != width:
            # For its message.
            validate_data(self, unwrapped(rows), skip_check_array=True, reset=False)
        return rows

    def _state(self) -> dict[str, Any]:
        """What a model file holds besides the parameters. Its keys are part of the format."""
        fitted = {name: value for name, value in vars(self).items() if is_fitted_name(name)}
        return fitted | {"row_shape": self._row_shape}

    def _restore(self, state: dict[str, Any]) -> None:
        for name in filter(is_fitted_name, state):
            setattr(self, name, state[name])
        self._row_shape = state["row_shape"]
        if state.get("notes"):  # version 1
            with forks.importing():
                from fastcls._schema.schema import Schema

            self._schema = Schema.from_notes(state["notes"])

    def _check_restored(self) -> None:
        """Refuse a model from a file whose parts disagree. A pickle's may be a user's edits."""
        if math.prod(self._row_shape) != self.n_features_in_:
            raise ValueError("its number of features is malformed")

    @on_a_snapshot
    def __getstate__(self) -> Any:
        has_our_getter = type(self).__getstate__ == Estimator.__getstate__
        has_our_setter = type(self).__setstate__ == Estimator.__setstate__
        if not (has_our_getter and has_our_setter):
            return dict(vars(self))  # as a subclass's own hooks expect
        if not self._is_fitted:  # though a user may have set weights
            return {"fastcls version": VERSION, "attributes": dict(vars(self)), "state": None}
        others = self._beside_state(self.__dict__)
        return {"fastcls version": VERSION, "attributes": others, "state": self._pickled_state()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        if "fastcls version" not in pickled:
            pickled = self._migrated(pickled)
        try:
            check_version(pickled["fastcls version"])
        except ValueError as error:
            raise ValueError(f"This pickle of a fastcls model cannot be read: {error}") from None
        self.__dict__.update(self._defaults() | pickled["attributes"])
        if pickled["state"] is not None:
            self._restore(pickled["state"])

    def _pickled_state(self) -> dict[str, Any]:
        return self._state()

    def _beside_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """The parameters, and whatever scikit-learn or a user has added."""
        return {
            name: value
            for name, value in attributes.items()
            if not is_fitted_name(name) and name not in self._IN_STATE
        }

    def _defaults(self) -> dict[str, Any]:
        """For parameters that are newer than the pickle."""
        ours = next(kind for kind in type(self).__mro__ if public_name(kind))
        return {name: each.default for name, each in signature(ours).parameters.items()}

    def _migrated(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """From a pickle with no version, which holds the attributes as they were."""
        if "_row_shape" not in attributes:
            return {"fastcls version": 1, "attributes": attributes, "state": None}
        state = {name: value for name, value in attributes.items() if is_fitted_name(name)}
        state |= {"row_shape": attributes["_row_shape"], "notes": attributes.get("_notes")}
        state |= self._unversioned_state(attributes)
        others = self._beside_state(attributes)
        others.pop("_notes", None)
        return {"fastcls version": 1, "attributes": others, "state": state}

    def _unversioned_state(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {}
