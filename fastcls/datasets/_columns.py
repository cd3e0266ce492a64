"""Decides which columns of a table are the features, the labels and the ids."""

from collections import defaultdict
from typing import NamedTuple
from unicodedata import normalize

from fastcls.datasets._layout import Layout, looks_like_data
from fastcls.datasets._request import Request


class Roles(NamedTuple):
    features: list[int]
    target: int | None
    id: int | None


class _Header:
    """Looks columns up by name, whatever the letter case and spacing."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.places = layout, defaultdict[str, list[int]](list)
        for at, name in enumerate(layout.names):
            self.places[_key(name)].append(at)

    def alike(self, *names: str) -> list[int]:
        return [at for name in names for at in self.places[_key(name)]]

    def find(self, name: str) -> int:
        path, names = self.layout.path, self.layout.names
        found = [at for at in self.alike(name) if names[at] == name] or self.alike(name)
        if len(found) > 1:
            raise ValueError(f"{path} has {len(found)} columns named {name!r}. Rename one.")
        if not found:
            shown = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
            raise ValueError(
                f"{path} has no column {name!r}. Row {self.layout.header} names {shown}."
            )
        return found[0]


def find_roles(layout: Layout, request: Request) -> Roles:
    path, names, header = layout.path, layout.names, _Header(layout)
    features = [header.find(name) for name in request.columns or ()]
    if len(set(features)) < len(features):
        raise ValueError(f"{path} lacks a column: some of the features differ only in letter case.")
    # Rows to predict may lack both.
    target, ids = (
        header.find(name) if name and (request.needs_labels or header.alike(name)) else None
        for name in (request.target, request.id)
    )
    if target is not None and target == ids:
        raise ValueError(f"{path}: {names[target]!r} cannot be both the labels and the ids.")
    index = None if 0 in (*features, target) else _index(layout)
    free = {at for at, name in enumerate(names) if name} - {*features, target, ids, index}
    if request.id is None:
        ids = min(free.intersection(header.alike("id")), default=index)
        free -= {ids}
    if request.target is None and (request.needs_labels or not features):
        target = _usual_target(header, free)
    if not features:
        _check_header(layout, [at for at in (target, ids) if at is not None and at != index])
    if target is None and request.needs_labels:
        target = max(free, default=None)
    features = features or [header.find(names[at]) for at in sorted(free - {target})]
    if not features or (target is None and request.needs_labels):
        raise ValueError(
            f"{path} needs a column of labels and at least one of features, "
            "separated by commas, semicolons or tabs."
        )
    for at in features:
        if at in (target, ids):
            raise ValueError(f"{path}: {names[at]!r} is a feature, so it cannot be labels or ids.")
    return Roles(features, target, ids)


def _key(name: str) -> str:
    key = " ".join(normalize("NFC", name).casefold().split())
    return key.removeprefix("# ")  # np.savetxt starts its header so


def _index(layout: Layout) -> int | None:
    """The row names that pandas and R write. As a feature they would give sorted labels away."""
    unnamed = layout.names[0] in ("", "Unnamed: 0")
    return 0 if unnamed and any(row[0] for row in layout.sample) else None


def _usual_target(header: _Header, free: set[int]) -> int | None:
    usual = free.intersection(header.alike("label", "class", "target"))
    if not usual:
        usual = free.intersection(header.alike("y"))
        if usual and header.alike("x"):  # y may be a coordinate
            usual.add(max(free))
    if len(usual) > 1:
        options = " or ".join(repr(header.layout.names[at]) for at in sorted(usual))
        raise ValueError(
            f"{header.layout.path}: the labels could be {options}. Name one as the target."
        )
    return min(usual, default=None)


def _check_header(layout: Layout, named: list[int]) -> None:
    """Refuse a first row that looks like data, unless a name that we sought shows it is not."""
    names, sample = layout.names, layout.sample
    proven = any(all(row[at : at + 1] != [names[at]] for row in sample) for at in named)
    if not proven and looks_like_data(names, sample[0]):
        raise ValueError(
            f"{layout.path}: row {layout.header} looks like data, not a header. Start with a row "
            "that names every column; if the names are numbers, name the target."
        )
