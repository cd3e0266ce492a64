"""Decides, by their names, which columns are the labels, the ids and the candidate features."""

from typing import NamedTuple

from fastcls._schema.column import DATES
from fastcls._schema.names import ColumnFinder
from fastcls._schema.roles.meanings import Meaning
from fastcls.datasets._request import Request
from fastcls.datasets._tables.first_row import NO_HEADER, looks_like_data, may_be_words_of_data
from fastcls.datasets._tables.header import Header

USUAL_TARGETS = ("label", "class", "target")


class Roles(NamedTuple):
    """Each is a column's place."""

    features: list[int]
    target: int | None
    id: int | None
    group: int | None
    time: int | None
    other_ids: list[int]  # that are dropped or part of an index, and may still join rows
    categorical: set[int]  # features that are categories, whatever they hold
    numbers: set[int]
    text: set[int]  # features that are prose
    dropped: set[int]
    unnamed: list[int]  # which must be empty

    @property
    def aside(self) -> list[int]:
        """The columns that are no features, and are kept as typed."""
        places = self.target, self.id, self.group, self.time, *self.other_ids
        return [place for place in dict.fromkeys(places) if place is not None]


def find_roles(header: Header, request: Request) -> Roles:
    path = header.path
    names = header.names
    listing = "It has" if header.row is None else f"Row {header.row} names"
    finder = ColumnFinder(path, names, listing, f" {NO_HEADER}." if _may_be_data(header) else "")
    is_training = request.needs_labels and request.features is None
    features = finder.find_all(request.features or ())
    target = _named(finder, request.target, is_needed=request.needs_labels)
    ids = _named(finder, request.id, is_needed=is_training)
    group = _named(finder, request.group, is_needed=True)
    time = _named(finder, request.time, is_needed=True)
    for role, place in {"ids": ids, "groups": group, "times": time}.items():
        if target is not None and target == place:
            raise ValueError(f"{path}: {names[target]!r} cannot be both the labels and the {role}.")
    dropped = finder.places_of(request.drop, header.vectors)
    numbers = finder.places_of(request.numbers, header.vectors)
    categorical = finder.places_of(request.categorical, header.vectors)
    text = finder.places_of(request.text, header.vectors)
    if request.features and request.schema:
        place_of = dict(zip(request.features, features))
        categorical = {place_of[name] for name in request.schema.categorical}
        text = {place_of[name] for name in request.schema.text}
    for place in {group, time}.intersection({*numbers, *categorical, *text}):
        name = names[place]  # type: ignore[index]
        raise ValueError(f"{path}: {name!r} splits the rows, so it cannot be a feature too.")

    taken = {*features, target, group, time, *dropped, *categorical, *numbers, *text}
    index = [place for place in _index(header) if place not in taken]
    free = {place for place, name in enumerate(names) if name}
    free -= {*features, target, ids, group, time, *index, *dropped, *header.unreadable}
    if ids is None:
        named_id = sorted(free.intersection(finder.alike("id")) - taken)
        ids = next(iter(named_id + index), None)
        free -= {ids}
    scalars = free.difference(text, *header.vectors.values())
    if request.target is None and (request.needs_labels or not features):
        target = _usual_target(finder, scalars)
    if not features:
        named = [
            at for at in (target, ids, group, time, *text) if at is not None and at not in index
        ]
        _check_header(header, named, request.target)
    if target is None and request.needs_labels:
        target = _last_column(header, scalars)
    features = features or [finder.find(names[place]) for place in sorted(free - {target})]

    left_out = {*dropped, *index} - {ids, target, *header.unreadable} if is_training else set()
    meanings = {place: Meaning(names[place]) for place in sorted(left_out)}
    other_ids = [place for place, each in meanings.items() if each.is_id or each.is_individual]
    unnamed = [place for place, name in enumerate(names) if not name and place not in index]
    if request.features:  # a fitted model ignores all other columns
        unnamed = []
    roles = Roles(
        features, target, ids, group, time, other_ids, categorical, numbers, text, dropped, unnamed
    )
    _check_roles(header, roles, request)
    return roles


def _named(finder: ColumnFinder, name: str | None, is_needed: bool) -> int | None:
    if name and (is_needed or finder.alike(name)):
        return finder.find(name)
    return None


def _index(header: Header) -> list[int]:
    """The row names that pandas and R write. As a feature they would give sorted labels away."""
    for place, name in enumerate(header.names):
        if name == "Unnamed: 0" or (not name and any(row[place] for row in header.sample)):
            return [place]
        if name:
            break
    return header.index


def _usual_target(finder: ColumnFinder, free: set[int]) -> int | None:
    usual = free.intersection(finder.alike(*USUAL_TARGETS))
    if not usual:
        usual = free.intersection(finder.alike("y"))
        if usual and finder.alike("x"):  # y may be a coordinate
            usual.add(max(free))
    if len(usual) > 1:
        options = " or ".join(repr(finder.names[place]) for place in sorted(usual))
        raise ValueError(
            f"{finder.source}: the labels could be {options}. Name one with --target (target= in "
            "Python)."
        )
    return min(usual, default=None)


def _last_column(header: Header, free: set[int]) -> int | None:
    with_classes = free.intersection(header.class_names)
    if len(with_classes) == 1:
        return min(with_classes)
    if header.is_reordered:
        raise ValueError(
            f"{header.path} keeps {header.names[-1]!r} in its folders' names, so its last column "
            "is unknown. Name the labels with --target (target= in Python)."
        )
    return max(free, default=None)


def _may_be_data(header: Header) -> bool:
    if header.row is None:
        return False
    rows = header.names, header.sample
    return looks_like_data(*rows) or may_be_words_of_data(*rows)


def _check_header(header: Header, named: list[int], target: str | None) -> None:
    """Refuse a first row that looks like data, unless a name that we sought shows it is not."""
    if target is not None and not target.isdecimal():  # as a column without a header is named
        return
    for place in named:
        if all(row[place] != header.names[place] for row in header.sample):
            return
    if _may_be_data(header):
        raise ValueError(
            f"{header.path}: row {header.row} looks like data, not a header. {NO_HEADER}. "
            "If it is one, name the labels with --target."
        )


def _check_roles(header: Header, roles: Roles, request: Request) -> None:
    if not roles.features or (roles.target is None and request.needs_labels):
        raise ValueError(
            f"{header.path} needs a column of labels and at least one of features, "
            "separated by commas, semicolons, tabs, spaces or |."
        )
    for place in {roles.target, roles.id}.intersection([*roles.features, *roles.dropped]):
        what = "a feature" if place in roles.features else "dropped"
        name = header.names[place]  # type: ignore[index]
        raise ValueError(f"{header.path}: {name!r} is {what}, so it cannot be labels or ids.")
    unreadable = {*roles.features, *roles.aside, *roles.numbers, *roles.text}.intersection(
        header.unreadable
    )
    if roles.time is not None and header.unreadable.get(roles.time) == DATES:
        unreadable.discard(roles.time)  # they are no feature, but can order the rows
    if unreadable:
        place = min(unreadable)
        raise ValueError(
            f"{header.path}: column {header.names[place]!r} holds {header.unreadable[place]}."
        )
