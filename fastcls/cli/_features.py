"""Learns from the training rows how a table becomes numbers: its gaps, categories and scales."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastcls._schema.cells import folded
from fastcls._schema.encoder import MOST_CATEGORIES, Encoder
from fastcls._schema.schema import Schema
from fastcls.cli import _data, _report
from fastcls.datasets import Dataset

_WIDE = 40  # columns. More, on one scale, are pixels or a spectrum, whose scale has a meaning
_NARROW_SPAN = 1 / 3  # of the widest column's
_EDGE_SHARE = 1 / 4  # of the columns may be narrow, as the pixels at an image's edge are


class Features(NamedTuple):
    schema: Schema  # which does not scale
    scaling: Schema | None  # the same, with the numbers standardised
    notes: list[str]


def learn(data: Dataset, args: Namespace) -> Features:
    schema = _data.describe(data, args)
    if data.feature_names is None:
        return Features(schema, None, [])
    encoder = Encoder.learn(data.X_train, data.feature_names)
    schema = replace(schema, encoder=encoder)
    notes = _encoding_notes(data, encoder)
    wanted = dict(args.set).get("standardize")
    if wanted is False or not encoder.medians:
        return Features(schema, None, notes)
    if wanted is None and _is_on_one_scale(data, encoder):
        notes.append("The numbers share one scale, and keep it; --set standardize=true changes it.")
        return Features(schema, None, notes)
    notes.append("The numbers are standardised; --set standardize=false stops it.")
    return Features(schema, replace(schema, encoder=encoder.standardizing(data.X_train)), notes)


def encode(schema: Schema, rows: Any) -> Any:
    """For rows that a reader gave, whose columns are the schema's already."""
    if schema.encoder is None:
        return rows
    return schema.encoder.encode(rows.toarray() if hasattr(rows, "toarray") else rows)


def _encoding_notes(data: Dataset, encoder: Encoder) -> list[str]:
    notes = []
    if encoder.marked:
        notes.append(f"Gaps get the median, and a mark, in {_report.some_of(encoder.marked)}.")
    full = [name for name, kept in encoder.categories.items() if len(kept) == MOST_CATEGORIES]
    cut = [name for name in full if data.X_train[name].nunique(dropna=False) > MOST_CATEGORIES]
    if cut:
        notes.append(
            f"Only the {MOST_CATEGORIES} commonest categories count in {_report.some_of(cut)}."
        )
    for name in encoder.categories:
        first_spellings: dict[str, str] = {}
        for spelling in data.X_train[name].cat.categories:
            first = first_spellings.setdefault(folded(spelling), spelling)
            if first != spelling:
                notes.append(f"In {name}, spellings such as {first!r} and {spelling!r} are one.")
                break
    return notes


def _is_on_one_scale(data: Dataset, encoder: Encoder) -> bool:
    if encoder.categories:
        return False
    used = [column for column in data.columns if column.role == "number"]
    if len(used) == 1 and used[0].length:  # an embedding
        return True
    if len(encoder.medians) <= _WIDE:
        return False
    spans = np.asarray(data.X_train.max(axis=0), float) - np.asarray(data.X_train.min(axis=0))
    spans = spans[spans > 0]
    return bool(np.sum(spans < _NARROW_SPAN * spans.max(initial=0)) <= _EDGE_SHARE * len(spans))
