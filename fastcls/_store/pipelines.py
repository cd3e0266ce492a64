"""A model of a table is a Pipeline of a TableEncoder and an estimator."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from fastcls._schema.schema import Schema
from fastcls.estimators._table_encoder import TableEncoder, encoder_of


def joined(
    estimator: Any, schema: Schema, params: dict[str, Any], names: list[str] | None = None
) -> Pipeline:
    """`params` are the encoder's, and `names` the steps'."""
    encoder = encoder_of(schema, params)
    if schema.target is not None:
        estimator._schema = Schema(schema.class_names, target=schema.target)  # for its `score`
    if hasattr(estimator, "feature_names_in_"):  # it was fitted to the encoder's DataFrames
        encoder.set_output(transform="pandas")
    if names is None:
        return make_pipeline(encoder, estimator)
    return Pipeline(list(zip(names, (encoder, estimator), strict=True)))


def parts(pipeline: Any) -> tuple[TableEncoder, Any]:
    steps = [step for _, step in pipeline.steps]
    if len(steps) != 2 or type(steps[0]) is not TableEncoder:
        raise TypeError(
            "Only a Pipeline of a TableEncoder and one fastcls estimator can be saved, not one of "
            f"{', '.join(type(step).__name__ for step in steps)}. Use pickle for this model."
        )
    check_is_fitted(steps[0])
    return steps[0], steps[1]
