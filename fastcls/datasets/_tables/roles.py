"""Decides, by their names, which columns are the labels, the ids and the candidate features."""

from typing import NamedTuple

from fastcls._schema.names import ColumnFinder
from fastcls.datasets._request import Request
from fastcls.datasets._tables.header import Header
from fastcls.datasets._tables.layout import looks_like_data

USUAL_TARGETS = ("label", "class", "target")
_NO_HEADER = "If it has no header, say so with --no-header"


class Roles(NamedTuple):
    """Each is a column's place."""

    features: list[int]
    target: int | None
    id: int | None
    categorical: set[int]  # features that are categories, whatever they hold
    dropped: set[int]

    @property
    def texts(self) -> list[int]:
        """The columns that are kept as typed."""
        return [place for place in (self.target, self.id) if place is not None]


def find_roles(header: Header, request: Request) -> Roles:
    path = header.path
    names = header.names
    listing = "It has" if header.row is None else f"Row {header.row} names"
    finder = ColumnFinder(path, names, listing, f" {_NO_HEADER}." if _may_be_data(header) else "")
    is_training = request.needs_labels and request.columns is None
    features = finder.find_all(request.columns or ())
    target = _named(finder, request.target, is_needed=request.needs_labels)
    ids = _named(finder, request.id, is_needed=is_training)
    if target is not None and target == ids:
        raise ValueError(f"{path}: {names[target]!r} cannot be both the labels and the ids.")
    dropped = _places(header, finder, request.drop)
    categorical = _places(header, finder, request.categorical)

    taken = {*features, target, *dropped, *categorical}
    index = [place for place in _index(header) if place not in taken]
    free = {place for place, name in enumerate(names) if name}
    free -= {*features, target, ids, *index, *dropped, *header.unreadable}
    if ids is None:
        named_id = sorted(free.intersection(finder.alike("id")) - categorical)
        ids = next(iter(named_id + index), None)
        free -= {ids}
    scalars = free.difference(*header.vectors.values())
    if request.target is None and (request.needs_labels or not features):
        target = _usual_target(finder, scalars)
    if not features:
        _check_header(header, [at for at in (target, ids) if at is not None and at not in index])
    if target is None and request.needs_labels:
        target = max(scalars, default=None)
    features = features or [finder.find(names[place]) for place in sorted(free - {target})]

    if is_training:
        categorical.update(header.categorical)
    roles = Roles(features, target, ids, categorical, dropped)
    _check_roles(header, roles, request)
    return roles


def _named(finder: ColumnFinder, name: str | None, is_needed: bool) -> int | None:
    if name and (is_needed or finder.alike(name)):
        return finder.find(name)
    return None


def _places(header: Header, finder: ColumnFinder, names: tuple[str, ...]) -> set[int]:
    return {place for name in names for place in header.vectors.get(name) or [finder.find(name)]}


def _index(header: Header) -> list[int]:
    """The row names that pandas and R write. As a feature they would give sorted labels away."""
    is_unnamed = not header.names[0] and any(row[0] for row in header.sample)
    return [0] if is_unnamed or header.names[0] == "Unnamed: 0" else header.index


def _usual_target(finder: ColumnFinder, free: set[int]) -> int | None:
    usual = free.intersection(finder.alike(*USUAL_TARGETS))
    if not usual:
        usual = free.intersection(finder.alike("y"))
        if usual and finder.alike("x"):  # y may be a coordinate
            usual.add(max(free))
    if len(usual) > 1:
        options = " or ".join(repr(finder.names[place]) for place in sorted(usual))
        raise ValueError(f"{finder.source}: the labels could be {options}. Name one as the target.")
    return min(usual, default=None)


def _may_be_data(header: Header) -> bool:
    return header.row is not None and looks_like_data(header.names, header.sample)


def _check_header(header: Header, named: list[int]) -> None:
    """Refuse a first row that looks like data, unless a name that we sought shows it is not."""
    for place in named:
        if all(row[place] != header.names[place] for row in header.sample):
            return
    if _may_be_data(header):
        raise ValueError(
            f"{header.path}: row {header.row} looks like data, not a header. {_NO_HEADER} "
            "(header=False in Python). If the columns' names are numbers, name the target."
        )


def _check_roles(header: Header, roles: Roles, request: Request) -> None:
    if not roles.features or (roles.target is None and request.needs_labels):
        raise ValueError(
            f"{header.path} needs a column of labels and at least one of features, "
            "separated by commas, semicolons, tabs or |."
        )
    for place in roles.texts:
        column = f"{header.path}: {header.names[place]!r}"
        if place in roles.features:
            raise ValueError(f"{column} is a feature, so it cannot be labels or ids.")
        if place in roles.dropped:
            raise ValueError(f"{column} is dropped, so it cannot be labels or ids.")
    unreadable = {*roles.features, *roles.texts}.intersection(header.unreadable)
    if unreadable:
        place = min(unreadable)
        raise ValueError(
            f"{header.path}: column {header.names[place]!r} holds {header.unreadable[place]}."
        )
