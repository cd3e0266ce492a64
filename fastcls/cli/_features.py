"""Learns from the training rows how a table becomes numbers, and says what it has learned."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

from fastcls._schema.categories import GAP, keys_of
from fastcls._schema.cells import folded
from fastcls._schema.encoder import FEWEST_ROWS, Encoder
from fastcls._schema.gaps import AMONG_NUMBERS
from fastcls._schema.schema import Schema
from fastcls._schema.vocabulary import MOST_TERMS
from fastcls.cli import _leaks
from fastcls.cli._report.sentences import some_of
from fastcls.datasets import Dataset


class Features(NamedTuple):
    schema: Schema
    encoder_params: dict[str, Any]  # with which a TableEncoder would learn the same
    notes: list[str]
    giveaways: list[str]  # the columns that alone tell the label


def learn(data: Dataset, args: Namespace) -> Features:
    if not data.columns:
        return Features(Schema(data.class_names, first_index=data.first_index), {}, [], [])
    settings = dict(args.set)
    needs_bits = settings.get("metric") in ("hamming", "jaccard")
    wanted = settings.get("standardize", False if needs_bits else "auto")
    schema = Schema.learn(data.columns, data.X_train, wanted, data.groups, verbose=True)
    encoder = schema.encoder
    assert encoder is not None
    spellings = {name: data.X_train[name].cat.categories for name in encoder.categories}
    like_gaps = {name: [w for w in AMONG_NUMBERS if w in spellings[name]] for name in spellings}
    schema = replace(
        schema,
        class_names=data.class_names,
        missing=args.missing,
        like_gaps={name: words for name, words in like_gaps.items() if words},
    )
    notes = _encoding_notes(data, encoder)
    if encoder.means is not None:
        notes.append("The numbers are standardised; --set standardize=false stops it.")
    elif wanted == "auto" and encoder.medians:
        notes.append("The numbers share one scale, and keep it; --set standardize=true changes it.")
    params = {"standardize": wanted, "missing": args.missing}
    return Features(schema, params, notes, _leaks.giveaways(data))


def _encoding_notes(data: Dataset, encoder: Encoder) -> list[str]:
    notes = []
    if encoder.marked:
        notes.append(f"Gaps get the median, and a mark, in {some_of(encoder.marked)}.")
    for name, vocabulary in encoder.vocabularies.items():
        which = "its commonest " if len(vocabulary.terms) == MOST_TERMS else ""
        notes.append(f"{name} becomes the TF-IDF of {which}{len(vocabulary.terms):,} terms.")
    cut = []
    for name, kept in encoder.categories.items():
        column = data.X_train[name].array.remove_unused_categories()
        if set(keys_of(column)) - {GAP, *kept}:
            cut.append(name)
        first_spellings: dict[str, str] = {}
        for spelling in column.categories:
            first = first_spellings.setdefault(folded(spelling), spelling)
            if first != spelling:
                notes.append(f"In {name}, spellings such as {first!r} and {spelling!r} are one.")
                break
    if cut:
        notes.append(
            f"Categories of fewer than {FEWEST_ROWS} rows may not count in {some_of(cut)}."
        )
    return notes
