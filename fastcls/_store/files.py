"""Saves and loads fitted estimators."""

import json
import os
import warnings
import zipfile
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy import ndarray
from sklearn.utils.validation import check_is_fitted

from fastcls._runtime import forks
from fastcls._runtime.files import replacing
from fastcls._schema.schema import Schema
from fastcls._store.values import decode, encode
from fastcls.estimators._sklearn_private import check_parameters
from fastcls.estimators._state import VERSION, check_version, snapshot

_MOST_EXPANSION = 1000  # files are written uncompressed, but someone may have zipped one again
_MODULES = {  # of the classes that a file may name. Only the one that is needed is imported
    "NearestNeighbors": "_nearest",
    "KNeighborsTransformer": "_nearest",
    "KNeighborsClassifier": "_neighbors",
    "KNeighborsClassifierCV": "_neighbors_cv",
    "LinearSVMClassifier": "_linear",
    "SoftmaxClassifier": "_linear",
    "LinearSVMClassifierCV": "_linear_cv",
    "SoftmaxClassifierCV": "_linear_cv",
    "LogisticRegression": "_logistic",
    "TwoLayerNetClassifier": "_net",
}


class Saved(NamedTuple):
    """The contents of a model file."""

    estimator: Any
    schema: Schema | None
    encoder_params: dict[str, Any]  # of a table's TableEncoder
    step_names: list[str] | None = None  # of its Pipeline, if a user made that

    def as_model(self) -> Any:
        """What `load` returns."""
        if self.schema is None:
            return self.estimator
        if self.schema.features is None:
            self.estimator._schema = self.schema
            return self.estimator
        with forks.importing():
            from fastcls._store.pipelines import joined

        return joined(self.estimator, self.schema, self.encoder_params, self.step_names)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return tuple(self.estimator._row_shape)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file, without pickle.

    Parameters
    ----------
    model : estimator or Pipeline
        One of fastcls's, fitted; or a Pipeline of a `TableEncoder` and such an estimator.
    path : str or path
        Exactly this is written. If that fails, an earlier file stays whole.

    Examples
    --------
    >>> import fastcls
    >>> fastcls.save(fastcls.KNeighborsClassifier(1).fit([[0], [9]], ["a", "b"]), "knn.model")
    """
    if not hasattr(model, "steps"):
        write(Saved(model, getattr(model, "_schema", None), {}), path)
        return
    with forks.importing():
        from fastcls._store.pipelines import parts

    encoder, estimator = parts(model)
    params = {
        name: list(value) if hasattr(value, "tolist") and np.ndim(value) else value  # an Index
        for name, value in encoder.get_params().items()
    }
    write(Saved(estimator, encoder._schema, params, list(model.named_steps)), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` or the command wrote, in this or any earlier release.

    Parameters
    ----------
    path : str or path
        The model file. Opening it runs no code from it.

    Returns
    -------
    estimator or Pipeline
        A model of a table is a Pipeline of a `TableEncoder` and the estimator. It reads a DataFrame
        as the command reads a file.

    Raises
    ------
    ValueError
        If the file is damaged, or of a newer format.

    Examples
    --------
    >>> import fastcls
    >>> fastcls.save(fastcls.KNeighborsClassifier(1).fit([[0], [9]], ["a", "b"]), "knn.model")
    >>> fastcls.load("knn.model").predict([[7]]).tolist()
    ['b']
    """
    return read(path).as_model()


def write(saved: Saved, path: str | os.PathLike[str]) -> None:
    model, schema = snapshot(saved.estimator), saved.schema
    name = next((kind.__name__ for kind in type(model).__mro__ if _is_ours(kind)), None)
    if name is None:
        raise TypeError(f"Only fastcls estimators can be saved, not a {type(model).__name__}.")
    check_is_fitted(model)
    _check_widths(model, schema)
    arrays: dict[str, Any] = {}
    names = _class_named(name)().get_params()
    header = {
        "format": "fastcls",
        "version": VERSION,
        "class": name,
        "params": {key: _parameter(key, getattr(model, key), arrays) for key in names},
        "state": {key: encode(value, arrays) for key, value in model._state().items()},
        "schema": schema and {key: encode(v, arrays) for key, v in schema.as_plain().items()},
        "encoder": {key: encode(value, arrays) for key, value in saved.encoder_params.items()},
        "steps": saved.step_names,
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(Path(path)) as file:
        np.savez(file, **arrays)


def _class_named(name: str) -> Any:
    with forks.importing():
        return getattr(import_module(f"fastcls.estimators.{_MODULES[name]}"), name)


def _is_ours(kind: type) -> bool:
    return kind.__name__ in _MODULES and kind is _class_named(kind.__name__)


def _parameter(name: str, value: Any, arrays: dict[str, ndarray]) -> Any:
    try:
        return encode(value, arrays)
    except TypeError as error:
        if name not in ("cv", "scoring"):
            raise TypeError(f"Cannot save {name}: {error}. Use pickle for this model.") from None
        warnings.warn(f"{name} is saved as None, as {error}. It predicts the same.", stacklevel=5)
        return None


def read(path: str | os.PathLike[str]) -> Saved:
    with open(path, "rb") as file:
        try:
            return _read(file)
        except Exception as error:  # damage can surface from any layer: zip, npy, JSON or model
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is not a usable fastcls model file: {reason}") from error


def _read(file: IO[bytes]) -> Saved:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > _MOST_EXPANSION * os.fstat(file.fileno()).st_size:
            raise ValueError(f"it would expand over {_MOST_EXPANSION} times, to {size:,} bytes")
        # NumPy may stop short of a member's end, which is where its CRC is checked.
        if damaged := archive.testzip():
            raise ValueError(f"its member {damaged} is damaged")
    file.seek(0)
    with np.load(file) as arrays:
        header = json.loads(arrays["header"].tobytes()) if "header" in arrays else {}
        if header.get("format") != "fastcls":
            raise ValueError("it has no fastcls header")
        check_version(header["version"])
        params = _decoded(header["params"], arrays)
        state = _decoded(header["state"], arrays)
        encoder_params = _decoded(header.get("encoder", {}), arrays)
        schema = None
        if notes := state.pop("notes", None):  # version 1
            schema = Schema.from_notes(notes)
        elif header.get("schema"):
            schema = Schema.from_plain(_decoded(header["schema"], arrays))
    model = _class_named(header["class"])(**params)
    check_parameters(model)
    model._restore(state)
    model._check_restored()
    _check_widths(model, schema)
    return Saved(model, schema, encoder_params, header.get("steps"))


def _check_widths(model: Any, schema: Schema | None) -> None:
    if schema is not None and len(schema.encoded_names or ()) not in (0, model.n_features_in_):
        raise ValueError("its schema does not match its number of features")


def _decoded(part: dict[str, Any], arrays: Any) -> dict[str, Any]:
    return {key: decode(value, arrays) for key, value in part.items()}
