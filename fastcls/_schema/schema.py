"""What a model file holds beside its estimator, so that new rows are read as the old ones were."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fastcls import _unpickle
from fastcls._schema.column import IDS, ROW_NUMBERS, Column, feature_names
from fastcls._schema.encoder import ALWAYS_KEPT, Encoder
from fastcls._schema.gaps import Gaps
from fastcls._schema.names import vector_names
from fastcls._schema.notation import Notation
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.scaling import share_one_scale

_EARLIER_GAPS = ["NA", "NaN", "n/a", "?"]  # in numbers and categories alike, up to version 3
_UNKNOWN_SHARE = 0.5  # of gaps or of rare categories, where those versions show some


@dataclass(frozen=True, eq=False)
class Schema:
    """The names of the fields, and of the encoder's, are part of the file format."""

    class_names: tuple[str, ...] | None = None  # if the labels are class codes
    columns: list[str] | None = None  # all of the training table's
    features: list[str] | None = None  # with a name for each entry of a vector
    target: str | None = None
    id: str | None = None
    encoder: Encoder | None = None  # without one, the features must be numbers with no gaps
    first_index: int | None = None  # of the features of a LIBSVM file
    notations: dict[str, Notation] = field(default_factory=dict)  # of the features' numbers
    missing: Sequence[str] | None = None  # the words for a gap, if not the usual ones
    carried: str | None = None  # a column that was left out as ids, and that predictions repeat
    like_gaps: dict[str, list[str]] = field(default_factory=dict)  # a file's categories NA and None
    rounds_codes: bool = False  # whether its categories were taken through float64
    class_counts: dict[str, int] | None = None  # of the training rows, by the classes' names
    positive: str | None = None  # the name of one of two classes

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        rows: Any,
        standardize: bool | str,
        shared: Container[str] = (),
        verbose: bool = False,
    ) -> Self:
        """From all of a table's columns, and the features of its training rows.

        `shared` names the columns of ids that several rows have, which name no one row.
        """
        used = [column for column in columns if column.is_feature]
        names = feature_names(used)
        encoder = Encoder.learn(rows, names, verbose)
        if standardize == "auto":
            is_embedding = len(used) == 1 and used[0].length
            is_mixed = bool(encoder.categories or encoder.vocabularies)
            standardize = is_mixed or not (is_embedding or share_one_scale(rows))
        named = {
            column.role: column.name for column in columns if not Meaning(column.name).is_index
        }
        reasons = IDS, ROW_NUMBERS
        left_out = [each.name for reason in reasons for each in columns if each.remark == reason]
        left_out += [each.name for each in columns if each.role == "group"]
        return cls(
            columns=[column.name for column in columns],
            features=names,
            target=next((column.name for column in columns if column.role == "target"), None),
            id=named.get("id") or None,
            encoder=encoder.standardizing(rows) if standardize else encoder,
            notations={each.name: each.notation for each in used if each.notation},
            carried=min(left_out, key=shared.__contains__, default=None),
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        notations = {name: Notation(*fields) for name, fields in plain.get("notations", {}).items()}
        encoder = plain["encoder"] and Encoder.from_plain(plain["encoder"])
        schema = replace(cls(**plain), encoder=encoder, notations=notations)
        return schema if "notations" in plain else schema._migrated()

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> Self:
        """From what version 1 of the format kept in the estimator's state."""
        return cls(
            class_names=notes.get("class_names"),
            features=notes.get("feature_names"),
            id=notes.get("id"),
        )

    def _migrated(self) -> Self:
        """From versions 2 and 3, whose models go on reading cells as they did."""
        if self.encoder is None:
            return self
        categories = self.encoder.categories
        with_gaps = [*self.encoder.marked, *(name for name in categories if "" in categories[name])]
        cut = [name for name in categories if len(categories[name]) == ALWAYS_KEPT]
        encoder = replace(
            self.encoder,
            gap_shares=dict.fromkeys(with_gaps, _UNKNOWN_SHARE),
            rare_shares=dict.fromkeys(cut, _UNKNOWN_SHARE),
        )
        return replace(self, encoder=encoder, missing=_EARLIER_GAPS, rounds_codes=True)

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {
            "encoder": self.encoder and self.encoder.as_plain(),
            "notations": {name: list(notation) for name, notation in self.notations.items()},
        }

    def __reduce__(self) -> Any:
        return _unpickle.schema, (self.as_plain(),)

    @property
    def categorical(self) -> list[str]:
        return list(self.encoder.categories) if self.encoder else []

    @property
    def text(self) -> list[str]:
        return list(self.encoder.vocabularies) if self.encoder else []

    @property
    def feature_roles(self) -> dict[str, str]:
        roles = dict.fromkeys(self.features or (), "number")
        return (
            roles | dict.fromkeys(self.categorical, "category") | dict.fromkeys(self.text, "text")
        )

    @property
    def roles(self) -> dict[str, str]:
        """Of each column of the training table."""
        roles = self.feature_roles
        roles |= {name: role for name, role in [(self.id, "id"), (self.target, "target")] if name}
        return {
            name: roles.get(name) or roles.get(vector_names(name, 1)[0], "unused")
            for name in self.columns or roles
        }

    @property
    def encoded_names(self) -> list[str] | None:
        """Of the estimator's features."""
        return self.encoder.output_names if self.encoder else self.features

    @property
    def column_orders(self) -> list[list[str]]:
        """What columns without names may be: all, all but the labels, or just the features."""
        columns = self.columns or []
        unlabelled = [name for name in columns if name != self.target]
        return [order for order in (columns, unlabelled, self.features) if order]

    def gaps(self, missing: Sequence[str] | None) -> Gaps:
        """By the words that the user now gives, or else by those of the training rows."""
        return Gaps(self.missing if missing is None else missing)

    def encode(self, rows: Any, verbose: bool = False) -> Any:
        """The estimator's rows, from features that have been read."""
        if self.encoder is None:
            return rows
        return self.encoder.encode(rows.toarray() if hasattr(rows, "toarray") else rows, verbose)
