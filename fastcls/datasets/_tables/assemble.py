"""Makes a Dataset of a table's cells."""

from typing import Any

from numpy import ndarray

from fastcls._schema import features, new_rows
from fastcls._schema.cells import CellError, Texts, folded
from fastcls._schema.column import DROPPED, IDS, Column, feature_names, with_vectors
from fastcls._schema.notation import Marks
from fastcls._schema.roles import ids
from fastcls._schema.roles.meanings import Meaning
from fastcls._schema.schema import Schema
from fastcls._schema.table import Table
from fastcls.datasets._checks import as_strings
from fastcls.datasets._dataset import NO_LABELS, Dataset
from fastcls.datasets._request import Request
from fastcls.datasets._tables import beside, times
from fastcls.datasets._tables.first_row import NO_HEADER
from fastcls.datasets._tables.gather import Block, narrowed
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.labels import Labels, read_labels
from fastcls.datasets._tables.roles import USUAL_TARGETS, Roles

_NO_CLASS = "-1"  # in a column whose codes have names, as Hugging Face writes it


def assemble(
    header: Header,
    roles: Roles,
    whole: Block,
    request: Request,
    delimiter: str = "",
    mark: str = "",
) -> Dataset:
    """`delimiter` and `mark` are a text file's, as a Table has them."""
    names = request.features or [header.names[place] for place in roles.features]
    table = Table(header.path, names, whole.rows, whole.numbers, whole.words, delimiter, mark)
    labels = None
    if request.needs_labels and roles.target is not None:
        labels = _labels(header, roles, whole, request)
        beside.check(header, roles, table, labels.codes)
    judged, X = _features(header, roles, table, request, labels)
    if isinstance(X, ndarray) and X is not whole.numbers:
        X = narrowed(X)

    notes = [*header.notes, *(labels.notes if labels else ())]
    n_blank = whole.rows[-1] - whole.rows[0] + 1 - len(whole.rows)
    if n_blank and not request.needs_labels:
        notes.append(f"Blank rows get no prediction: {n_blank:,} of them.")
    kept: Any = slice(None)
    if labels and len(labels.values) < len(whole.rows):
        kept = labels.codes >= 0
        X = X[kept]
    columns = _describe(header, roles, judged)
    groups = _groups(header, roles, whole, table, judged, request) if labels else {}
    return Dataset(
        X,
        labels.values if labels else NO_LABELS,
        class_names=header.class_names.get(roles.target) if labels else None,  # type: ignore[arg-type]
        feature_names=request.features or feature_names(columns),
        target=None if roles.target is None else header.names[roles.target],
        ids_train=None if roles.id is None else _as_array(whole.texts[roles.id])[kept],
        columns=columns,
        notes=tuple(notes),
        n_unlabelled=len(whole.rows) - len(X),
        rows_train=whole.rows[kept],
        groups={name: texts.of_rows(kept) for name, texts in groups.items()},
        times=_times(header, roles.time, whole, table, request, kept),
    )


def _labels(header: Header, roles: Roles, whole: Block, request: Request) -> Labels:
    assert roles.target is not None
    name = header.names[roles.target]
    texts = whole.texts[roles.target]
    is_guessed = request.target is None and folded(name) not in (*USUAL_TARGETS, "y")
    if header.row and is_guessed and name in texts.distinct and not _has_numbers(whole):
        what = f"has {name!r}, so row {header.row} looks like data. {NO_HEADER}"
        row = whole.rows[texts.first_row([texts.distinct.index(name)])]
        raise header.fault(row, roles.target, f"{what}. If it is one, give the column to --target")
    class_names = header.class_names.get(roles.target)
    if class_names:
        texts = texts.without({_NO_CLASS})
    # New rows' labels are matched with the model's classes, however they are spelled.
    merges = request.features is None and roles.target not in roles.categorical
    with Table(header.path, [name], whole.rows, whole.numbers, {}).naming(0):
        labels = read_labels(texts, request.gaps, roles.target in header.strings, merges)
        if is_guessed and not class_names and 2 * len(labels.values) < len(whole.rows):
            what = "is the last, but most of it is empty. Name the labels with --target"
            raise CellError(None, f"{what} (target= in Python)")
    return labels


def _has_numbers(whole: Block) -> bool:
    """Above which the header has shown itself by its words."""
    return len(whole.words) < whole.numbers.shape[1]


def _features(
    header: Header, roles: Roles, table: Table, request: Request, labels: Labels | None
) -> features.Features:
    if request.row_shape is not None or request.features or labels is None:
        schema = request.schema or Schema()
        rows = new_rows.read(table, schema, request.reading)
        role_of = dict.fromkeys(table.names, "number") | schema.feature_roles
        return features.Features([Column(name, role_of[name]) for name in table.names], rows)
    in_vectors = set().union(*header.vectors.values()) - roles.categorical
    declared = {*header.categorical, *header.class_names}
    wishes = features.Wishes.among(
        roles.features, roles.numbers | in_vectors, roles.categorical, roles.text, declared
    )
    return features.learn(table, wishes, request.reading, labels.codes)


def _groups(
    header: Header, roles: Roles, whole: Block, table: Table, judged: list[Column], request: Request
) -> dict[str, Texts]:
    """Each column of ids that several rows share."""
    gaps = request.gaps
    found = {}
    for place in roles.aside[1:]:
        name = header.names[place]
        texts = whole.texts[place]
        texts = texts.without(gaps.among_words(texts.distinct))
        is_the_id = place == roles.id and (request.id or len(texts.distinct) >= ids.FEWEST_IDS)
        if place == roles.group and not texts.distinct:
            raise ValueError(f"{header.path}: column {name!r} is empty, so it groups no rows.")
        is_given = is_the_id or place == roles.group
        if place == roles.time and not is_given:
            continue
        if is_given or ids.are_named_ids(Meaning(name), len(texts.distinct), len(table.rows)):
            found[name] = texts
    for feature, column in enumerate(judged):
        if column.remark == IDS:
            found[column.name] = gaps.emptied(table.column(feature)).as_texts()
    return {name: texts for name, texts in found.items() if texts.counts.max(initial=0) > 1}


def _times(
    header: Header, place: int | None, whole: Block, table: Table, request: Request, kept: Any
) -> Texts | None:
    """Of the rows that are `kept`."""
    if place is None:
        return None
    texts = whole.texts[place]
    texts = texts.without(request.gaps.among_numbers(texts.distinct)).of_rows(kept)
    marks = Marks(request.reading.decimal, table.marks, table.delimiter)
    with Table(header.path, [header.names[place]], whole.rows[kept], whole.numbers, {}).naming(0):
        return times.in_order(texts, marks)


def _as_array(texts: Texts) -> ndarray:
    return as_strings([*texts.distinct, ""])[texts.codes]


def _describe(header: Header, roles: Roles, judged: list[Column]) -> tuple[Column, ...]:
    """Every column of the file, in its order."""
    described = {}
    for place, name in enumerate(header.names):
        remark = DROPPED if place in roles.dropped else header.unreadable.get(place, "")
        described[place] = Column(name, "unused", remark)
    described |= dict(zip(roles.features, judged))
    aside = {"time": roles.time, "group": roles.group, "id": roles.id, "target": roles.target}
    for role, its_place in aside.items():
        if its_place is not None:
            described[its_place] = Column(header.names[its_place], role)
    return with_vectors(described, header.vectors)
