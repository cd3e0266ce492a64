"""The command's reading of a table, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastcls._schema import in_memory
from fastcls._schema.features import Reading
from fastcls._schema.schema import Schema
from fastcls.estimators._sklearn_private import StrOptions, check_parameters
from fastcls.estimators._state import VERSION, PickledByPublicName, check_version


class TableEncoder(PickledByPublicName, TransformerMixin, BaseEstimator):
    """Turn a table into numbers, by the rules that the command applies to a file.

    It gives each column a role, and leaves out row numbers, ids, names and dates. The result has
    the numbers, with the median in their gaps; then a 0 or 1 for each column that had gaps; then
    a 0 or 1 for each category; then the TF-IDF of each word of each text. It needs pandas.

    Parameters
    ----------
    categorical : sequence of str, default ()
        Columns of categories, such as numbered codes.
    numbers : sequence of str, default ()
        Columns of numbers, even if they look like row numbers, ids or dates.
    text : sequence of str, default ()
        Columns of free text, even if they look like names or categories.
    drop : sequence of str, default ()
        Columns to leave out.
    standardize : bool or "auto", default "auto"
        Whether to give each number mean 0 and variance 1. "auto" does, but for pixels and
        embeddings.
    remainder : {"auto", "drop"}, default "auto"
        Whether the columns that are not named above are judged by their cells, or left out.
    missing : sequence of str, optional
        The words and numbers that mean a gap, in place of the usual ones such as `NULL`.
    decimal : {".", ","}, optional
        The decimal mark in text such as `1,250`, where the other cells do not settle it.

    Attributes
    ----------
    roles_ : dict
        Each column's role: "number", "category", "text", "id", "target" or "unused".
    mean_, scale_ : ndarray of shape (n_features_out,)
        What was subtracted from each output, and what it was then divided by.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_columns,)
        Their names.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastcls import TableEncoder
    >>> table = pd.DataFrame({"id": [7, 8], "price": ["$1,200.50", "$80"], "paid": ["yes", "no"]})
    >>> encoder = TableEncoder(standardize=False).fit(table)
    >>> encoder.roles_
    {'id': 'id', 'price': 'number', 'paid': 'category'}
    >>> encoder.get_feature_names_out().tolist()
    ['price', 'paid = no', 'paid = yes']
    >>> encoder.transform(table).tolist()
    [[1200.5, 0.0, 1.0], [80.0, 1.0, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "categorical": ["array-like", str],
        "numbers": ["array-like", str],
        "text": ["array-like", str],
        "drop": ["array-like", str],
        "standardize": ["boolean", StrOptions({"auto"})],
        "remainder": [StrOptions({"auto", "drop"})],
        "missing": ["array-like", str, None],
        "decimal": [StrOptions({".", ","}), None],
    }

    _schema: Schema

    def __init__(
        self,
        *,
        categorical: Sequence[str] = (),
        numbers: Sequence[str] = (),
        text: Sequence[str] = (),
        drop: Sequence[str] = (),
        standardize: bool | str = "auto",
        remainder: str = "auto",
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
    ) -> None:
        self.categorical = categorical
        self.numbers = numbers
        self.text = text
        self.drop = drop
        self.standardize = standardize
        self.remainder = remainder
        self.missing = missing
        self.decimal = decimal

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns' roles, notations, categories, vocabularies and scales.

        Parameters
        ----------
        X : DataFrame, Arrow table or array-like of shape (n_samples, n_columns)
            The training rows. A column may hold vectors.
        y : array-like of shape (n_samples,), optional
            Their labels. If they are also a column of `X`, it is left out. Without them, a column
            that may number the rows or be a feature must be named in `numbers` or `drop`.

        Returns
        -------
        self : TableEncoder
            Fitted.
        """
        check_parameters(self)
        named = in_memory.Named(
            numbers=_as_list(self.numbers),
            categorical=_as_list(self.categorical),
            text=_as_list(self.text),
            drop=_as_list(self.drop),
            drops_others=self.remainder == "drop",
        )
        self._adopt(in_memory.learn(X, y, named, self._reading(), self.standardize))
        return self

    def transform(self, X: Any) -> Any:
        """Read new rows as the training rows were read, and encode them.

        Parameters
        ----------
        X : DataFrame, Arrow table or array-like
            It needs the features' columns, in any order. Without names it has all of the training
            table's columns, or all but the labels, or just the features.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            Sparse with text, or if there are over 512 outputs and over ten for each feature.

        Raises
        ------
        ValueError
            If a cell cannot be read, or a feature has only gaps or only unknown categories.
        """
        check_is_fitted(self)
        return in_memory.transform(X, self._schema, self._reading())

    def warm_up(self) -> Self:
        """Do nothing, since it has no kernels. So every step of a pipeline can be warmed up.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_is_fitted(self)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> ndarray:
        """Name the outputs, as "mass", "mass is missing", "colour = red" and "review: tasty".

        Parameters
        ----------
        input_features : array-like of str, optional
            Ignored, as the columns' names are known.

        Returns
        -------
        ndarray of str objects
            One for each output.
        """
        check_is_fitted(self)
        return np.array(self._schema.encoded_names, object)

    def _adopt(self, schema: Schema) -> None:
        """The fitted attributes only show what the schema holds."""
        self._schema = schema
        self.roles_ = schema.roles
        self.mean_ = self._for_each_output("means", 0.0)
        self.scale_ = self._for_each_output("deviations", 1.0)
        self.feature_names_in_ = np.array(schema.columns or schema.features, object)
        self.n_features_in_ = len(self.feature_names_in_)

    def _for_each_output(self, name: str, otherwise: float) -> ndarray:
        values = np.full(len(self._schema.encoded_names or ()), otherwise)
        of_numbers = getattr(self._schema.encoder, name, None)
        if of_numbers is not None:
            values[: len(of_numbers)] = of_numbers
        return values

    def _reading(self) -> Reading:
        if self.missing is None:
            return Reading(None, self.decimal)
        return Reading([str(word) for word in _as_list(self.missing)], self.decimal)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> Any:
        return vars(self) | {"fastcls version": VERSION}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        attributes = dict(pickled)
        check_version(attributes.pop("fastcls version"))
        self.__dict__.update(vars(TableEncoder()) | attributes)  # it may have newer parameters


def encoder_of(schema: Schema, params: dict[str, Any]) -> TableEncoder:
    """Fitted. Unless `params` say otherwise, a new fit takes the same features and no others."""
    roles = schema.roles
    same = {
        "categorical": [name for name, role in roles.items() if role == "category"],
        "numbers": [name for name, role in roles.items() if role == "number"],
        "text": schema.text,
        "remainder": "drop",
    }
    encoder = TableEncoder(**same | params)  # type: ignore[arg-type]
    check_parameters(encoder)
    encoder._adopt(schema)
    return encoder


def _as_list(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) else list(names)
